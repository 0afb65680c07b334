"""Bytes as text: the one decoder of tables, scenarios and rule files."""


def decode(content: bytes) -> str:
    """By its byte order mark; else UTF-8; else Windows-1252. Statistical guessers misread valid UTF-8."""
    from bs4 import UnicodeDammit

    encodings = ["utf-8", "windows-1252", "latin-1"]
    return UnicodeDammit(content, user_encodings=encodings).unicode_markup or "" if content else ""
