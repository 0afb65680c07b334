"""The first scenario for a user's table."""
