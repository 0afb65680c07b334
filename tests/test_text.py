import pytest

from wsnmerge.files import decode

TEXT = "Größe ±1 €, naïve – “x”\n°\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_every_usual_encoding_gives_the_same_text(encoding):
    assert decode(TEXT.encode(encoding)) == TEXT


def test_any_bytes_give_text():
    assert (decode(b""), decode(b"\xb0C \x81")) == ("", "°C \x81")
