"""The C library on emulated Cortex-M cores: what a round takes, and the prices of counted work."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import nnls

from tests.firmware.builds import Library
from tests.firmware.emulator import CORES
from tests.firmware.relays import EmulatedNode, binary_tree, line, simulated, world_of
from wsnmerge.firmware.library import Config

STRATEGY = {"kind": "merge", "max_elements": 66}
FIRE = ("mote-merging-pays", ["data.readings_per_round=200"])
WIDE = ("mote-merging-pays", ["data={kind: waveform, readings_per_round: 100}"])
RELAYS = range(25, 35)
"""The middle of the line of 60. Their second round is measured, since the first has no size to start from."""


def played(node, turns, numbers):
    """For each of these nodes, its last turn and the cycles of its steps."""
    found = []
    for number in numbers:
        node.restart()
        found.append([(turn, node.play(turn)[1]) for turn in turns if turn.node == number][-1])
    return found


def prices(rounds):
    """The cycles of a whole and of a real operation that leave the least relative error over all steps."""
    steps = [
        (work.operations / cycles, work.real_operations / cycles)
        for turn, took in rounds
        for work, cycles in (
            (turn.training, took["summarise"]),
            (turn.composing, took["merge"] + took["encode"]),
        )
    ]
    return nnls(np.array(steps), np.ones(len(steps)))[0].round()


def count_over_emulated(turn, took, whole, real):
    works = (turn.training, turn.composing)
    return sum(work.operations * whole + work.real_operations * real for work in works) / sum(took.values())


def main(folder):
    fire, wide = world_of(*FIRE), world_of(*WIDE)
    chain, tree = simulated(fire, STRATEGY, line(60), 2)[1], simulated(fire, STRATEGY, binary_tree(15))[1]
    broad = simulated(wide, STRATEGY, line(3))[1]
    config = Config(fire.feed.schema)
    configs = {"fire": config, "student": replace(config, student=True), "wide": Config(wide.feed.schema)}
    libraries = {name: Library(each, folder / name) for name, each in configs.items()}
    for core in CORES:
        nodes = {name: EmulatedNode(core, library, folder / name) for name, library in libraries.items()}
        node = nodes["fire"]
        relays = played(node, chain, RELAYS)
        ram, totals = node.ram, [sum(took.values()) for _, took in relays]
        others = {
            "leaf": played(node, chain, [59])[0],
            "two children, first round": played(node, tree, [0])[0],
            "21 attributes": played(nodes["wide"], broad, [0])[0],
        }
        whole, real = prices([*relays[:3], *others.values()])
        print(f"== {core}: {whole:.0f} cycles a whole operation, {real:.0f} a real one")
        print(f"flash {node.chip.flash:,} B; RAM {ram:,} B (counted: {config.ram_bytes:,} B)")
        steps = {step: np.median([took[step] for _, took in relays]) / 1e6 for step in relays[0][1]}
        ratio = np.median([count_over_emulated(*relay, whole, real) for relay in relays])
        median, most = np.median(totals) / 1e6, max(totals) / 1e6
        print(f"median relay {median:.1f} M cycles, most {most:.1f} M; count {ratio:.2f}x")
        print("  " + ", ".join(f"{step} {cycles:.2f} M" for step, cycles in steps.items()))
        for name, (turn, took) in others.items():
            ratio = count_over_emulated(turn, took, whole, real)
            print(f"{name}: {sum(took.values()) / 1e6:.1f} M cycles; count {ratio:.2f}x")
        for name in ("fire", "student"):
            _, cycles, ready = nodes[name].classify(relays[0][0].sent, fire.feed.test(1).x[:200])
            print(f"classify, {name}: median {np.median(cycles):,.0f}, most {max(cycles):,}; ready {ready:,}")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
