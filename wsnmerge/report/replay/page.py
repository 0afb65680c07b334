"""The replay's page: its data, with a thumbnail in place of each space, and the script that plays it."""

import json
from importlib.resources import files
from typing import Any

import jinja2
from matplotlib.colors import to_hex

from wsnmerge.report.replay.pictures import Thumbnails
from wsnmerge.results import Result
from wsnmerge.results.folder import adding
from wsnmerge.results.replay import REPLAY_PAGE, Replay
from wsnmerge.spaces.space import Space


def add_replay(result: Result) -> None:
    """Write the page into the result's folder, unless it is there. No style changes it, and it is slow."""
    if result.replay and result.folder and not (result.folder / REPLAY_PAGE).exists():
        with adding(result.folder) as stage:
            (stage / REPLAY_PAGE).write_bytes(_html(result, result.replay).encode())


def _html(result: Result, replay: Replay) -> str:
    labels = result.facts.get("labels", {})
    strategies = replay.data["strategies"]
    spaces = {name: [Space.from_dict(saved) for saved in own["spaces"]] for name, own in strategies.items()}
    data = dict(replay.data)
    # A list, since a browser reorders the keys of an object that look like numbers.
    data["strategies"] = [
        {**own, "name": labels.get(name, name), "spaces": [], "events": _events(result, name, replay.nodes)}
        for name, own in strategies.items()
    ]
    world, told = (
        next(iter(result.facts["worlds"].values())),
        result.facts.get("settings", {}).get("data", {}),
    )
    data |= {
        "start": world.get("start"),
        "warm_up_s": world.get("warm_up_s", 0),
        "event": told.get("positive"),
    }
    if first := next((name for name, own in spaces.items() if own), None):
        # Each strategy's first space is its sink's.
        thumbnails = Thumbnails(
            [own[0] for own in spaces.values() if own], result.facts["worlds"][first]["typical"]
        )
        data["view"] = _view(thumbnails)
        for shown, own in zip(data["strategies"], spaces.values(), strict=True):
            shown["spaces"] = [thumbnails.draw(space) for space in own]
    texts = {
        name: files("wsnmerge.report.replay").joinpath(f"replay.{name}").read_text(encoding="utf-8")
        for name in ("html.jinja", "css", "js")
    }
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.from_string(texts["html.jinja"])
    return page.render(
        name=result.name, notes=replay.data["notes"], data=data, css=texts["css"], js=texts["js"]
    )


def _events(result: Result, strategy: str, names: list[str]) -> Any:
    """The rows of events.csv at the nodes that are shown."""
    if (events := result.tables.get("events")) is None:
        return []
    own = events[(events["strategy"] == strategy) & events["node"].isin(names)]
    columns = own.filter(["event", "node", "start_s", "end_s", "arrived_s", "missed_because"])
    return json.loads(columns.to_json(orient="records", double_precision=6))


def _view(thumbnails: Thumbnails) -> dict[str, Any]:
    ranges = thumbnails.domain.ranges
    return {
        "axes": [[name, *ranges[name]] for name in thumbnails.shown],
        "held": list(thumbnails.held.items()),
        "classes": [
            [name, to_hex(tuple(colour))]
            for name, colour in zip(thumbnails.classes, thumbnails.colours, strict=False)
        ],
    }
