"""`cells` and `packed` in C on emulators: their cycles, and the counted operations that stand for them.

The MSP430 needs mspdebug on the path. Run it as `python benchmarks/cells.py [cells|packed]...`.
"""

import shutil
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from scipy.optimize import nnls

from tests.firmware.cells_node import job_of, on_chip, ram_of, write
from tests.firmware.emulator import Chip
from tests.firmware.msp430 import on_msp430
from tests.firmware.relays import routed, simulated, world_of
from wsnmerge.network.energy.motes import Nrf52840, TelosB
from wsnmerge.strategies.cells.centres import Pool
from wsnmerge.strategies.cells.counts import Grid
from wsnmerge.strategies.rows.packed_code import OPERATIONS

FLEETS = Path(__file__).parents[2] / "shared" / "fleets"
SAMPLES = {"intel": (5, 0.2), "room": (4, 0.06), "waveform": (3, 0.08), "weather": (4, 0.08)}
"""Bits and share: about those that match `cells`."""
MOTES = {"M4": Nrf52840(), "MSP430": TelosB()}
WHILE_READING = ("reading", "used", "kept", "drawn", "rounded")


class Lots:
    """The draws of packed.c, so that the simulator keeps the same rows."""

    def __init__(self, *_):
        self.lot = 1

    def random(self, count):
        draws = []
        for _ in range(count):
            self.lot = (25173 * self.lot + 13849) % 65536
            draws.append(self.lot / 65536)
        return np.array(draws)


def loops(world, settings, prices):
    """For each node, how often the simulator charges each price."""
    found = []
    for name in prices:
        with patch.dict(prices, {each: float(each == name) for each in prices}):
            turns = simulated(world, settings, routed(world))[1]
        found.append([turn.training.operations + turn.composing.operations for turn in turns])
    return np.transpose(found)


def fit(prices, counted, cycles):
    """Prints the prices that leave the least relative error in the nodes' cycles, and how the present do."""
    rows, wanted, taking = [], [], np.isin(list(prices), WHILE_READING)
    for name, own in counted.items():
        ratios = Counter()
        for core, mote in MOTES.items():
            took = cycles[name][core] / mote.cycles_per_whole_operation
            rows += [own * taking / took.mean(), own * ~taking / took.mean()]
            wanted += list(took.T / took.mean())
            ratios[core] = round(float((own @ list(prices.values())).sum() / took.sum()), 2)
        print(f"{name}: charged over emulated, {dict(ratios)}")
    best = nnls(np.vstack(rows), np.concatenate(wanted))[0]
    print("Best:", {name: float(f"{price:.2g}") for name, price in zip(prices, best, strict=True)})


def cells(worlds, folder):
    counted, cycles = {Grid: {}, Pool: {}}, {}
    for name, world in worlds.items():
        exchange, turns = simulated(world, "cells", routed(world))
        source, sent = write(exchange, folder / name), [turn.sent for turn in turns]
        jobs = [job_of(turn.rows, turn.heard, exchange.schema) for turn in turns]
        chip, small = on_chip("M0+", source, jobs, sent)
        cycles[name] = {"M0+": small, "M4": on_chip("M4", source, jobs, sent)[1]}
        cycles[name]["MSP430"] = on_msp430(source, jobs, sent)
        print(f"{name}: {np.mean([len(each) for each in sent]):.1f} B a message;", end=" ")
        print(f"on the M0+, RAM {ram_of(chip):,} B and flash {chip.flash:,} B")
        for core, own in cycles[name].items():
            relays = own[[bool(turn.heard) for turn in turns], 1]
            print(f"  {core}: {own[:, 0].mean() / 200:.0f} a reading; median relay {np.median(relays):,.0f}")
        form = type(exchange.form)
        counted[form][name] = loops(world, "cells", form.operations)
    for form, own in counted.items():
        fit(form.operations, own, cycles)


def packed(worlds, folder):
    counted, cycles = {}, {}
    for name, world in worlds.items():
        (bits, share), schema, parents = SAMPLES[name], world.feed.schema, routed(world)
        sizes = {"D": len(schema.ranges), "C": len(schema.classes), "BITS": bits, "KEEP": int(65535 * share)}
        text = "".join(f"#define {key} {value}\n" for key, value in sizes.items())
        (source := folder / f"{name}.c").write_text(text + Path(__file__).with_name("packed.c").read_text())
        chip, jobs, sent, took = Chip("M4", source, "wsnmerge_", "-O2"), [], {}, []
        for node in parents:
            heard = [sent[child] for child, parent in parents.items() if parent == node and sent[child]]
            jobs.append(job_of(world.feed.readings(node, 1), heard, schema))
            at = chip.write(jobs[-1])
            (_, taking), (length, sending) = chip.call("wsnmerge_take", at), chip.call("wsnmerge_send", at)
            sent[node] = chip.variable("state_message")[:length]
            took.append((taking, sending))
        cycles[name] = {"M4": np.array(took), "MSP430": on_msp430(source, jobs, [None] * len(jobs))}
        with patch("wsnmerge.strategies.rows.packed.random_stream", Lots):
            counted[name] = loops(world, {"kind": "packed", "bits": bits, "share": share}, OPERATIONS)
    fit(OPERATIONS, counted, cycles)


if __name__ == "__main__":
    if not (FLEETS.is_dir() and shutil.which("mspdebug")):
        print("Skipped: this needs the fleets in ../shared, and mspdebug.")
        raise SystemExit
    with TemporaryDirectory() as scratch:
        fleets = {name: world_of(FLEETS / name / "scenario.yaml") for name in SAMPLES}
        for part in sys.argv[1:] or ("cells", "packed"):
            {"cells": cells, "packed": packed}[part](fleets, Path(scratch))
