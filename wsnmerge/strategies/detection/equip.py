"""A strategy's exchange, with what its scenario asks for on top."""

from typing import NamedTuple, cast

from wsnmerge.errors import InputError
from wsnmerge.strategies.base import Deployment, Exchange, Strategy
from wsnmerge.strategies.detection.downlink import Disseminating
from wsnmerge.strategies.detection.reports import Reporting
from wsnmerge.strategies.detection.settings import Downlink, SendsDown
from wsnmerge.strategies.learning_base import LearningExchange
from wsnmerge.strategies.peers.base import PeerExchange
from wsnmerge.strategies.readings import ReadingsExchange


class Equipped(NamedTuple):
    exchange: Exchange
    reporting: Reporting | None
    """Present where the sink raises the alarms."""
    notes: list[str]


def equip(strategy: Strategy, deployment: Deployment) -> Equipped:
    exchange = source = strategy.deploy(deployment)
    written = getattr(strategy, "detect", None)
    detect = written if written in ("node", "sink") else None  # A plugin may have its own.
    at_sink = deployment.alarms and (
        detect == "sink" or (not detect and isinstance(source, ReadingsExchange))
    )
    unused = ["detect"] * bool(detect and not deployment.alarms)
    reporting = None
    if at_sink:
        _check_sink(strategy, source)
        reporting = Reporting(source, deployment)
        exchange = cast(Exchange, reporting)
    if isinstance(source, LearningExchange):
        settings = source.settings
        _check_detector(source)
        at_nodes = deployment.alarms and not at_sink and source.sends_down
        downlink = settings.downlink if at_nodes else None
        unused += ["downlink"] * (not at_nodes and settings.downlink not in (Downlink(), None))
        unused += ["false_alarms_per_week"] * bool(settings.false_alarms_per_week and not deployment.alarms)
        if at_nodes and not downlink:
            _check_own_models(source)
        if at_nodes or settings.detector == "linear" or (at_sink and settings.false_alarms_per_week):
            exchange = cast(Exchange, Disseminating(exchange, source, deployment, downlink))
    why = "the sink raises the alarms" if deployment.alarms else "the scenario has no `alarms`"
    return Equipped(exchange, reporting, [f"`{key}` has no effect, since {why}." for key in unused])


def _check_sink(strategy: Strategy, exchange: Exchange) -> None:
    if isinstance(exchange, PeerExchange) or not getattr(exchange, "has_sink_model", True):
        raise InputError(f"Under `{strategy.kind}` the sink has no model. Write `node`.", key="detect")
    if exchange.sends_on_change:
        raise InputError(
            "The sink needs every round's readings, so nodes cannot stay silent. Remove `min_change`, or "
            "write `detect: node`.",
            key="detect",
        )


def _check_own_models(exchange: LearningExchange) -> None:
    if isinstance(exchange, ReadingsExchange):
        advice = "These nodes train no model of their own. Remove this, or write `detect: sink`."
        raise InputError(advice, key="downlink")
    if exchange.settings.detector == "linear" or exchange.settings.false_alarms_per_week:
        advice = "What the sink makes must come down to raise alarms. Remove this, or write `detect: sink`."
        raise InputError(advice, key="downlink")


def _check_detector(exchange: LearningExchange) -> None:
    settings = exchange.settings
    written = [
        key for key, field in SendsDown.model_fields.items() if getattr(settings, key) != field.default
    ]
    for key in written:
        if not exchange.sends_down:
            raise InputError(
                f"Under `{settings.kind}` each node has its model already. Remove this.", key=key
            )
        if key != "downlink" and not exchange.has_evidence:
            raise InputError(
                "The sink must know where the readings lie for this. Use `footprints`, `averages`, rows, or "
                "`merge` with a budget and the weights `competence`.",
                key=key,
            )
    if settings.threshold is not None and settings.false_alarms_per_week:
        raise InputError("This sets the alarm level. Remove it, or `threshold`.", key="false_alarms_per_week")
