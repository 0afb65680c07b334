"""C for a device: a model as one header, and the work of a node as a small library."""
