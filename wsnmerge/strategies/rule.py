"""`rule`: the fixed threshold that most real alarms are."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pydantic import Field, field_validator
from scipy.special import expit

from wsnmerge.arrays import Bools, Floats
from wsnmerge.errors import InputError
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.conditions import Condition, is_number, read_alternatives
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Predictor, Strategy
from wsnmerge.work import BYTES_A_READING, Work

_COMPARISONS: dict[str, Callable[[Floats, float], Bools]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_FAR, _HAIR = 100.0, 1e-6
"""The margins of a condition without a scale, and of a reading on its threshold."""


class FixedRule(Strategy, kind="rule"):
    """Each node tests its readings against a fixed rule. It learns nothing, and sends only alarms."""

    uses_learner = "none"

    when: str = Field(min_length=1, max_length=2000)
    """When a reading is of the class `data.positive`, such as `heat > 55 AND humidity < 30 OR smoke > 90`."""
    sense_every: int = Field(1, ge=1)
    """Take, and pay for, only every n-th reading."""

    @field_validator("when")
    @classmethod
    def _is_readable(cls, text: str) -> str:
        try:
            if all(read_alternatives(text)):
                return text
        except InputError as error:
            raise ValueError(error.message) from None
        raise ValueError("This rule always holds. Write a condition, such as `heat > 55`.")

    def deploy(self, deployment: Deployment) -> Exchange:
        if deployment.schema is None or deployment.schema.positive is None:
            raise InputError("`rule` says which readings are events, so it needs `data` with `positive`.")
        return _RuleExchange(self, deployment.schema)


class _Test:
    """A condition on the readings of a schema. It does not hold where one of them is missing."""

    def __init__(self, condition: Condition, schema: Schema) -> None:
        self._columns = [_column(name, schema) for name, _ in condition.terms]
        self._factors = np.array([factor for _, factor in condition.terms])
        self._sign, attributes = condition.comparison, [schema.attributes[at] for at in self._columns]
        self._scale = float(np.abs(self._factors) @ [each.high - each.low for each in attributes]) or 1.0
        if nominal := next((each for each in attributes if each.values), None):
            values = [value.casefold() for value in nominal.values]
            if (
                len(attributes) > 1
                or self._sign not in ("=", "!=")
                or condition.value.casefold() not in values
            ):
                advice = f"Compare '{nominal.name}' by = or != with one of: {', '.join(nominal.values)}."
                raise InputError(advice, key="when")
            self._value = float(values.index(condition.value.casefold()))
        elif is_number(condition.value):
            self._value = float(condition.value)
        else:
            raise InputError(f"'{attributes[0].name}' holds numbers, not '{condition.value}'.", key="when")

    def margin(self, x: Floats) -> Floats:
        """How far each reading is from the threshold, in ranges. It is negative where the test fails."""
        side = x[:, self._columns] @ self._factors
        far = _FAR if self._sign in ("=", "!=") else np.abs(side - self._value) / self._scale + _HAIR
        return np.where(
            np.isnan(side), -_FAR, np.where(_COMPARISONS[self._sign](side, self._value), far, -far)
        )


def _column(name: str, schema: Schema) -> int:
    names = [attribute.name for attribute in schema.attributes]
    for spelt, known in ((name, names), (name.casefold(), [each.casefold() for each in names])):
        if spelt in known:
            return known.index(spelt)
    raise InputError(f"There is no attribute '{name}'. Write one of: {', '.join(names)}.", key="when")


class _RuleExchange(Exchange):
    sends = False
    threshold = 0.5
    is_fixed = True
    """The findings name such a baseline as what it is."""

    def __init__(self, settings: FixedRule, schema: Schema) -> None:
        self.sense_every, self._schema = settings.sense_every, schema
        alternatives = read_alternatives(settings.when)
        self._tests = [[_Test(condition, schema) for condition in group] for group in alternatives]
        terms = sum(len(condition.terms) for group in alternatives for condition in group)
        self._detector = Detector(self._shares, Work(2 * terms, 2 * terms * BYTES_A_READING))
        if len(schema.classes) > 2:
            self.notes = ["A rule tells only events from the rest, so its accuracy over all classes is low."]

    def _shares(self, x: Floats) -> Floats:
        """Above a half where the rule holds, and growing with the margin, so that a curve can move it."""
        margin = np.max([np.min([test.margin(x) for test in group], axis=0) for group in self._tests], axis=0)
        alarm, classes = expit(4 * np.arcsinh(2.5 * margin)), len(self._schema.classes)
        shares = np.repeat((1 - alarm[:, None]) / max(classes - 1, 1), classes, axis=1)
        shares[:, self._schema.positive] = alarm
        return shares

    def detector(self, node: int) -> Predictor:
        return self._detector

    def predictors(self) -> Sequence[Predictor]:
        return [self._detector]

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> None:
        return None

    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> None:
        return None

    def absorb(self, received: Sequence[bytes]) -> None:
        return None
