"""Rounds of a simulated network, replayed through the C library."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from tests.firmware.builds import Node
from tests.firmware.emulator import Chip
from wsnmerge.scenario.inputs import build_world, read_inputs, survey
from wsnmerge.scenario.load import load
from wsnmerge.strategies.base import Strategy
from wsnmerge.work import Work

STATE = '#include "wsnmerge.c"\nwsnmerge_node state_node;\nwsnmerge_model state_model;\n'


class Turn(NamedTuple):
    """What one node did in one round of the simulator."""

    round: int
    node: int
    children: list
    rows: object
    own: object
    heard: list
    sent: bytes
    training: Work
    composing: Work

    def cycles(self, mote):
        return mote.cycles(self.training) + mote.cycles(self.composing)


def world_of(scenario, overrides=()):
    loaded = load(scenario, list(overrides))
    return build_world(loaded, read_inputs(loaded), loaded.seed)


def simulated(world, settings, parents, rounds=1):
    """The exchange, and each node's turn. `parents` lists children before their parents; the sink is None."""
    exchange, turns = Strategy.choose(settings).deploy(world.deployment), []
    for round_ in range(1, rounds + 1):
        sent = {}
        for node in parents:
            children = [child for child, parent in parents.items() if parent == node]
            rows, heard = world.feed.readings(node, round_), [sent[child] for child in children]
            own = exchange.train(node, round_, rows, training := Work())
            sent[node] = exchange.compose(node, own, heard, composing := Work())
            turns.append(Turn(round_, node, children, rows, own, heard, sent[node], training, composing))
        exchange.absorb([sent[node] for node, parent in parents.items() if parent is None])
    return exchange, turns


def routed(world):
    """The parents of the world's own routing tree."""
    tree, nodes = survey(world).tree, len(world.field.names)
    return {
        int(node): int(tree.parents[node]) if tree.parents[node] < nodes else None
        for node in tree.order[::-1]
    }


def line(count):
    return {node: node - 1 if node else None for node in reversed(range(count))}


def binary_tree(count):
    return {node: (node - 1) // 2 if node else None for node in reversed(range(count))}


def in_c(library, turns):
    """The last message of each node, when all run the library from their readings on."""
    nodes, sent = defaultdict(lambda: Node(library)), {}
    for turn in turns:
        node = nodes[turn.node].begin()
        node.summarise(turn.rows)
        assert all(node.merge(sent[child]) > 0 for child in turn.children)
        sent[turn.node] = node.encode()
    return sent


class EmulatedNode:
    """The library on a chip. `library` is its build for this machine, in `folder`."""

    def __init__(self, core, library, folder):
        (folder / "chip.c").write_text(STATE)
        self.chip, self.library = Chip(core, folder / "chip.c", "wsnmerge_"), library
        self._node, self._model = self.chip.address["state_node"], self.chip.address["state_model"]
        self.restart()

    def restart(self):
        self.chip.call("wsnmerge_init", self._node)

    @property
    def ram(self):
        return self.chip.size["state_node"] + self.library.config.budget + self.chip.stack

    def _call(self, name, *arguments):
        result, cycles = self.chip.call(f"wsnmerge_{name}", self._node, *arguments)
        assert result >= 0
        return result, cycles

    def _merge(self, message):
        return self._call("merge", self.chip.write(message), len(message))[1]

    def play(self, turn):
        """The message, and the cycles of each step."""
        self.chip.call("wsnmerge_begin", self._node)
        rows = zip(self.library.tamed(turn.rows.x), turn.rows.y.tolist(), strict=True)
        storing = sum(self._call("add_reading", self.chip.write(x), label)[1] for x, label in rows)
        cycles = {
            "summarise": storing + self._call("summarise")[1],
            "merge": sum(map(self._merge, turn.heard)),
        }
        length, cycles["encode"] = self._call("encode", self.chip.write(b""))
        return self.chip.read(length), cycles

    def classify(self, message, x):
        """For each reading, its label and the cycles that it took; and the cycles of getting ready."""
        self.chip.call("wsnmerge_begin", self._node)
        ready = self._merge(message) + self.chip.call("wsnmerge_prepare", self._model, self._node)[1]
        rows = self.library.tamed(x)
        answers = [self.chip.call("wsnmerge_classify", self._model, self.chip.write(row), 0) for row in rows]
        return *np.transpose(answers), ready
