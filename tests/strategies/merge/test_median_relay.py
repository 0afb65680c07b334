"""The middle of the bundled line of 60 motes, against a C port that ran on an emulated MSP430."""

import numpy as np
import pytest

import wsnmerge as wm
from wsnmerge.network.energy.motes import TelosB
from wsnmerge.spaces.sketch import fitting
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.wire import sketch_code
from wsnmerge.strategies.merge.exchange import SpaceExchange

PORT_CYCLES, PORT_RAM = 97.1e6, 18_996 + 900


@pytest.fixture(scope="module")
def relays():
    """The row of each node after one round of 200 readings, the notes, and the messages sent."""
    sent, compose = [], SpaceExchange.compose

    def watched(*arguments):
        sent.append(compose(*arguments))
        return sent[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SpaceExchange, "compose", watched)
        changes = ["rounds=1", "data.readings_per_round=200", "strategies={merged: merge}"]
        result = wm.run("mote-merging-pays", changes)
    return result.nodes, result.notes, sent


def test_the_median_relay_costs_what_the_port_did(relays):
    nodes, notes, _ = relays
    mote = TelosB()
    cycles = nodes.compute_j.median() / mote.active * mote.clock
    assert 1 / 1.5 < cycles / PORT_CYCLES < 1.5
    assert 1 / 1.5 < nodes.peak_memory_bytes.median() / PORT_RAM < 1.5
    assert any("more memory than the mote's 10,240 B" in note for note in notes)


def test_the_last_bit_of_a_count_does_not_change_a_message(relays):
    random, sent = np.random.default_rng(1), relays[2]
    for first, second in zip(sent[:30], sent[30:], strict=True):
        sketch = Sketch.join([sketch_code.decode(payload, 4, 3) for payload in (first, second)])
        moved = sketch._replace(
            counts=sketch.counts * (1 + random.choice([-2e-16, 2e-16], sketch.counts.shape))
        )
        assert fitting.encode_within(moved, 232).payload == fitting.encode_within(sketch, 232).payload
