"""The text of the scenario that `init` writes."""

import json
import math
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

import jinja2
from boltons.iterutils import chunked

from wsnmerge.scenario.starter.alarms import Offer, Watch
from wsnmerge.scenario.starter.guessing import Pace
from wsnmerge.units import duration

SPACING = 30
USUAL_BUDGET = 232
MOTE_LIFE = 5 * 365 * 86_400
"""A whole mote might not outlast a longer log, and the first run would then be about dead batteries."""

# The strategies are the best of docs/findings.md. A replayed log drifts, and every sink gets the same memory
# for it. Only a run can tell whether a straight border suits a log, so both are written.
_SCENARIO = """\
{% set history = ", history: {kind: stream, beta: 0.8}" if "time" in data else "" %}
{% set skip = ", missing: skip" if has_gaps else "" %}
# `wsnmerge run` runs this file, and `wsnmerge check` checks it. `wsnmerge list` shows every kind.
name: {{ written(name) }}
seed: 1
rounds: {{ pace.rounds }}
period: {{ duration(pace.period) }}

{% if watch %}
# Rules and models learn during the `warm_up`, which holds the first half of the events and is not scored.
# With a `lead`, an alarm counts only if it arrives that long before its event.
alarms: {{ written(watch.alarms) }}

{% elif offer %}
# One class is rare, so nodes could raise alarms on it. To see how many events they catch, how late, and how
# often they are wrong, remove the first two signs of each line that begins with a hash and a plus.
#+alarms: {confirm: 1, hold_off: 30 min{{ ", warm_up: " ~ duration(offer.warm_up) if offer.warm_up }}}

{% endif %}
data:
  kind: file
{% for key, (value, comment) in data.items() %}
{{ entry(key, value, comment) }}
{% endfor %}
{% if offer and "positive" not in data %}
#+  positive: {{ written(offer.positive) }}
{% endif %}

network:
  # A made-up field. For real positions write {kind: file, path: nodes.csv}, with node, x and y.
{% if names %}
  layout: {kind: points, names: {{ written(names) }},
    positions: {{ written(places) }}}
{% else %}
  layout: {kind: grid, count: {{ nodes }}, area: [{{ width }} m, {{ height }} m]}
{% endif %}
  sink: [{{ width // 2 }} m, 0 m]
  channel: {kind: disk, range: 45 m}
  battery: 2500 mAh
  # With `telosb`, sleeping, sensing and computing cost energy; with `none`, only the radio does.
  mote: {{ mote }}

learner: {kind: tree, leaves: 8}

strategies:
"""
_COMPARED = """\
{% if history %}
  # With this `history`, a round counts 0.8 times as much as the next.
{% endif %}
  # Every row is sent, and the sink trains.
  readings: {kind: readings, learner: forest{{ history }}}
  # A sample of the rows is rounded and compressed. The sink fits extra trees, or straight borders.
  packed: {kind: packed, bits: 5, share: 0.2, by: class{{ history }}}
  packed-linear: {kind: packed, bits: 4, share: 0.2, learner: logistic{{ history }}}
  # Each class's mean and variance is sent.
  averages: {kind: averages{{ history }}}
  # Nothing is sent: each node is on its own.
  local: local
  # The borders of each node's classifier are merged on the way to the sink.
  spaces: {kind: spaces, budget: {{ budget }} B{{ history }}}
{% if suits_cells %}
  # Counts or centres are merged in whole numbers, which suits a small processor.
  cells: {kind: cells, size: 1{{ history }}}
{% endif %}
  # Where each class's readings lie is merged, as Gaussian footprints.
{% if history %}
  merged: {kind: merge, votes: student, widen: 0.1{{ skip }}, budget: {{ budget }} B{{ history }}}
  # The same with a straight border, which often holds better on later readings.
  straight: {kind: merge, detector: linear{{ skip }}, budget: {{ budget }} B{{ history }}}
{% else %}
  merged: {kind: merge, growth: 0.5, votes: student{{ skip }}, budget: {{ budget }} B}
{% endif %}
{% if offer %}
#+  watching: {kind: footprints, detector: linear}
{% endif %}
{% if offer.rule %}
#+  fixed: {kind: rule, when: {{ written(offer.rule) }}}
{% endif %}

# For `wsnmerge sweep`. With `demands: {accuracy: 0.9}`, it names the cheapest setting that reaches that.
sweep:
  replications: 3
  vary:
    strategies.merged.budget: {{ written(budgets) }}
    strategies.spaces.budget: {{ written(budgets) }}
{% if suits_cells %}
    strategies.cells.size: [0.5, 1, 4]
{% endif %}
    strategies.packed.share: [0.05, 0.2, 1]
    strategies.packed-linear.share: [0.02, 0.05, 0.2]
"""
_WATCHING = """\
{% set level = ", false_alarms_per_week: %g" % watch.rate if watch.rate else "" %}
  # A fixed threshold. For a warning, it is chosen on the warm-up.
  plain: {kind: rule, when: {{ written(watch.plain) }}}
  # Nodes' models are merged on the way to the sink, which sends a logistic rule down.
  merged: {kind: merge, detector: linear, budget: {{ budget }} B{{ level }}}
  # The readings travel instead, and the sink makes that rule of them.
  packed: {kind: packed, detector: linear, detect: node{{ level }}}
{% if watch.learned %}
  # Where the reading is heading. The network learns `?`, for this share of the events.
  learned: {kind: rule, when: {{ written(watch.learned) }}, event_recall: {{ watch.RECALL }}}

# For `wsnmerge sweep`.
sweep:
  vary:
    strategies.learned.event_recall: [0.8, 0.9, 0.95]
{% endif %}
"""


@dataclass
class Draft:
    """The `data` block, with a comment for each value, and what follows from it."""

    name: str
    data: dict[str, tuple[Any, str]] = field(default_factory=dict)
    nodes: int = 1
    pace: Pace = Pace(1, 3600)  # noqa: RUF009 (it is frozen)
    guesses: list[str] = field(default_factory=list)
    has_gaps: bool = False
    notes: list[str] = field(default_factory=list)
    """What the table leaves open."""
    suits_cells: bool = True
    offer: Offer | None = None
    watch: Watch | None = None
    names: list[str] = field(default_factory=list)
    """Of the nodes, where results are read node by node."""

    def add(self, key: str, value: Any, comment: str = "") -> None:
        self.data[key] = value, comment

    def text(self, budget: int) -> str:
        """`budget` is the smallest that the sweep tries."""
        across, nodes = math.ceil(math.sqrt(self.nodes)), range(self.nodes)
        text = _SCENARIO + (_WATCHING if self.watch else _COMPARED)
        template: jinja2.Template = jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True)
        return template.render(
            vars(self) | {"duration": duration, "entry": entry, "written": written},
            width=across * SPACING,
            height=math.ceil(self.nodes / across) * SPACING,
            places=[[SPACING * (node % across + 0.5), SPACING * (node // across + 0.5)] for node in nodes],
            mote="telosb" if self.pace.rounds * self.pace.period < MOTE_LIFE else "none",
            budget=max(budget, USUAL_BUDGET),
            budgets=[f"{times * budget} B" for times in (1, 2, 4)],
        )


def written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {written(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(written, value)) + "]"
    if not isinstance(value, str):
        return f"{value:.15g}"
    plain = re.fullmatch(r"(?:[^\W\d]|\.*/)[\w./-]*|[\d.]+ [a-zB]+", value)
    if plain and value.lower() not in ("true", "false", "null"):
        return value
    return json.dumps(value, ensure_ascii=not value.isprintable())


def entry(key: str, value: Any, comment: str) -> str:
    comment = "".join(letter if letter.isprintable() else " " for letter in comment)
    lines = [f"  # {line}" for line in textwrap.wrap(comment, 100)]
    if key == "ranges":
        lines += ["  ranges:", *(f"    {written(name)}: {written(span)}" for name, span in value.items())]
    elif isinstance(value, list) and len(written(value)) >= 90:
        rows = (f"    {', '.join(map(written, row))}," for row in chunked(value, 6))
        lines += [f"  {key}: [", *rows, "  ]"]
    else:
        lines.append(f"  {key}: {written(value)}")
    return "\n".join(lines)
