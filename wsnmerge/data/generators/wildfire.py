"""A made-up forest, with weather, nuisances, and fires that spread. It is no model of real fires.

Each reading is a function of the seed, its node and its number, so any round can be drawn alone.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from wsnmerge.arrays import Floats, Ints
from wsnmerge.data.generators.base import RowCount
from wsnmerge.data.recording import MAX_READINGS, NO_EVENT, Events, Recording, Sites, Taken
from wsnmerge.data.series import Derived, derive, derived_attributes
from wsnmerge.data.source import Data, Dataset, Feed, Rhythm
from wsnmerge.errors import InputError
from wsnmerge.notes import Note
from wsnmerge.rows import Attribute, Derivation, Rows, Schema
from wsnmerge.seeds import chances, random_stream
from wsnmerge.units import DAY, YEAR, Metres, Seconds, Unit

SCHEMA = Schema(
    (
        Attribute("temperature", -10.0, 90.0, 15.0, unit="°C"),
        Attribute("humidity", 0.0, 100.0, 60.0, unit="%"),
        Attribute("smoke", 0.0, 300.0, 10.0),
    ),
    ("calm", "fire"),
    positive=1,
)
MAX_FIRES = 100_000
_HOUR = 3600.0
_SUMMER_DAY = 200


class Wildfire(Data, Dataset, kind="wildfire"):
    """Temperature, humidity and smoke through days and seasons, and fires that spread. It is made up."""

    interval: Annotated[Seconds, Field(ge=0.001)] = 300.0
    """The time between a node's readings."""
    fires_per_year: float = Field(12, ge=0)
    """Fires start at this mean rate, at random times and places in the box around the nodes."""
    spread: Annotated[float, Unit("m/s", "15 m/min"), Field(gt=0)] = 0.25
    """The speed of a fire's front, which is a growing circle."""
    reach: Annotated[Metres, Field(gt=0)] = 100.0
    """How far ahead of the front its heat and smoke begin."""
    lasts: Annotated[Seconds, Field(gt=0)] = _HOUR
    """The time until a fire is put out."""
    nuisances: float = Field(1, ge=0, le=3)
    """Scales the share of sunlit sensors, and the chance of smoke without a fire."""
    first_day: int = Field(150, ge=1, le=366)
    """The day of the year on which the run starts, at midnight. Day 200 is the warmest."""
    test_rows: RowCount = 1000
    """The most readings of the next round on which a round is scored."""
    positive: Literal["fire"] = "fire"
    """The class that is an event."""
    derived: Derived = Field(default_factory=dict)
    """Further attributes, which each node works out from its own readings."""

    def feed(self, sites: Sites, seed: int) -> Feed:
        return _WildfireFeed(self, sites, seed)

    def sample(self, count: int, seed: int) -> tuple[Schema, Rows]:
        rng, nodes = random_stream(seed, "sample"), 100
        sites = Sites(tuple(map(str, range(nodes))), 1000 * rng.random((nodes, 2)), 1, YEAR)
        serial = rng.integers(math.ceil(YEAR / self.interval), size=count)
        return SCHEMA, Forest(self, sites, seed).read(rng.integers(nodes, size=count), serial).rows


class _WildfireFeed(Feed):
    split = "time"

    def __init__(self, settings: Wildfire, sites: Sites, seed: int) -> None:
        if (count := len(sites.names) * sites.period / settings.interval) > MAX_READINGS:
            raise InputError(
                f"A round would hold {count:,.0f} readings, above the limit of {MAX_READINGS:,}. Write a "
                "longer `interval` or a shorter `period`.",
                key="data.interval",
            )
        derived = derived_attributes(settings.derived, SCHEMA, settings.interval)
        self.schema = replace(SCHEMA, attributes=SCHEMA.attributes + derived)
        self.recording = Forest(settings, sites, seed, [each.derived for each in derived if each.derived])
        self.total = round(count * sites.rounds)
        self._test_rows, self._seed = settings.test_rows, seed
        self.began = datetime(2001, 1, 1) + timedelta(settings.first_day - 1)
        fact = "`wildfire` is made up, and no model of real fires. Do not size a deployment by it."
        self.notes = [Note("made-up", fact)]

    def test(self, round_: int) -> Rows:
        rows = self.recording.taken(round_ + 1).rows
        if len(rows) <= self._test_rows:
            return rows
        return rows[random_stream(self._seed, "test", round_).choice(len(rows), self._test_rows, False)]

    def rhythm(self) -> Rhythm:
        return Rhythm(cycle=DAY, season=YEAR / 6, events=True)


class Forest(Recording):
    is_whole = True

    def __init__(
        self, settings: Wildfire, sites: Sites, seed: int, derived: Sequence[Derivation] = ()
    ) -> None:
        super().__init__(sites)
        self.readings_per_second = self.nodes / settings.interval
        self._derived, self._moved = derived, sites.moved
        self._settings, self._seed, self._positions = settings, seed, sites.positions
        phase, warmth, sunlit, sun_hour, sun_heat = random_stream(seed, "sensors").random((self.nodes, 5)).T
        self._phase, self._warmth = phase * settings.interval, 3 * warmth - 1.5
        self._sun_hour = 10 + 6 * sun_hour
        self._sun_heat = (sunlit < 0.25 * settings.nuisances) * (8 + 12 * sun_heat)

        length = sites.rounds * sites.period
        # One round more, for the test rows of the last.
        self._starts, self._places, self._strengths = self._ignite(length + sites.period)
        starts = self._starts[self._starts < length]
        every = np.arange(self.nodes)
        nearest = [self._distances(n, every, np.full(self.nodes, at)).argmin() for n, at in enumerate(starts)]
        self.events = Events(starts, starts + settings.lasts, np.array(nearest, np.int64))

    def _ignite(self, length: float) -> tuple[Floats, Floats, Floats]:
        """When and where fires start, and how strong they are. A longer run begins with the same ones."""
        expected = self._settings.fires_per_year * length / YEAR
        if expected > MAX_FIRES:
            cause = f"About {expected:,.0f} fires are above the limit of {MAX_FIRES:,}. Write fewer."
            raise InputError(cause, key="data.fires_per_year")
        count = int(expected + 10 * math.sqrt(expected) + 20) if expected else 0
        drawn = random_stream(self._seed, "fires").random((count, 4))
        starts = np.cumsum(-np.log1p(-drawn[:, 0])) * length / (expected or 1)
        places = self._positions.min(axis=0) + drawn[:, 1:3] * np.ptp(self._positions, axis=0)
        kept = starts < length
        return starts[kept], places[kept], 0.5 + drawn[kept, 3]

    def _distances(self, fire: int, node: Ints, at: Floats) -> Floats:
        positions = self._moved(node, at) if self._moved else self._positions[node]
        return np.asarray(np.hypot(*(positions - self._places[fire]).T))

    def _taken(self, round_: int) -> Taken:
        start, reach = (round_ - 1) * self.period, max((each.reach for each in self._derived), default=0)
        borders = np.array([[max(start - reach, 0)], [start], [round_ * self.period]])
        first, own, stop = np.ceil((borders - self._phase) / self._settings.interval).astype(np.int64)
        node = np.repeat(np.arange(self.nodes), stop - first)
        taken = self.read(node, np.arange(len(node)) + (stop - np.cumsum(stop - first))[node])
        if not self._derived:
            return taken
        x = np.hstack([taken.x, derive(self._derived, taken.x, node, taken.at)])
        return replace(taken, x=x)[taken.serial >= own[node]]

    def read(self, node: Ints, serial: Ints) -> Taken:
        at = self._phase[node] + serial * self._settings.interval
        x, event = self._weather(node, at), np.full(len(at), NO_EVENT)
        self._burn(node, at, x, event)
        noise = ndtri(chances(self._seed, "noise", node, 3 * serial + np.arange(3)[:, None]))
        x += noise * [[0.3], [2], [2]]
        x[1], x[2] = x[1].clip(0, 100), x[2].clip(0)
        return Taken(node, serial, at, x.T.copy(), (event != NO_EVENT).astype(np.int64), at, event)

    def _weather(self, node: Ints, at: Floats) -> Floats:
        """A row for each attribute, without fires and noise."""
        days, part = np.divmod(at / DAY, 1)
        day = days.astype(np.int64)
        first = int(day.min(initial=2**40))
        calendar = np.arange(first, day.max(initial=0) + 2)
        spell, clear, haze = chances(self._seed, "days", np.arange(3)[:, None], calendar)

        def between(daily: Floats) -> Floats:
            return np.interp(days + part, calendar, daily) if len(at) else at

        sky = between(clear)
        season = np.cos(2 * np.pi * (at / DAY + self._settings.first_day - 1 - _SUMMER_DAY) * DAY / YEAR)
        daily = (2 + 5 * sky) * np.cos(2 * np.pi * (part - 15 / 24))
        air = 13 + 10 * season + between(3 * ndtri(spell)) + daily + self._warmth[node]
        sun = np.maximum(1 - ((24 * part - self._sun_hour[node]) / 0.75) ** 2, 0)
        sun *= self._sun_heat[node] * sky * (0.75 + 0.25 * season)
        humidity = (75 - 10 * season - 20 * sky - 3 * daily) * np.exp(-sun / 25)

        # A passing engine or a camp stove: at a node, about one half hour a month.
        spells, into = np.divmod(at / (_HOUR / 2), 1)
        chance = chances(self._seed, "fumes", node, spells.astype(np.int64)) * 1500
        fumes = 150 * np.maximum(1 - chance / max(self._settings.nuisances, 1e-9), 0) * np.sin(np.pi * into)
        return np.array([air + sun, humidity, between(5 - 6 * np.log(haze)) + fumes])

    def _burn(self, node: Ints, at: Floats, x: Floats, event: Ints) -> None:
        """Add the fires. A reading that two of them reach belongs to the earlier."""
        settings = self._settings
        if not len(at):
            return
        first, stop = np.searchsorted(self._starts, (at.min() - settings.lasts, at.max()), "right")
        for fire in range(stop - 1, first - 1, -1):
            age = at - self._starts[fire]
            during = np.flatnonzero((age >= 0) & (age < settings.lasts))
            distances = self._distances(fire, node[during], at[during])
            near = 1 - (distances - settings.spread * age[during]) / settings.reach
            felt, near, strength = during[near > 0], np.minimum(near[near > 0], 1), self._strengths[fire]
            heat = 60 * strength * near**2
            x[0, felt] += heat
            x[1, felt] *= np.exp(-heat / 25)
            x[2, felt] += 200 * strength * near
            event[felt] = fire
