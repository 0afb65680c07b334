"""From a file to typed columns. It knows no nodes."""
