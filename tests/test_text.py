import pytest

from wsnmerge.text import decode

TEXT = "Größe ±1 €, naïve – “x”\n°\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_usual_encoding_gives_the_same_text(encoding):
    assert decode(TEXT.encode(encoding)) == TEXT


def test_one_stray_byte_spoils_no_other_accent():
    assert decode("é".encode() + b" \xb0C \x81") == "é °C \ufffd"
