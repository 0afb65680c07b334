"""How long batteries last at steady draws, and how far that moves with the constants that are least sure."""

from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.network.energy.ledger import CAUSES, SLEEP
from wsnmerge.network.energy.sunlight import Outlook, YearOfLight
from wsnmerge.network.network import Network


@dataclass(frozen=True)
class Case:
    """Factors on the scenario's figures. They are judgements, and docs/sizing.md gives the reasons."""

    radio: float
    sense: float
    compute: float
    self_discharge: float
    capacity: float
    light: float
    whole_board: bool
    """Whether a mote's sleep, unless the scenario gives it, is that of the worst board known."""


UNLUCKY = Case(radio=1.2, sense=1.2, compute=1.5, self_discharge=2, capacity=0.8, light=0.7, whole_board=True)
LUCKY = Case(
    radio=0.9, sense=0.7, compute=0.67, self_discharge=0.5, capacity=1.1, light=1.1, whole_board=False
)


def seconds_left(
    network: Network,
    joules: Floats,
    watts: Floats,
    now: float = 0.0,
    capacity: float = 1.0,
    light: float = 1.0,
) -> Floats:
    """Until each battery is empty at its draw; infinite for never. The last two arguments are factors."""
    harvest, stored = network.settings.harvest, light * network.settings.battery.efficiency()
    if isinstance(harvest, YearOfLight):
        shares = stored * harvest.shares(network.count, network.seed)
        nodes = zip(joules * capacity, network.ledger.capacities * capacity, watts, shares, strict=True)
        outlook = Outlook(harvest, now)
        return np.array([outlook.life(*node) for node in nodes])
    if harvest:
        watts = watts - stored * harvest.mean_power(network.count, network.seed)
    return np.asarray(
        np.divide(joules * capacity, watts, out=np.full(network.count, np.inf), where=watts > 0)
    )


def lives_in(case: Case, network: Network, lives: Floats, watts: Floats) -> Floats:
    """The nodes' lives in another case. `watts` are their mean draws, by cause and node."""
    factors = {"send": case.radio, "receive": case.radio, "listen": case.radio, "sleep": 1.0} | vars(case)
    changed = watts * np.array([[factors[cause]] for cause in CAUSES])
    mote, full = network.settings.mote, network.ledger.capacities
    if case.whole_board and mote and "sleep" not in mote.changed():
        changed[SLEEP] += max(mote.worst_sleep - mote.sleep, 0) * (watts.sum(axis=0) > 0)
    usual = seconds_left(network, full, watts.sum(axis=0))
    other = seconds_left(network, full, changed.sum(axis=0), 0.0, case.capacity, case.light)
    # By the ratio, so that a death that was simulated keeps what mean draws cannot show.
    known = np.isfinite(usual) & np.isfinite(lives) & (usual > 0)
    scaled = other * np.divide(lives, usual, out=np.ones(len(lives)), where=known)
    return np.minimum(scaled, lives) if case.capacity < 1 else np.maximum(scaled, lives)


def smallest_panel(network: Network, watts: Floats) -> float | None:
    """Under a year of light, the least rating that keeps every node running; infinite if none would."""
    if not isinstance(harvest := network.settings.harvest, YearOfLight):
        return None
    shares = network.settings.battery.efficiency() * harvest.shares(network.count, network.seed)
    return Outlook(harvest, 0.0).smallest_panel(network.ledger.capacities, watts, shares)
