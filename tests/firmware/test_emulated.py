"""The library on an emulated Cortex-M0+. Cycles are counted, not timed, so they are the same everywhere."""

import numpy as np
import pytest

from tests.firmware.builds import Library
from tests.firmware.emulator import cycles_of
from tests.firmware.relays import EmulatedNode, line, simulated, world_of
from wsnmerge.firmware.library import Config
from wsnmerge.network.energy.motes import TelosB

M0_PLUS = TelosB(cycles_per_whole_operation=19, cycles_per_real_operation=133)
"""The prices that docs/processor.md gives for this core."""


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    """The middle node of the bundled line, in its second round."""
    world, folder = (
        world_of("mote-merging-pays", ["data.readings_per_round=200"]),
        tmp_path_factory.mktemp("chip"),
    )
    below = {node + 30: parent if parent is None else parent + 30 for node, parent in line(30).items()}
    turns = [
        turn
        for turn in simulated(world, {"kind": "merge", "max_elements": 66}, below, 2)[1]
        if turn.node == 30
    ]
    node = EmulatedNode("M0+", Library(Config(world.feed.schema), folder), folder)
    message, cycles = [node.play(turn) for turn in turns][-1]
    return node, turns[-1], message, sum(cycles.values())


def test_the_median_relay_fits_a_small_chip(relay):
    node, _, message, cycles = relay
    assert 200 < len(message) <= 232
    assert cycles <= 12e6 and node.ram <= 8000 and node.chip.flash <= 20_000


def test_the_simulator_counts_what_the_emulator_does(relay):
    node, turn, _, cycles = relay
    assert turn.cycles(M0_PLUS) == pytest.approx(cycles, rel=0.3)
    assert turn.training.peak_bytes == pytest.approx(node.ram, rel=0.05)


def test_a_reading_is_classified_in_20_000_cycles(relay):
    node, turn, message, _ = relay
    labels, cycles, _ = node.classify(message, turn.rows.x[:50])
    assert cycles.max() <= 20_000 and np.mean(labels == turn.rows.y[:50]) > 0.7


@pytest.mark.parametrize(
    ("halfwords", "cycles"),
    [
        ((0x1840, 0), 1),  # adds r0, r0, r1
        ((0x4348, 0), 1),  # muls r0, r1
        ((0x6808, 0), 2),  # ldr r0, [r1]
        ((0xB5F0, 0), 6),  # push {r4-r7, lr}
        ((0xF000, 0xF800), 2),  # bl
        ((0xEE80, 0x0A20), 14),  # vdiv.f32 s0, s0, s1
        ((0xEE20, 0x0A20), 1),  # vmul.f32 s0, s0, s1
        ((0xFBB0, 0xF0F1), 7),  # udiv r0, r0, r1
    ],
)
def test_instructions_are_priced_by_their_class(halfwords, cycles):
    assert cycles_of(*halfwords) == cycles
