"""Where nodes stand, and when they crash."""
