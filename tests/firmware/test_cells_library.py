"""The C library of `cells` against the simulator, which was written apart from it, in numpy."""

import subprocess
from collections import Counter

import numpy as np
import pytest

import wsnmerge as wm
from tests.firmware.builds import STRICT, compile_c
from tests.firmware.cells_node import HostNode, job_of, on_chip, ram_of, write
from tests.firmware.relays import routed, simulated, world_of
from tests.strategies.cells.test_cells import SMALL, clouds, schema_of
from tests.strategies.test_exchanges import deploy, message
from wsnmerge.errors import DecodeError
from wsnmerge.network.energy.motes import Nrf52840
from wsnmerge.rows import Rows
from wsnmerge.strategies.base import Work
from wsnmerge.strategies.cells.bits import sealed
from wsnmerge.strategies.cells.exchange import unpack_tree

BETA, BUFFERED = {"kind": "stream", "beta": 0.7}, {"kind": "buffered", "arity": 3}


def awkward(random, columns, classes):
    """Any number of readings, with rare classes, gaps, a stuck sensor and some beyond the ranges."""
    count = random.choice([0, 1, 7, 200, 200, 2500])
    y = random.choice(classes, count, p=random.dirichlet(np.full(classes, 0.3)))
    x = random.normal(random.random((classes, columns))[y], random.choice([0.01, 0.1, 0.6]))
    x[:, -1] = x[:, -1] if random.random() < 0.8 else 1.0
    return Rows(np.where(random.random(x.shape) < 0.05, np.nan, x), y)


@pytest.mark.parametrize(
    ("columns", "classes", "size", "scheme"),
    [
        (1, 2, 0.25, BUFFERED),
        (2, 5, 16, "stream"),
        (3, 3, 1, BETA),
        (4, 2, 16, "stream"),
        (7, 30, 1, BUFFERED),
        (40, 3, 0.25, BETA),
    ],
)
def test_both_give_the_same_bytes_and_answers(columns, classes, size, scheme, tmp_path):
    schema = schema_of(columns, classes, positive=1 if columns % 2 else None)
    exchange, random = (
        deploy({"kind": "cells", "size": size, "scheme": scheme}, schema),
        np.random.default_rng(1),
    )
    node, waiting = HostNode(exchange, tmp_path), []
    for _ in range(60):
        # Messages are heard again and again, so that counts grow until they meet their limits.
        rows, heard = awkward(random, columns, classes), waiting[len(waiting) - random.integers(7) :][:6]
        sent = message(exchange, rows, heard)
        assert node.play(rows, heard) == (sent or b"") and len(sent or b"") <= exchange.form.longest
        waiting += [sent] if sent else []
    exchange.absorb([message(exchange, clouds(1, columns, 400, classes))])
    tree, x = (
        exchange.learned.pack(232),
        np.vstack([awkward(random, columns, classes).x[:200] for _ in range(5)]),
    )
    assert node.classify(tree, x) == exchange.unpack(tree, Work())(x).argmax(axis=1).tolist()


HEARING = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "window.c"

/* For each message, prints whether it was merged and whether it was a tree. Each lies alone on the heap. */
int main(void)
{
    static wsnmerge_node before;
    int16_t words[D] = {0};
    uint16_t length;

    while (fread(&length, 2, 1, stdin)) {
        uint8_t *message = malloc(length);
        static uint8_t first[WSNMERGE_LONGEST];
        int merged, size;

        if (fread(message, 1, length, stdin) != length) return 1;
        wsnmerge_begin(&state_node, 1), wsnmerge_add_reading(&state_node, words, 0);
        wsnmerge_summarise(&state_node);
        before = state_node;
        merged = wsnmerge_merge(&state_node, message, length) == 0;
        size = wsnmerge_encode(&state_node, state_message);
        if (!merged && (size != wsnmerge_encode(&before, first) || memcmp(first, state_message, size)))
            return 2;
        printf("%d %d\n", merged, wsnmerge_prepare(&state_model, message, length) > 0);
        wsnmerge_label(words), free(message);
    }
    return 0;
}
"""


def accepts(read, *arguments):
    try:
        read(*arguments)
    except DecodeError:
        return 0
    return 1


@pytest.mark.parametrize("columns", [3, 5])
def test_both_refuse_the_same_bytes_and_the_library_stays_within_its_memory(columns, tmp_path):
    exchange, random = deploy("cells", schema_of(columns, positive=1)), np.random.default_rng(2)
    exchange.absorb([sent := message(exchange, clouds(1, columns, 12))])
    messages = []
    for sound in [sent, exchange.learned.pack(40)] * 1000:
        changed = np.frombuffer(sound[:-1], np.uint8)[: random.choice([99, 99, random.integers(20)])].copy()
        changed ^= np.packbits(random.random(8 * len(changed)) < random.choice([0.01, 0.05, 0.5]))
        # Most get a checksum that fits, or they would never reach the decoder.
        messages.append(sealed(changed.tobytes(), exchange.plan.mark))
    messages += [random.bytes(length) for length in random.integers(40, size=300)]
    (source := write(exchange, tmp_path).with_name("hearing.c")).write_text(HEARING)
    sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    compile_c("-std=c99", *STRICT, *sanitizers, source, "-o", tmp_path / "hearing")
    stream = b"".join(len(each).to_bytes(2, "little") + each for each in messages)
    done = subprocess.run(tmp_path / "hearing", input=stream, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    expected = np.array(
        [
            [accepts(exchange.form.decode, m, Counter()), accepts(unpack_tree, m, exchange.plan)]
            for m in messages
        ]
    )
    assert np.array(done.stdout.split(), int).reshape(-1, 2).tolist() == expected.tolist()
    assert (expected.sum(axis=0) > 50).all() and not expected[-300:].any()


@pytest.mark.shared
@pytest.mark.parametrize(("fleet", "payload"), [("intel", 75), ("weather", 46)])
def test_a_fleet_fits_a_small_chip_and_is_charged_its_cycles(shared, fleet, payload, tmp_path):
    world = world_of(shared / "fleets" / fleet / "scenario.yaml")
    exchange, turns = simulated(world, "cells", routed(world))
    source, sent = write(exchange, tmp_path), [turn.sent for turn in turns]
    jobs = [job_of(turn.rows, turn.heard, exchange.schema) for turn in turns]
    chip, cycles = on_chip("M0+", source, jobs, sent)
    assert np.mean([len(each) for each in sent]) <= payload
    assert cycles[:, 0].mean() / 200 <= 150
    assert np.median(cycles[[bool(turn.heard) for turn in turns], 1]) <= 115_000
    assert turns[0].composing.peak_bytes == pytest.approx(ram_of(chip), rel=0.05) and ram_of(chip) <= 8000
    charged = [turn.cycles(Nrf52840()) for turn in turns[-12:]]
    assert charged == pytest.approx(on_chip("M4", source, jobs[-12:], sent[-12:])[1].sum(axis=1), rel=0.2)


def test_a_run_exports_its_library_and_its_model(tmp_path):
    strategies = {
        "cells": {"kind": "cells", "scheme": BUFFERED},
        "even": {"kind": "cells", "scheme": "balanced"},
    }
    result = wm.run(SMALL | {"strategies": strategies, "rounds": 1})
    done = wm.export(result, tmp_path / "c", strategy="cells", library=True)
    assert not done.notes and "WSNMERGE_SHARES {128, 85}" in (tmp_path / "c/wsnmerge_config.h").read_text()
    for name in ("node.c", "wsnmerge.c"):
        compile_c("-std=c99", *STRICT, "-c", tmp_path / "c" / name, "-o", tmp_path / "object.o")
    assert "`scheme`" in wm.export(result, tmp_path / "d", strategy="even", library=True).notes[0]
    assert wm.export(result, tmp_path / "model.h", strategy="cells").agreement >= 0.999
