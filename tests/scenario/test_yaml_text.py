import codecs
import contextlib
import random

import pytest

from wsnmerge.errors import InputError
from wsnmerge.scenario.yaml_text import MAX_SCENARIO_BYTES, parse, read_text, write

TEXT = "name: 5 µJ\nblock:\n  list: [1, two]\n"


@pytest.mark.parametrize(
    "raw",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("cp1252"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
        TEXT.replace("  ", "\u00a0\u00a0").encode(),
    ],
)
def test_encodings_and_line_ends_do_not_matter(tmp_path, raw):
    (tmp_path / "a.yaml").write_bytes(raw)
    values, lines = parse(read_text(tmp_path / "a.yaml"))
    assert values == {"name": "5 µJ", "block": {"list": [1, "two"]}}
    assert lines["block", "list", "1"] == 3


def test_scalars_follow_yaml_1_2_and_keys_stay_text():
    values, _ = parse("a: 1e-3\nb: no\nc: 12:30\nd: 2004-03-04\n007: true\ne: ~")
    assert values == {"a": 0.001, "b": "no", "c": "12:30", "d": "2004-03-04", "007": True, "e": None}
    assert parse(write(values))[0] == values


def test_a_block_overrides_what_it_merges_in():
    values, _ = parse("a: &base {x: 1, y: 2}\nb: {y: 3, <<: *base}")
    assert values["b"] == {"x": 1, "y": 3}


def laughs(opening, closing):
    levels = [f"l{n}: &l{n} {opening}{', '.join([f'*l{n - 1}'] * 9)}{closing}" for n in range(1, 12)]
    return "\n".join(["l0: &l0 {a: 1}", *levels])


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("a: 1\nb: 2\na: 3", 3, "already set on line 1"),
        ("a:\n\tb: 1", 2, "spaces instead"),
        ("a: 1\nb: [1, 2\nc: 3\nd: 4", 2, "brackets"),
        ("a: 1\nb 2\nc: 3", 2, "no colon"),
        ('a: "C:\\users\\x"', 1, "single quotes"),
        ("a: 1\n---\nb: 2", 2, "one document"),
        ("a: 1\nb: !!python/object/apply:print [1]", 2, "Remove the tag"),
        ("a: *.csv", 1, "in quotes"),
        ("a: \x01", 1, "not text"),
        ("a: " + "9" * 5000, 1, "cannot be read"),
        ("a: " + "[" * 5000, 1, "30 levels"),
        ("a: &a [*a]", 1, "hold themselves"),
        ("a: &a {<<: *a}", 1, "hold themselves"),
        (laughs("[", "]"), 1, "at most 100,000"),
        (laughs("{<<: [", "]}"), 1, "at most 100,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_wrong_text_is_refused_with_its_line(text, line, advice):
    with pytest.raises(InputError, match=advice) as caught:
        parse(text, "a.yaml")
    assert (caught.value.file, caught.value.line) == ("a.yaml", line)


def test_a_huge_file_is_refused_unread(tmp_path):
    (tmp_path / "a.yaml").write_bytes(b"#" * (MAX_SCENARIO_BYTES + 1))
    with pytest.raises(InputError, match="at most 1,000,000 bytes"):
        read_text(tmp_path / "a.yaml")


def test_damaged_text_ends_in_a_value_or_our_own_error():
    rng = random.Random(1)
    pieces = [*"[]{}:,-&*!|>'\"%@`#?\t\n \\", "<<: ", "&a ", "*a", "!!int ", "%YAML 1.3\n---\n", "0x", "= "]
    read = 0
    for _ in range(400):
        text = list(TEXT)
        for _ in range(rng.randint(1, 4)):
            text.insert(rng.randrange(len(text)), rng.choice(pieces))
        with contextlib.suppress(InputError):
            parse("".join(text))
            read += 1
    assert 0 < read < 400
