"""What a node trains, and theory combination."""
