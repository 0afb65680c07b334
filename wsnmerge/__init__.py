"""A wireless sensor network simulator that accounts energy against classifier accuracy."""
