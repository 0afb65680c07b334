"""A table as the readings of a network: the roles of its columns, and who reads which row."""
