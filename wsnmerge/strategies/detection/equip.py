"""A strategy's exchange, with what its scenario asks for on top."""

from typing import NamedTuple

import numpy as np

from wsnmerge.contracts import check_instance, is_ours
from wsnmerge.errors import InputError
from wsnmerge.kinds import changed
from wsnmerge.notes import Note, no_effect
from wsnmerge.rows import Rows
from wsnmerge.strategies.base import Deployment, Exchange, Strategy
from wsnmerge.strategies.detection.downlink import Disseminating
from wsnmerge.strategies.detection.reports import Reporting
from wsnmerge.strategies.learning_base import Downlink, LearningExchange, SendsDown
from wsnmerge.strategies.rows.readings import ReadingsExchange
from wsnmerge.work import Work

_REHEARSED = 100
_FORGETS = Note(
    "no-history",
    "Without a `history`, a model knows only the last round's readings, so one quiet round makes it forget "
    "what an event looks like.",
    "Leave out `history: none`.",
)


class Equipped(NamedTuple):
    exchange: Exchange
    reporting: Reporting | None
    """Present where the sink raises the alarms."""
    notes: list[str]


def equip(strategy: Strategy, deployment: Deployment) -> Equipped:
    exchange = source = strategy.deploy(deployment)
    try:
        check_instance(source)
    except TypeError as error:
        raise InputError(str(error)) from None
    detect = strategy.detect
    at_sink = deployment.alarms and (
        detect == "sink" or (not detect and isinstance(source, ReadingsExchange))
    )
    why = "the sink raises the alarms" if deployment.alarms else "the scenario has no `alarms`"
    reporting, notes = None, list[str]()
    if detect and not deployment.alarms:
        notes.append(no_effect("detect", why))
    if at_sink:
        _check_sink(strategy, source)
        exchange = reporting = Reporting(source, deployment)
        if isinstance(source, ReadingsExchange) and source.by_class:
            notes.append(no_effect("by", why))
    if isinstance(source, LearningExchange):
        settings = source.settings
        _check_detector(source)
        at_nodes = deployment.alarms and not at_sink and source.sends_down
        downlink = settings.downlink if at_nodes else None
        if not at_nodes and settings.downlink not in (Downlink(), None):
            notes.append(no_effect("downlink", why))
        if settings.false_alarms_per_week and not deployment.alarms:
            notes.append(no_effect("false_alarms_per_week", why))
        if deployment.alarms and not (settings.history or settings.trains_on):
            notes.append(_FORGETS)
        if at_nodes and not downlink:
            _check_own_models(source)
        if at_nodes or settings.detector == "linear" or (at_sink and source.has_evidence):
            exchange = Disseminating(exchange, source, deployment, downlink)
    return Equipped(exchange, reporting, notes)


def rehearse(exchange: Exchange, deployment: Deployment) -> None:
    """Train each plugin's learner on made-up rows, since only its model can tell whether it has a space."""
    if not isinstance(source := exchange.unwrapped, LearningExchange):
        return
    learners, schema = source.learner.assign(deployment.nodes, deployment.seed), source.schema
    x = schema.as_taken(source.domain.sample(_REHEARSED, np.random.default_rng(0)))
    for node in {type(each): node for node, each in enumerate(learners) if not is_ours(type(each))}.values():
        source.train(node, 1, Rows(x, np.arange(_REHEARSED) % len(schema.classes)), Work())


def _check_sink(strategy: Strategy, exchange: Exchange) -> None:
    if not exchange.has_sink_model:
        raise InputError(f"Under `{strategy.kind}` the sink has no model. Write `node`.", key="detect")
    if exchange.sends_on_change:
        raise InputError(
            "The sink needs every round's readings, so nodes cannot stay silent. Remove `min_change`, or "
            "write `detect: node`.",
            key="detect",
        )


def _check_own_models(exchange: LearningExchange) -> None:
    if not exchange.nodes_train:
        advice = "These nodes train no model of their own. Remove this, or write `detect: sink`."
        raise InputError(advice, key="downlink")
    if exchange.settings.detector == "linear" or exchange.settings.false_alarms_per_week:
        advice = "What the sink makes must come down to raise alarms. Remove this, or write `detect: sink`."
        raise InputError(advice, key="downlink")


def _check_detector(exchange: LearningExchange) -> None:
    settings = exchange.settings
    for key in changed(settings, SendsDown.model_fields):
        if not exchange.sends_down:
            raise InputError(
                f"Under `{settings.kind}` each node has its model already. Remove this.", key=key
            )
        if key != "downlink" and not exchange.has_evidence:
            raise InputError(
                "The sink must know where the readings lie for this. Use `cells`, `footprints`, `averages`, "
                "rows, or `merge` with a budget and the weights `competence`.",
                key=key,
            )
    if settings.threshold is not None and settings.false_alarms_per_week:
        raise InputError("This sets the alarm level. Remove it, or `threshold`.", key="false_alarms_per_week")
