"""The settings from which a report tells what was simulated. Its template has the words."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from boltons.iterutils import remap

from wsnmerge.scenario.settings.scenario import Scenario

_TOLD = {"kind", "label", "positive", "drift", "events", "lead"}
_TOLD |= {"when", "share", "budget", "period", "scheme", "history"}
_TOLD |= {"size", "nodes", "round", "rounds", "chance"}


def told_settings(scenario: Scenario, varied: Sequence[str]) -> dict[str, Any]:
    """Without the `varied` keys, whose written values a sweep does not use."""

    def told(part: Any) -> dict[str, Any]:
        dump = part.dump()
        about = " ".join((type(part).__doc__ or "").split("\n\n")[0].split()).replace("`", "")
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
