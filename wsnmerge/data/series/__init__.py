"""What follows from the order of one node's readings: derived attributes, and events."""
