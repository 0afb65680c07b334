"""A site from files: where its nodes stand or move, and how well they hear each other."""
