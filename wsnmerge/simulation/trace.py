"""The events of a run as the lines of trace.jsonl."""

from collections.abc import Callable
from typing import Any

from wsnmerge.network import events
from wsnmerge.network.messages import COLLECT, Message
from wsnmerge.network.network import Network
from wsnmerge.network.topology import NO_PARENT
from wsnmerge.simulation.events import AlarmRaised


def trace(network: Network, write: Callable[[dict[str, Any]], object]) -> None:
    """From now on, `write` is given each event."""
    names, on = network.traffic.names, network.events.on

    def log(event: str, node: int, **details: Any) -> None:
        when = {"time_s": network.env.now, "round": network.clock.round}
        write({**when, "event": event, "node": names[node], **details})

    def log_message(event: str, node: int, message: Message, **details: Any) -> None:
        if message.port != COLLECT:
            details["port"] = network.traffic.ports[message.port]
        log(event, node, **details)

    def origin(message: Message) -> str:
        return names[message.origin]

    on(
        events.Composed,
        lambda e: log_message("compose", e.message.origin, e.message, bytes=len(e.message.payload)),
    )
    on(events.Delivered, lambda e: log_message("deliver", e.node, e.message, origin=origin(e.message)))
    on(events.Lost, lambda e: log_message("lose", e.node, e.message, origin=origin(e.message), cause=e.cause))
    on(events.FrameSent, lambda e: log("send", e.node, peer=names[e.peer], bytes=e.size, **e.details or {}))
    on(events.FrameReceived, lambda e: log("receive", e.node, peer=names[e.peer], bytes=e.size))
    on(
        events.Rerouted,
        lambda e: log("route", e.node, parent=None if e.parent == NO_PARENT else names[e.parent]),
    )
    on(events.Stopped, lambda e: log(e.cause, e.node, time_s=float(e.time)))
    on(events.Restarted, lambda e: log("recover", e.node))
    on(AlarmRaised, lambda e: log("alarm", e.node))
