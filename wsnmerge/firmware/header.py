"""A detector as one C header, with what it needs and how well it agrees with its source."""

import math
import re
import unicodedata
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.firmware import scores
from wsnmerge.firmware.c_text import render
from wsnmerge.firmware.form import ONE, Columns, Form, Sizes
from wsnmerge.firmware.handover import Pace
from wsnmerge.firmware.regions import TIE, Rule
from wsnmerge.strategies.base import REACHED, answers

AGREEMENT = 0.999
"""With the simulated model, at the least."""
LARGEST_TABLES = 16 * 2**20
_TEST_VECTORS = 12
_NEAR_READINGS, _NEAR = 10_000, 0.02
_CLEAR_MARGIN = 0.02
_FRAMES = Sizes(200, 130)
"""The stack of the calls themselves, on a Cortex-M0+."""
_DERIVING = Sizes(2300, 1200)
"""The code that derives attributes, there."""


class Watch:
    def __init__(self, columns: Columns, pace: Pace) -> None:
        self.columns, self.pace, warning = columns, pace, columns.schema.warning
        self.derived = {at: each.derived for at, each in enumerate(columns.schema.attributes) if each.derived}
        self.sources = sorted({each.source for each in self.derived.values() if each.over})
        """The attributes whose earlier readings are kept."""
        self.reach = max((each.reach for each in self.derived.values()), default=0.0)
        self.history = math.floor(1.1 * self.reach / (pace.step * pace.sense_every)) + 2
        """The readings within reach, with room for a clock that is a little fast."""
        self.state_bytes = 48 + (self.history * (8 + 4 * len(self.sources)) if self.sources else 0)
        self.event = Rule(columns, warning.when) if warning and warning.when else None
        """What silences the warnings."""

    def conversion(self, at: int) -> tuple[int, int, int]:
        """From whole numbers of its source to those of a derived attribute: times, divided by, and plus."""
        scale, origin, own = self.columns.reading_scale, self.columns.reading_origin, self.derived[at]
        ratio = scale[at] / (scale[own.source] if own.over else 3_600_000)
        start = 0 if own.how in ("change", "time-of-day") else origin[own.source]
        return max(round(ratio), 1), max(round(1 / ratio), 1), round((start - origin[at]) * scale[at])


class Checks(NamedTuple):
    """Readings, and what the model that is exported answers to them."""

    readings: Floats
    labels: Ints
    origin: str = "test rows"


def decided(votes: np.ndarray, positive: int | None, level: float | None) -> Ints:
    """The answers to rows of votes, which are shares once they add up to one."""
    with np.errstate(invalid="ignore"):
        return answers(votes / votes.sum(axis=1, keepdims=True, dtype=np.float64), positive, level)


def identifier(name: str) -> str:
    """The start of every name in the header. A suffix always follows, so a keyword does no harm."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")
    if not plain:
        return "model"
    # The library owns the one prefix, and C allows no digit first.
    return plain if plain[0].isalpha() and plain.lower() != "wsnmerge" else f"model_{plain}"


class Header:
    def __init__(self, form: Form, checks: Checks, level: float | None, watch: Watch | None = None) -> None:
        """`level` is the share of the positive class from which it is the answer."""
        self.form, self.checks, self.level, self.watch = form, checks, level, watch
        columns, schema = form.columns, form.columns.schema
        self._votes = form.votes_on(checks.readings)
        self._labels = [decided(votes, schema.positive, level) for votes in self._votes]
        self.differs = self._labels[0] != checks.labels
        """The checks that it answers otherwise in floats."""
        self.agreement = tuple(float(np.mean(labels == checks.labels)) for labels in self._labels)
        """In floats and in whole numbers."""
        self.whole_loss = self._whole_loss()
        self.has_wholes = 1 - self.whole_loss >= AGREEMENT
        each_column = 4 + 8 * form.tames + 4 * bool(schema.nominal)
        deriving = _DERIVING if watch and watch.derived else Sizes(0, 0)
        sizes = zip(form.table_bytes, form.code_bytes, deriving, strict=True)
        self.flash = Sizes(*(sum(parts) + each_column * len(columns) for parts in sizes))
        self.ram = max(_FRAMES) + (12 if columns.codes else 8) * len(columns) + 12 * len(schema.classes)
        """All on the stack."""

    def _whole_loss(self) -> float:
        """The share of answers that whole numbers get wrong, on the checks or around them.

        The checks are too few to tell 99.8% from 99.9%. Around them, the floats stand in for the model.
        """
        schema, random = self.form.columns.schema, np.random.default_rng(0)
        spread = [0 if each.values else _NEAR * (each.high - each.low) for each in schema.attributes]
        near = random.normal(random.choice(self.checks.readings, _NEAR_READINGS), spread)
        floats, wholes = (decided(votes, schema.positive, self.level) for votes in self.form.votes_on(near))
        # Under a budget the floats are only a likeness, whose faults are not those of whole numbers.
        right = self.checks.labels if self.agreement[0] >= AGREEMENT else self._labels[0]
        return float(max(np.mean(wholes != floats), np.mean(self._labels[1] != right)))

    @property
    def facts(self) -> list[str]:
        floats, wholes = self.agreement
        state = f", and {self.watch.state_bytes:,} B of state" if self.watch else ""
        return [
            f"Flash: about {self.flash.floats:,} B in floats, or {self.flash.wholes:,} B in whole numbers. "
            f"RAM: about {self.ram:,} B of stack{state}.",
            f"Agreement with the simulated model on {len(self.checks.labels):,} {self.checks.origin}: "
            f"{floats:.2%} in floats, {wholes:.2%} in whole numbers.",
        ]

    def _test_vectors(self) -> Checks:
        """Some of each answer, with gaps and without, and none so near a tie that rounding turns it."""
        votes, (labels, whole_labels) = self._votes[0].astype(np.float64), self._labels
        positive, total = self.form.columns.schema.positive, votes.sum(axis=1, keepdims=True)
        doubts = (labels != whole_labels) * 4 + (labels != self.checks.labels)
        for nudge in _CLEAR_MARGIN * np.eye(votes.shape[1]):
            doubts |= 2 * (decided(votes + total * nudge, positive, self.level) != labels)
        (best,) = np.nonzero(doubts == doubts.min())
        readings, turn = self.checks.readings, np.zeros(len(best), int)
        kinds = (2 * labels + np.isnan(readings).any(axis=1))[best]
        for kind in np.unique(kinds):
            turn[kinds == kind] = np.arange((kinds == kind).sum())
        chosen = best[np.argsort(turn, kind="stable")[:_TEST_VECTORS]]
        return Checks(readings[chosen], labels[chosen])

    def text(self, name: str, title: str) -> str:
        form, tests = self.form, self._test_vectors()
        if max(form.table_bytes) > LARGEST_TABLES:
            raise InputError(
                f"The tables would take {max(form.table_bytes):,} B, which is too much. Set a budget."
            )
        constants = "FAINT", "GAIN_BITS", "KNOT_STEP", "KNOTS", "FREEDOM_DISTANCE", "LOG2_TABLE"
        return render(
            "header.h.jinja",
            n=name,
            N=name.upper(),
            title=title,
            form=form,
            columns=form.columns,
            schema=form.columns.schema,
            level=self.level,
            facts=self.facts,
            watch=self.watch,
            has_wholes=self.has_wholes,
            tests=tests,
            filled=np.where(np.isnan(tests.readings), 0.0, tests.readings),
            TIE=TIE,
            REACHED=REACHED,
            ONE=ONE,
            **{key: getattr(scores, key) for key in constants},
        )
