"""Where a node's energy comes from, and where it goes."""
