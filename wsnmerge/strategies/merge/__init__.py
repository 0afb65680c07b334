"""The strategies whose messages are decision spaces, or the footprints of their elements."""
