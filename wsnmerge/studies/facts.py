"""What a result keeps of its scenario and world, so that a report can tell what was simulated."""

from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import pint
from boltons.iterutils import remap

from wsnmerge.data.globe import to_degrees
from wsnmerge.kinds import Kind, changed, summary
from wsnmerge.network.energy.power import TWO_AA, Battery
from wsnmerge.network.energy.sunlight import Harvest, Solar, YearOfLight
from wsnmerge.network.parts import Part
from wsnmerge.network.phy.channels import MeasuredLinks
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.simulation.world import World
from wsnmerge.units import number

_TOLD = {"kind", "label", "positive", "drift", "events", "lead"}
_TOLD |= {"when", "share", "budget", "period", "scheme", "history"}
_TOLD |= {"size", "nodes", "round", "rounds", "chance"}
Row = tuple[str, str, str]
"""What it is, its figures, and their source."""
_PREFIXED = ("W", "J", "A", "s", "Hz", "bit/s", "J/bit")
_SHARES = (
    "self_discharge",
    "duty_cycle",
    "min_delivery",
    "derating",
    "shade",
    "spread",
    "restart",
    "efficiency",
)


def world_facts(world: World) -> dict[str, Any]:
    """What figures need to know of a world."""
    facts: dict[str, Any] = {
        "period_s": world.period,
        "sinks": {name: list(place) for name, place in world.field.sinks.items()},
        "assumptions": list(map(list, _assumptions(world))),
    }
    if world.centre:
        degrees = to_degrees(np.array(list(world.field.sinks.values())), world.centre).tolist()
        facts["centre"] = list(world.centre)
        facts["sink_degrees"] = dict(zip(world.field.sinks, degrees, strict=True))
    if world.alarms:
        facts["warm_up_s"] = world.alarms.warm_up
    if world.feed is not None:
        if world.feed.split == "time" and (origin := world.feed.recording.events.origin):
            facts["start"] = str(pd.Timestamp(round(origin), unit="s"))
        schema = world.feed.schema
        reading = schema.numeric(np.array([[attribute.typical for attribute in schema.attributes]]))
        facts["typical"] = dict(zip(schema.ranges, reading[0].tolist(), strict=True))
    return facts


def told_settings(scenario: Scenario, varied: Sequence[str]) -> dict[str, Any]:
    """Without the `varied` keys, whose written values a sweep does not use."""

    def told(part: Any) -> dict[str, Any]:
        dump, about = part.dump(), summary(type(part)).replace("`", "")
        file = {"file": PurePath(path).name} if isinstance(path := dump.get("path"), str) else {}
        return {key: dump[key] for key in dump if key in _TOLD} | file | {"about": about}

    def is_fixed(path: tuple[Any, ...], key: Any, _: Any) -> bool:
        parts = [*map(str, path), str(key)]
        spellings = {".".join(parts), ".".join([parts[0], "*", *parts[2:]])}
        if len(parts) > 3:  # A list of one may be written, and varied, without its number.
            spellings.add(".".join([*parts[:2], *parts[3:]]))
        return not any(name.removesuffix(".kind") in spellings for name in varied)

    blocks = {"data": scenario.data, "alarms": scenario.alarms}
    settings = {name: told(part) for name, part in blocks.items() if part}
    settings["strategies"] = {name: told(own) for name, own in scenario.strategies.items()}
    settings["network"] = {"failures": list(map(told, scenario.network.failures))}
    if scenario.data:
        settings["data"]["faults"] = list(map(told, scenario.data.faults))
    return dict(remap(settings, is_fixed))


def _assumptions(world: World) -> list[Row]:
    """The figures that a world's energy and links rest on, each with its source."""
    network = world.network
    # Unless the scenario sets them, the region's limits hold in place of the radio's.
    regional = {"duty_cycle", "duty_window"} - {*changed(network.radio)}
    rows = [_part(network.radio, regional if network.mac.kind == "lorawan" else ())]
    if mote := network.mote:
        rows += [_part(mote), *map(_part, mote.sensors)]
        if not (mote.sensors or (mote.sense and world.feed)):
            rows.append(("Sensors", "none", "The scenario names none, so readings are free."))
    else:
        rows.append(("Mote", "none", "Sleeping, sensing and computing are free, so lives are far too long."))
    if network.battery.cell:
        rows.append(_part(network.battery.cell))
    rows.append(_battery(network.battery))
    if network.harvest:
        rows.append(_harvest(network.harvest))
    if isinstance(network.channel, MeasuredLinks):
        ratios = f"{len(network.channel.ratios):,} delivery ratios"
        rows.append(("Channel: links", ratios, "Given by the scenario."))
    else:
        model = "A model, with the scenario's figures or the defaults."
        rows.append(_kind(network.channel, f"{model} Only a survey of the site can confirm it."))
    protocol = "A model of the protocol, which runs no firmware."
    return [*rows, _kind(network.mac, protocol, "MAC"), _kind(network.routing, protocol)]


def _part(part: Part, unused: Collection[str] = ()) -> Row:
    figures = part.dump()
    name, written = figures.pop("name", part.kind), [key for key in changed(part) if key != "sensors"]
    figures = {key: value for key, value in figures.items() if key not in ("source", "sensors", *unused)}
    if figures.get("send", "") is None:
        figures["send"] = f"{part.send_energy(1, 0.0) / part.airtime(1)} W"  # type: ignore[attr-defined]
    own = f" The scenario sets {', '.join(written)}." if written and part.kind != "custom" else ""
    return f"{part.family.capitalize()}: {name}", _listed(figures), part.cited() + own


def _kind(kind: Kind, source: str, title: str = "") -> Row:
    return f"{title or kind.family.capitalize()}: {kind.kind}", _listed(kind.dump()), source


def _battery(battery: Battery) -> Row:
    named = {"count", "capacity", *changed(battery)} - {"cell"}
    shown = {"count": battery.count} | {key: value for key, value in battery.dump().items() if key in named}
    if battery.nodes:
        shown["nodes"] = f"{len(battery.nodes):,} with a capacity of their own"
    source = "Castalia's figure for two AA cells." if battery.capacity == TWO_AA else "The scenario."
    if not battery.yearly_loss():
        source += " No self-discharge is counted."
    return "Battery", _listed(shown), f"{source} No temperature or ageing is simulated."


def _harvest(harvest: Harvest) -> Row:
    if isinstance(harvest, YearOfLight):
        return "Harvest: weather", _listed(harvest.written), harvest.source
    sine = "Half a sine wave, every day alike. A real year may give a third, and its winter far less."
    return _kind(harvest, sine if isinstance(harvest, Solar) else "Not stated.")


def _listed(figures: dict[str, Any]) -> str:
    shown = ((key, value) for key, value in figures.items() if key != "kind" and value is not None)
    return ", ".join(f"{key.replace('_', ' ')} {_plain(value, key)}" for key, value in shown)


def _plain(value: Any, key: str) -> str:
    """A setting as people read it: 3.21e-06 W is 3.21 µW."""
    if isinstance(value, dict):
        return f"({_listed(value)})"
    if isinstance(value, float) and key in _SHARES:
        return f"{100 * value:g}%" + (" a year" if key == "self_discharge" else "")
    if isinstance(value, bool):
        return "yes" if value else "no"
    amount, _, unit = str(value).partition(" ")
    if unit not in _PREFIXED or (unit == "s" and float(amount) >= 1):
        return f"{value:g}" if isinstance(value, float) else str(value)
    compact = pint.Quantity(float(amount), unit).to_compact()
    return f"{number(compact.magnitude, 4)} {compact.units:~C}"
