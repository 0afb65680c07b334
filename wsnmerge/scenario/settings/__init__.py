"""The blocks of a scenario."""
