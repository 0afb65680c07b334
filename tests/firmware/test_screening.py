"""The exported main loops take error codes for gaps, and a reading without any value for none."""

import subprocess

import pytest

from tests.firmware.builds import STRICT, compile_c
from wsnmerge.firmware.library import CellsLibrary, Config, library_of
from wsnmerge.rows import Attribute, Derivation, Schema

SCHEMA = Schema(
    (
        Attribute("door", values=("shut", "open")),
        Attribute("heat", 0, 64, 16, codes=(-9999, 85)),
        Attribute("hour", 0, 24, 12, derived=Derivation("time-of-day")),
    ),
    ("calm", "fire"),
)
BOARD = """
#include <stdio.h>
#include <stdlib.h>
#include "node.c"
#ifdef WSNMERGE_MISSING
typedef int16_t number;
#else
typedef float number;
#endif

int sense(number *readings)
{
    float read;
    int label;

    for (int i = 0; i < 4; i++) if (scanf("%f", &read) == 1) readings[i] = (number)read;
    return scanf("%d", &label) == 1 ? label : -1;
}

void radio_send(const uint8_t *sent, size_t length) { exit(fwrite(sent, 1, length, stdout) != length); }
size_t radio_receive(uint8_t *to, size_t room, int down) { return (void)to, (void)room, (void)down, 0; }
void report(int label) { (void)label; }
"""


@pytest.mark.parametrize(
    ("library", "one", "gap", "codes", "flags"),
    [
        (library_of(Config(SCHEMA, readings=8)), 1, "nan", (-9999, 85), []),
        (library_of(Config(SCHEMA, readings=8)), 1, "nan", (-9999, 85), ["-O2", "-ffast-math"]),
        # At 4,096 words for 64 degrees, 85 is 5,440, and -9,999 is beyond the lowest word.
        (CellsLibrary().library(SCHEMA, 8), 4096, -32768, (-32767, 5440), []),
    ],
    ids=["merge", "fast-math", "cells"],
)
def test_a_node_sends_what_it_would_of_the_simulated_readings(library, one, gap, codes, flags, tmp_path):
    for name, text in (library.files | {"board.c": BOARD}).items():
        (tmp_path / name).write_text(text)
    sources = tmp_path / "board.c", tmp_path / "wsnmerge.c"
    compile_c("-std=c99", *STRICT, *flags, *sources, "-o", tmp_path / "node")

    def sent(*rows):
        rows = [f"{one} 0 20 5 0", f"0 {one} 50 9 1", *rows]
        lines = "\n".join(rows + [f"{one} 0 20 5 -1"] * (8 - len(rows)))
        return subprocess.run(tmp_path / "node", input=lines.encode(), capture_output=True, timeout=20).stdout

    typical = 16 if gap == "nan" else 1024
    assert sent(*(f"{one} 0 {code} 5 0" for code in codes)) == sent(*[f"{one} 0 {typical} 5 0"] * 2) != sent()
    assert sent(*(f"{gap} {gap} {heat} 5 1" for heat in (gap, *codes))) == sent()
