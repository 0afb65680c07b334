"""Writing and reading results folders."""
