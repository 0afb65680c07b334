"""One small module for each format of file. Each gives sheets of text, and decides no types."""
