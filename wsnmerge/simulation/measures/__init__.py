"""What a simulation records."""
