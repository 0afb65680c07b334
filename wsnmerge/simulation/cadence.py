"""How often a strategy reports, in terms of the scenario's rounds."""

import math
from typing import NamedTuple

from wsnmerge.errors import InputError
from wsnmerge.notes import no_effect
from wsnmerge.strategies.base import Exchange
from wsnmerge.units import duration

_MOST_WAVES = 1_000_000


class Cadence(NamedTuple):
    """So many waves in every so many rounds. One of the two is 1."""

    waves: int = 1
    rounds: int = 1


def cadence_of(own: float | None, exchange: Exchange, period: float, rounds: int) -> Cadence:
    """`own` is the strategy's period."""
    if own is None or math.isclose(own, period):
        return Cadence()
    if not exchange.sends:
        raise InputError(no_effect("period", "this strategy sends no reports to the sink"), key="period")
    if exchange.sends_on_change:
        raise InputError(
            "A silent node's message stands for a round. Remove this, or `min_change`.", key="period"
        )
    if own > period * rounds:
        raise InputError("The run ends before the first report. Write a shorter period.", key="period")
    if period / own * rounds > _MOST_WAVES:
        raise InputError(f"That is over {_MOST_WAVES:,} reports a node. Write a longer period.", key="period")
    cadence = Cadence(max(round(period / own), 1), max(round(own / period), 1))
    if not math.isclose(own, near := period * cadence.rounds / cadence.waves):
        advice = (
            f"It must divide the scenario's {duration(period)}, or be a multiple. Write {duration(near)}."
        )
        raise InputError(advice, key="period")
    return cadence
