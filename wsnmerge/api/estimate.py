"""A guess at how long a scenario takes to simulate. `benchmarks/estimate.py` compares it with the truth."""

from typing import NamedTuple

from wsnmerge.learning.base import Learner
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Strategy
from wsnmerge.strategies.learning_base import LearningStrategy
from wsnmerge.units import DAY, counted


class _Cost(NamedTuple):
    """Microseconds of one round, on the machine of docs/benchmarks.md."""

    fixed: float
    node: float
    value: float
    """For each attribute of each reading."""
    relayed: bool = False
    """Whether each message makes all the hops to the sink."""


_STRATEGIES = {
    "averages": _Cost(4000, 450, 0.15),
    "fedavg": _Cost(5000, 1500, 1.1),
    "forward": _Cost(5000, 1500, 0.6, relayed=True),
    "local": _Cost(4000, 600, 0.5),
    "merge": _Cost(6000, 1700, 1.4),
    "packed": _Cost(80_000, 2000, 12, relayed=True),
    "packets": _Cost(200, 40, 0, relayed=True),
    "readings": _Cost(6000, 200, 0.6, relayed=True),
    "rule": _Cost(1000, 150, 0.05),
    "sample": _Cost(5000, 500, 0.1),
    "theory": _Cost(5000, 4000, 2),
}
"""Any other kind is taken to cost what `merge` does."""
_TREES_OF_A_FOREST = 25
_HOP = 35
_FRAME_BYTES = 100
_MOVE = 23
_RPL_SECOND = 2.7
"""For each node and simulated second."""


def _slowness(learner: Learner) -> float:
    return {"tree": 1, "forest": _TREES_OF_A_FOREST, "extra-trees": _TREES_OF_A_FOREST}.get(learner.kind, 2)


def _timers(world: World) -> float:
    """What a node's round costs because it is long."""
    mobility, is_rpl = world.network.mobility, world.network.routing.kind == "rpl"
    moving = _MOVE / mobility.step if mobility and mobility.step else 0
    return world.period * (moving + _RPL_SECOND * is_rpl)


def seconds(world: World, strategy: Strategy, readings: float, hops: float) -> float:
    """For all rounds, with this many readings a node and round, and this many hops on average."""
    cost = _STRATEGIES.get(strategy.kind, _STRATEGIES["merge"])
    values = readings * len(world.feed.schema.attributes) if world.feed else 0
    # A plugin's settings may mean anything.
    own = dict(strategy) if isinstance(strategy, LearningStrategy) else {}
    values *= own.get("share", 1) / own.get("sense_every", 1)
    node, slowness = cost.node, 1.0
    if strategy.uses_learner == "whole":
        slowness = _slowness(own.get("learner") or world.learner)
        node *= 1 if strategy.kind in ("readings", "sample") else slowness  # Those train at the sink alone.
    size = 2 * values if strategy.kind == "readings" else own.get("budget") or _FRAME_BYTES
    frames = 1 if world.network.mac.kind == "ideal" else 1 + size / _FRAME_BYTES
    travel = _HOP * frames * (hops if cost.relayed else 1)
    reports = world.period / (strategy.period or world.period)
    each = reports * (node + travel) + slowness * cost.value * values + _timers(world)
    return float(world.rounds * (cost.fixed + len(world.field.names) * each) / 1e6)


def roughly(time: float) -> str:
    """To one digit, which is all that such a guess is good for."""
    if time < 7.5:
        return "a few seconds"
    units = {"day": DAY, "hour": 3600, "minute": 60, "second": 1}
    unit = next(unit for unit, length in units.items() if time >= 1.5 * length)
    return f"roughly {counted(float(f'{time / units[unit]:.1g}'), unit)}"
