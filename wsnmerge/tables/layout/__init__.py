"""Where the header and the data lie among a file's cells."""
