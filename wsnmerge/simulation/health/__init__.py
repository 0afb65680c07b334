"""Finding silent, stuck and stray nodes from their heartbeats, without labels."""
