"""What runs on the nodes. Each application has a port of its own."""
