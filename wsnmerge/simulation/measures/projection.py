"""How long batteries last at steady draws, and how far that moves with the constants that are least sure."""

from dataclasses import dataclass

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.kinds import changed
from wsnmerge.network.energy.ledger import CAUSES, SEND, SLEEP
from wsnmerge.network.energy.motes import TelosB
from wsnmerge.network.energy.sunlight import HOUR, HOURS, Outlook, Solar, YearOfLight
from wsnmerge.network.network import Network
from wsnmerge.network.phy.radios import LoRa
from wsnmerge.units import DAY

_MANY_DAYS = 100 * DAY
_STRONG_AMPLIFIER = 15
"""From this power on, in dBm, an SX1276 uses it. Common modules, such as the RFM95, connect no other."""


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
    """Whether what the scenario does not say of the board is as on the worst one known."""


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
    joules, full = joules * capacity, network.ledger.capacities * capacity
    net = watts - (stored * harvest.mean_power(network.count, network.seed) if harvest else 0.0)
    seconds = np.divide(joules, net, out=np.full(network.count, np.inf), where=net > 0)
    if isinstance(harvest, Solar | YearOfLight):
        # A store of many days' draw hardly notices nights, but it does notice seasons.
        nodes = np.flatnonzero((joules < _MANY_DAYS * watts) | isinstance(harvest, YearOfLight))
        outlook = Outlook(harvest if isinstance(harvest, YearOfLight) else _as_a_year(harvest), now)
        shares = stored * outlook.light.shares(network.count, network.seed)
        seconds[nodes] = [outlook.life(joules[n], full[n], watts[n], shares[n]) for n in nodes]
    return np.asarray(seconds)


def _as_a_year(solar: Solar) -> YearOfLight:
    unshaded = solar.model_copy(update={"shade": 0.0})
    day = [unshaded.energy(hour * HOUR, (hour + 1) * HOUR, 1, 0)[0] for hour in range(24)]
    sums = np.cumsum([0, *np.resize(day, HOURS)])
    return YearOfLight.model_construct(panel=solar.peak, shade=solar.shade, written={}, source="", sums=sums)


def lives_in(case: Case, network: Network, lives: Floats, watts: Floats) -> Floats:
    """The nodes' lives in another case. `watts` are their mean draws, by cause and node."""
    factors = {"send": case.radio, "receive": case.radio, "listen": case.radio, "sleep": 1.0} | vars(case)
    draws = watts * np.array([[factors[cause]] for cause in CAUSES])
    mote, radio, full = network.settings.mote, network.settings.radio, network.ledger.capacities
    if case.whole_board:
        if mote is None or "sleep" not in changed(mote):
            draws[SLEEP] += max(mote.worst_sleep - mote.sleep, 0) if mote else TelosB.worst_sleep
        if type(radio) is LoRa and radio.send is None:
            draws[SEND] *= max(
                radio.levels[_STRONG_AMPLIFIER] * radio.airtime(1) / radio.send_energy(1, 0), 1
            )
    usual = seconds_left(network, full, watts.sum(axis=0))
    other = seconds_left(network, full, draws.sum(axis=0), 0.0, case.capacity, case.light)
    # By the ratio, so that a death that was simulated keeps what mean draws cannot show.
    known = np.isfinite(usual) & np.isfinite(lives) & (usual > 0)
    scaled = other * np.divide(lives, usual, out=np.ones(len(lives)), where=known)
    return np.minimum(scaled, lives) if case.capacity < 1 else np.maximum(scaled, lives)
