"""The processes of nodes and sink, and what they record."""
