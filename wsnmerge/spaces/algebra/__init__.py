"""The operators, and the schemes that apply them to many operands."""
