"""A model as one C header, with what it needs and how well it agrees with its source."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import InputError
from wsnmerge.firmware import bells, columns
from wsnmerge.firmware.c_text import render
from wsnmerge.firmware.form import FAINT, Form, Sizes
from wsnmerge.firmware.trees import Trees

NO_ANSWER = -1
LARGEST_TABLES = 16 * 2**20
_TEST_VECTORS = 12
_CLEAR_MARGIN = 0.02
_FRAMES = Sizes(200, 130)
"""The stack of the calls themselves, on a Cortex-M0+."""


class Checks(NamedTuple):
    """Readings, and what the model that is exported answers to them."""

    readings: Floats
    labels: Ints
    origin: str = "test rows"


def decided(votes: np.ndarray, positive: int | None, level: float | None) -> Ints:
    """The answers to rows of votes or shares, as the simulator scores them."""
    votes = np.nan_to_num(votes.astype(np.float64))
    total, chosen = votes.sum(axis=1), votes.copy()
    if level is not None:
        chosen[:, positive] = np.where(votes[:, positive] >= level * total, np.inf, -np.inf)
    return np.where(total > 0, chosen.argmax(axis=1), NO_ANSWER)


def identifier(name: str) -> str:
    """The start of every name in the header. A suffix always follows, so a keyword does no harm."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")
    if not plain:
        return "model"
    # The library owns the one prefix, and C allows no digit first.
    return plain if plain[0].isalpha() and plain.lower() != "wsnmerge" else f"model_{plain}"


@dataclass(frozen=True, eq=False)
class Header:
    form: Form
    checks: Checks
    level: float | None
    """The share of the positive class from which it is the answer."""

    @cached_property
    def _votes(self) -> tuple[Floats, Ints]:
        own, readings = self.form.columns, self.checks.readings
        return self.form.votes(own.of_floats(readings)), self.form.whole_votes(
            own.of_wholes(own.quantised(readings))
        )

    @cached_property
    def _labels(self) -> list[Ints]:
        return [decided(votes, self.form.columns.schema.positive, self.level) for votes in self._votes]

    @property
    def agreement(self) -> tuple[float, float]:
        """In floats and in whole numbers."""
        floats, wholes = (float(np.mean(labels == self.checks.labels)) for labels in self._labels)
        return floats, wholes

    @property
    def flash(self) -> Sizes:
        each_column = 4 + 8 * self.form.tames + 4 * bool(self.form.columns.schema.nominal)
        sizes = zip(self.form.table_bytes, self.form.code_bytes, strict=True)
        return Sizes(*(tables + code + each_column * len(self.form.columns) for tables, code in sizes))

    @property
    def ram(self) -> int:
        """All on the stack."""
        classes = len(self.form.columns.schema.classes)
        return max(_FRAMES) + 8 * len(self.form.columns) + 12 * classes

    @property
    def facts(self) -> list[str]:
        floats, wholes = self.agreement
        return [
            f"Flash: about {self.flash.floats:,} B in floats, or {self.flash.wholes:,} B in whole numbers. "
            f"RAM: about {self.ram:,} B of stack.",
            f"Agreement with the simulated model on {len(self.checks.labels):,} {self.checks.origin}: "
            f"{floats:.2%} in floats, {wholes:.2%} in whole numbers.",
        ]

    def _test_vectors(self) -> Checks:
        """Some of each answer, and none so close to a tie that another compiler's rounding could turn it."""
        votes, (labels, whole_labels) = self._votes[0].astype(np.float64), self._labels
        positive, total = self.form.columns.schema.positive, votes.sum(axis=1, keepdims=True)
        doubts = (labels != whole_labels) * 4 + (labels != self.checks.labels)
        for nudge in _CLEAR_MARGIN * np.eye(votes.shape[1]):
            doubts |= 2 * (decided(votes + total * nudge, positive, self.level) != labels)
        readings = self.checks.readings
        doubts |= 2 * np.isnan(readings).any(axis=1)
        (best,) = np.nonzero(doubts == doubts.min())
        turn = np.zeros(len(best), int)
        for label in np.unique(labels[best]):
            turn[labels[best] == label] = np.arange((labels[best] == label).sum())
        chosen = best[np.argsort(turn, kind="stable")[:_TEST_VECTORS]]
        # C has no literal for a gap, so it is written as what fills it.
        filling = [-1 if each.values else each.typical for each in self.form.columns.schema.attributes]
        return Checks(np.where(np.isnan(readings[chosen]), filling, readings[chosen]), labels[chosen])

    def text(self, name: str, title: str) -> str:
        form = self.form
        if max(form.table_bytes) > LARGEST_TABLES:
            raise InputError(
                f"The tables would take {max(form.table_bytes):,} B, which is too much. Set a budget."
            )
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
            tests=self._test_vectors(),
            cut_table=np.column_stack([form.axis, form.branches]) if isinstance(form, Trees) else None,
            FAINT=FAINT,
            **{key: getattr(columns, key) for key in ("ONE", "GAIN_BITS", "KNOT_STEP", "KNOTS")},
            **{key: getattr(bells, key) for key in ("FREEDOM_DISTANCE", "LOG2_TABLE")},
        )
