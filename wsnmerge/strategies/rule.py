"""`rule`: the threshold that most real alarms are. It is fixed, or the network learns it."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
from scipy.ndimage import maximum_filter1d
from scipy.special import expit, stdtrit

from wsnmerge.arrays import Floats
from wsnmerge.conditions import Comparison, Criterion, masked, readable, split
from wsnmerge.errors import InputError
from wsnmerge.kinds import OrNone, changed
from wsnmerge.notes import Note, no_effect
from wsnmerge.rows import Rows, Schema, TimedRows
from wsnmerge.spaces.algebra.schemes import History, Scheme, Stream
from wsnmerge.spaces.wire.fields import Reader, folded, unfolded, write_count
from wsnmerge.strategies.base import Deployment, Detector, Exchange, Gauge, Sinkless, Strategy, decodable
from wsnmerge.strategies.histogram import FAR, Histogram, merge
from wsnmerge.strategies.history import Memory
from wsnmerge.units import counted, number
from wsnmerge.work import BYTES_A_READING, Work

NO_THRESHOLD = "no-threshold"
_STAND_IN = "-7.7e77"
"""Takes the place of `?` for the parser, and marks its comparison."""
_FEWEST_BINS, _FEWEST_EVENTS, _ENOUGH_EVENTS = 200, 3, 20
_RESENT_AFTER = 8
"""Rounds, for the nodes that missed a threshold."""
_SETTLING_ALARMS, _SETTLING_ROUNDS = 3, 4
"""A surplus or lack of false alarms is made up over so many wanted ones, or rounds if those take longer."""
_FORGIVEN = 2 / 3
"""The surplus that is not made up once there are events, as a share of the wanted number."""
_LEAST_ROOM, _EDGES, _SURE = 5, 30, 0.999
"""The false alarms that a burst may always bring, the rounds that foretell one, and how surely."""


class FixedRule(Strategy, kind="rule"):
    """Each node tests its readings against a rule. With `?` for its threshold, the network learns that."""

    uses_learner = "none"

    when: str = Field(min_length=1, max_length=2000)
    """When a reading is positive: `heat > 55 AND humidity < 30 OR smoke > 90`, or `T + 0.3*fall < ?`."""
    sense_every: int = Field(1, ge=1)
    """Take, and pay for, only every n-th reading."""
    event_recall: Annotated[Annotated[float, Field(gt=0, le=1)] | None, OrNone] = None
    """`?` is set to catch this share of the events."""
    false_alarms_per_week: Annotated[Annotated[float, Field(gt=0)] | None, OrNone] = None
    """`?` is set for about this rate in the whole network, or less where that costs hardly any event."""
    scheme: Scheme = Stream()
    """How a collector merges the histograms from which `?` is learned."""
    history: History = Stream()
    """How the sink merges them over the rounds. With a `beta`, the threshold follows the seasons."""

    @field_validator("when")
    @classmethod
    def _is_readable(cls, text: str) -> str:
        if masked(text).count("?") > 1:
            raise ValueError("The network learns one threshold. Write a number for every `?` but one.")
        try:
            readable(_filled(text, _STAND_IN))
        except ValueError as error:
            raise ValueError(str(error).replace(_STAND_IN, "?")) from None
        return text

    @model_validator(mode="after")
    def _has_an_aim(self) -> Self:
        if "?" not in masked(self.when):
            if idle := changed(self, ("event_recall", "false_alarms_per_week", "scheme", "history")):
                raise ValueError(no_effect(next(iter(idle)), "the rule has no `?` for a threshold"))
        elif (self.event_recall is None) == (self.false_alarms_per_week is None):
            raise ValueError(
                "`?` needs one aim. Write `event_recall: 0.9`, or else `false_alarms_per_week: 1`."
            )
        return self

    def deploy(self, deployment: Deployment) -> Exchange:
        if deployment.schema is None or deployment.schema.positive is None:
            raise InputError("`rule` says which readings are events, so it needs `data` with `positive`.")
        used = Criterion(_filled(self.when, "0"), deployment.schema).columns
        deployment.require_spans([deployment.schema.attributes[at] for at in used], self.sense_every)
        if "?" in masked(self.when):
            return _Learned(self, deployment.schema, deployment)
        return _Fixed(self, deployment.schema)


def _filled(text: str, threshold: str) -> str:
    return threshold.join(split(text, r"\?"))


def _detector(criterion: Criterion, schema: Schema, gauged: Comparison | None) -> Detector:
    def shares(x: Floats) -> Floats:
        """Above a half where the rule holds, and growing with the margin, so that a curve can move it."""
        alarm, classes = expit(4 * np.arcsinh(2.5 * criterion.margin(x))), len(schema.classes)
        shares = np.repeat((1 - alarm[:, None]) / max(classes - 1, 1), classes, axis=1)
        shares[:, schema.positive] = alarm
        return shares

    operations = 2 * len(criterion.columns)
    gauge = Gauge(gauged.written, gauged.side, gauged.value) if gauged else None
    return Detector(shares, Work(operations, operations * BYTES_A_READING), gauge)


class _Fixed(Sinkless):
    threshold = 0.5
    is_fixed = True

    def __init__(self, settings: FixedRule, schema: Schema) -> None:
        self.sense_every, criterion = settings.sense_every, Criterion(settings.when, schema)
        first, *others = criterion.comparisons
        self._detector = _detector(criterion, schema, None if others or first.sign in ("=", "!=") else first)
        if len(schema.classes) > 2:
            fact = "A rule tells only events from the rest, so its accuracy over all classes is low."
            self.notes = [Note("rule-accuracy", fact)]

    def detector(self, node: int) -> Detector:
        return self._detector

    def predictors(self) -> Sequence[Detector]:
        return [self._detector]

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> None:
        return None


@dataclass
class _Open:
    """What a node carries over to its next round, and loses in a crash."""

    booted: float = 0.0
    event: Floats = field(default_factory=lambda: np.empty(0))
    """The last that it has counted, if any."""
    stretch: Floats = field(default_factory=lambda: np.empty(0))
    """The number of the event or quiet stretch that it is in; empty before its first."""
    lowest: Floats = field(default_factory=lambda: np.empty(0))
    """The most alarming value of that so far."""
    last: Floats = field(default_factory=lambda: np.empty(0))
    """The values that `confirm` looks back on."""


class _Learned(Exchange):
    """Nodes count the most alarming value of each event, and of each quiet stretch as long as a hold-off.

    The threshold that an event's value passes would have caught it. One that a stretch's value passes would
    have raised a false alarm in it.
    """

    threshold = 0.5

    def __init__(self, settings: FixedRule, schema: Schema, deployment: Deployment) -> None:
        if not deployment.alarms:
            raise InputError("`?` is learned from events. Add `alarms: {}` to the scenario.", key="when")
        self._settings, self._schema, self._deployment = settings, schema, deployment
        self.sense_every, self.false_alarms_per_week = settings.sense_every, settings.false_alarms_per_week
        self._criterion = Criterion(_filled(settings.when, _STAND_IN), schema)
        asked = next((each for each in self._criterion.comparisons if each.value == float(_STAND_IN)), None)
        if asked is None or asked.sign in ("=", "!="):
            raise InputError("`?` stands alone after < or >, as in `T + 0.3*fall < ?`.", key="when")
        self._asked, width = asked, 10.0 ** math.floor(math.log10(asked.scale / _FEWEST_BINS))
        self._step = width if "<" in asked.sign else -width
        self._share = share = settings.event_recall or 1
        self._needed = max(math.ceil(min(share / (1 - share + 1e-9), _ENOUGH_EVENTS)), _FEWEST_EVENTS)
        """The fewest events that can show the wanted share."""
        self._open = [_Open() for _ in deployment.nodes]
        self._kinds = range(2 if self.false_alarms_per_week else 1)
        """The histogram of events, and that of quiet stretches if a rate is wanted."""
        self._memories = [Memory(settings.history, merge, lambda each: each.memory) for _ in range(2)]
        self._bin: int | None = None
        """The last that raises an alarm."""
        self._credit = self._each_round = 0.0
        """The false alarms that were wanted, less those that came; and those wanted in the last round."""
        self._plain, self._lately = 0, 0.0
        """The bin that the history alone suggests, and the surplus that it would lately have brought."""
        self._edges = deque[int](maxlen=_EDGES)
        """For each recent round, the bin at which it alone would have brought a burst."""
        self._sent: int | None = None
        self._silent_for = 0
        self._at = cache(self._detector_at)  # Nodes with one threshold share a call.
        self._heard: dict[int, Detector] = {}

    def _values(self, x: Floats) -> Floats:
        """In bins, where the threshold decides; infinite where the rule's other conditions do."""
        values, otherwise = self._asked.side(x) / self._step, np.zeros(len(x), bool)
        for group in self._criterion.groups:
            rest = np.all([each.margin(x) > 0 for each in group if each is not self._asked], axis=0)
            if self._asked in group:
                values = np.where(rest & ~np.isnan(values), values, np.inf)
            else:
                otherwise |= rest
        return np.where(otherwise, -np.inf, values)

    def train(self, node: int, round_: int, rows: Rows | None, work: Work) -> list[Histogram] | None:
        if not isinstance(rows, TimedRows) or not len(rows):
            return None
        if self._open[node].booted != rows.booted:
            self._open[node] = _Open(rows.booted)
        held, confirm, hold_off = self._open[node], self._deployment.confirm, self._deployment.hold_off
        values = np.append(held.last, self._values(rows.x))
        held.last = values[max(len(values) - confirm + 1, 0) :]
        values = maximum_filter1d(values, confirm, mode="constant", cval=np.inf, origin=(confirm - 1) // 2)
        is_quiet, stretches = rows.event < 0, -1 - (rows.at // hold_off if hold_off else rows.at)
        counts = is_quiet | (rows.y == self._schema.positive)
        values = np.append(held.lowest, np.where(counts, values[-len(rows) :], np.inf))
        stretches = np.append(held.stretch, np.where(is_quiet, stretches, rows.event))
        starts = np.flatnonzero(np.diff(stretches, prepend=np.inf))
        lowest, stretches = np.minimum.reduceat(values, starts), stretches[starts]
        held.stretch, held.lowest = stretches[-1:], lowest[-1:]
        bins, of_event = np.rint(lowest[:-1].clip(-FAR, FAR)).astype(int), stretches[:-1] >= 0
        met = np.append(held.event, stretches[:-1][of_event])
        # An event right after another leaves no reading to warn on, and is missed at any threshold.
        unwarned = int((np.diff(met) - 1).sum()) if self._schema.warning else 0
        held.event = met[-1:]
        own = [Histogram(Counter(bins[of_event].tolist()), int(of_event.sum()) + unwarned)]
        if self.false_alarms_per_week:
            own.append(Histogram(Counter(bins[~of_event].tolist()), len(rows)))
        work.operations += len(rows) * (2 * len(self._criterion.columns) + 4)
        work.hold(sum(each.memory for each in own) + confirm * BYTES_A_READING)
        return own if own[-1].basis else None

    def _part_in(self, payload: bytes) -> list[Histogram]:
        reader = Reader(payload)
        return [Histogram.decode(reader) for _ in self._kinds]

    def screen(self, received: Sequence[bytes], nodes: Sequence[int], work: Work) -> list[bytes]:
        return decodable(received, self._part_in) if self._deployment.tampered else list(received)

    def _merged(self, own: list[Histogram] | None, received: Sequence[bytes], work: Work) -> list[Histogram]:
        parts = ([own] if own else []) + [self._part_in(payload) for payload in received]
        work.operations += sum(each.memory for part in parts for each in part)
        work.hold(sum(each.memory for part in parts for each in part))
        operands = ([part[kind] for part in parts if part[kind].basis] for kind in self._kinds)
        return [self._settings.scheme.combine(each, merge) or Histogram() for each in operands]

    def compose(self, node: int, own: Any, received: Sequence[bytes], work: Work) -> bytes | None:
        if not (own or received):
            return None
        return b"".join(each.encode() for each in self._merged(own, received, work))

    def absorb(self, received: Sequence[bytes]) -> None:
        """Without enough evidence, the threshold stays as it is."""
        newest = self._merged(None, received, Work())
        pairs = zip(self._memories, newest, strict=False)
        events, *quiet = (kept.update(each if each.basis else None) or Histogram() for kept, each in pairs)
        catching_all = max((place for place in events.counts if abs(place) < FAR), default=None)
        if quiet:
            self._steer(newest[1], quiet[0], events.basis, catching_all)
            self._shun_bursts(newest[1], events, self._wanted(quiet[0]))
        elif events.basis >= self._needed and catching_all is not None:
            # The next event is as likely to fall into any of the n + 1 gaps between those so far.
            share, wanted = self._share, self._share * (events.basis + 1)
            # Where too many events cannot be caught, one freak among the others must not set the threshold.
            catchable = sum(count for place, count in events.counts.items() if place < FAR)
            most = max(share * (catchable + 1), math.floor((1 + share) / 2 * catchable))
            self._bin = min(events.reaching(min(wanted, most)), catching_all)
        self.notes = [self._lack(events.basis)] if self._bin is None else []

    def _wanted(self, quiet: Histogram) -> float:
        """The false alarms in the time that it covers."""
        weeks = quiet.basis * self.sense_every / self._deployment.readings_per_week
        return weeks * (self.false_alarms_per_week or 0)

    def _steer(self, newest: Histogram, quiet: Histogram, events: int, catching_all: int | None) -> None:
        """To where the wanted number would have come so far, made more or fewer by the credit."""
        if self._bin is not None and newest.basis:
            self._each_round = self._wanted(newest)
            self._credit += self._each_round - newest.up_to(self._bin)
            self._lately = max(self._lately / 2 + newest.up_to(self._plain) - self._each_round, 0)
        if (wanted := self._wanted(quiet)) < 1:
            return
        self._plain = quiet.reaching(wanted + 1e-6) - 1
        credit = self._credit
        if credit < 0 < events:  # After a burst that is over, silence would only cost events.
            credit = min(max(credit + _FORGIVEN * wanted, -self._lately), 0)
        ahead = credit / max(_SETTLING_ALARMS, _SETTLING_ROUNDS * self._each_round)
        # With events, credit is spent slowly, so that some is left when their season returns.
        log_rank = math.log(wanted) + (math.log1p(ahead) if ahead > 0 and events else min(ahead, 50))
        places = [place for place in quiet.counts if abs(place) < FAR] or [0]
        first, last = min(places), max(places)
        self._bin = max(quiet.reaching(math.exp(log_rank) + 1e-6), first) - 1
        if catching_all is not None and events >= _ENOUGH_EVENTS:
            last = min(last, catching_all)
        if self._bin > last:  # What cannot be spent is not saved up.
            self._bin, self._credit = last, self._credit - min(max(self._credit, 0), self._each_round)

    def _shun_bursts(self, newest: Histogram, events: Histogram, wanted: float) -> None:
        """Weather moves all nodes at once, so one round can bring more false alarms than a whole run should.

        Feedback comes too late for that. So the threshold keeps clear of such rounds, by Student's bound on
        how they vary, as far as that gives up few of the events so far.
        """
        room = max(wanted + self._credit, _LEAST_ROOM)  # Until twice the wanted number have come.
        if newest.basis:
            self._edges.append(newest.reaching(room))
        edges = np.array([edge for edge in self._edges if abs(edge) < FAR])
        if self._bin is None or len(edges) < 3 or self._edges[-1] == FAR:
            return
        age = np.arange(len(edges), 0, -1)
        edges = edges - np.polyfit(age, edges, 1)[0] * age  # As the season would have them in the next round.
        clear = math.ceil(edges.min() - stdtrit(len(edges) - 2, _SURE) * edges.std(ddof=2) - 1e-6) - 1
        if events.basis:
            caught = events.up_to(self._bin)
            clear = max(clear, events.reaching(caught * (1 - 1 / room)))
        self._bin = min(self._bin, clear)

    def repeat(self, cycle: int, rounds: int) -> None:
        """Only quiet rounds are left out, which bring no events."""
        self._memories[1].repeat(cycle, rounds)

    def downlink(self) -> bytes | None:
        self._silent_for += 1
        is_due = self._bin != self._sent or self._silent_for > _RESENT_AFTER
        if self._bin is None or not is_due or self._settings.detect == "sink":
            return None
        self._sent, self._silent_for = self._bin, 0
        return write_count(folded(self._bin))

    def hear(self, node: int, payload: bytes, work: Work) -> None:
        self._heard[node] = self._at(unfolded(Reader(payload).count()))

    def _level(self, last: int) -> str:
        """Half a step past the bin, so that readings of a few decimals never lie on it."""
        return f"{(last + 0.5) * self._step:.12g}"

    def _detector_at(self, last: int) -> Detector:
        criterion, asked = deepcopy((self._criterion, self._asked))
        asked.value = float(self._level(last))
        return _detector(criterion, self._schema, asked)

    def detector(self, node: int) -> Detector | None:
        return self._heard.get(node)

    def predictors(self) -> Sequence[Detector | None]:
        return [None if self._bin is None else self._at(self._bin)]

    def sink_bytes(self) -> int:
        return sum(memory.bytes for memory in self._memories)

    def model_json(self) -> dict[str, Any] | None:
        if self._bin is None:
            return None
        return {"format": "wsnmerge-rule", "when": _filled(self._settings.when, self._level(self._bin))}

    def _lack(self, events: int) -> Note:
        if rate := self.false_alarms_per_week:
            lack = f"The log is too short to show {number(rate)} false alarms a week"
        else:
            lack = f"The sink heard of {counted(events, 'event')}, too few: it needs {self._needed}"
        advice = "Use a longer log, or write a number in place of `?`."
        return Note(NO_THRESHOLD, f"{lack}. So no threshold was set, and the rule is not judged.", advice)
