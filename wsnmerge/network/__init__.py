"""Layouts, channels, radios, MACs, routing and batteries. It carries bytes, and knows no models or files."""
