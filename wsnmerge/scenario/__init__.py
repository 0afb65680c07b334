"""From YAML to validated settings, and from those to a world."""
