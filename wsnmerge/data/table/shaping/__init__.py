"""From a table as it was exported to one with a row for each reading, and its time and node."""
