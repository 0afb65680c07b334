"""The replay's page: its data, with a thumbnail in place of each space, and the script that plays it."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from matplotlib.colors import to_hex
from PIL import Image

from wsnmerge.arrays import Floats, Ints
from wsnmerge.report.parts.models import swaying
from wsnmerge.results import Result
from wsnmerge.results.folder import adding
from wsnmerge.results.replay import REPLAY_PAGE, Replay
from wsnmerge.spaces.geometry.footprints import Footprints
from wsnmerge.spaces.mixture.mixture import Mixture, elements_in, flat_spaces_in
from wsnmerge.spaces.output.plot import class_colours, shades
from wsnmerge.spaces.space import DecisionSpace, Space
from wsnmerge.spaces.weights.competence import Competence

_PIXELS = 56
_LEVELS = 5
"""Of paleness. Few colours keep a picture small."""
_MOST_RINGS = 16
_REACH, _FAINT = 2.5, 0.2
"""Beyond so many standard deviations from every footprint, colours keep only this share of their strength."""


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
    world = next(iter(result.facts["worlds"].values()))
    event = result.facts.get("settings", {}).get("data", {}).get("positive")
    data |= {"start": world.get("start"), "warm_up_s": world.get("warm_up_s", 0), "event": event}
    if of_sinks := {name: own[0] for name, own in spaces.items() if own}:  # Each one's first is its sink's.
        typical = result.facts["worlds"][next(iter(of_sinks))]["typical"]
        thumbnails = _Thumbnails(list(of_sinks.values()), typical)
        data["view"] = thumbnails.view
        for shown, own in zip(data["strategies"], spaces.values(), strict=True):
            shown["spaces"] = [thumbnails.draw(space) for space in own]
    page, css, js = (
        files("wsnmerge.report.replay").joinpath(f"replay.{ending}").read_text(encoding="utf-8")
        for ending in ("html.jinja", "css", "js")
    )
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.from_string(page)
    return template.render(name=result.name, notes=replay.data["notes"], data=data, css=css, js=js)


def _events(result: Result, strategy: str, names: list[str]) -> Any:
    """The rows of events.csv at the nodes that are shown."""
    if (events := result.tables.get("events")) is None:
        return []
    own = events[(events["strategy"] == strategy) & events["node"].isin(names)]
    columns = own.filter(["event", "node", "start_s", "end_s", "arrived_s", "missed_because"])
    return json.loads(columns.to_json(orient="records", double_precision=6))


class _Thumbnails:
    """Pictures of spaces, all over the two attributes that sway the sinks' models most."""

    def __init__(self, models: Sequence[Space], typical: Mapping[str, float]) -> None:
        self.domain, self.classes = domain, classes = models[0].domain, models[0].classes
        shown = swaying(models, typical)
        self.columns, self.colours = [domain.column(name) for name in shown], class_colours(len(classes))
        centres = (np.arange(_PIXELS) + 0.5) / _PIXELS
        across, up = np.meshgrid(centres, centres[::-1])
        self.plane = np.array([across.ravel(), up.ravel()])[: len(shown)]
        self.slice = np.tile([typical[name] for name in domain.attributes], (_PIXELS**2, 1))
        self.slice[:, self.columns] = domain.low[self.columns] + domain.span[self.columns] * self.plane.T
        self.view = {
            "axes": [[name, *domain.ranges[name]] for name in shown],
            "held": [[name, typical[name]] for name in domain.attributes if name not in shown],
            "classes": list(zip(classes, map(to_hex, self.colours), strict=False)),
        }

    def draw(self, space: Space) -> dict[str, Any]:
        """Footprints are seen over all values of the other attributes; other spaces in a slice."""
        picture: dict[str, Any] = {"elements": elements_in(space)}
        colours = self.colours[[self.classes.index(name) for name in space.classes]]
        if isinstance(space, Mixture) and isinstance(space.weights, Competence):
            count, mean, covariance, leads = self._footprints(flat_spaces_in(space))
            is_shown = np.isin(range(len(self.domain)), self.columns)
            values = space.values_at(np.where(is_shown, self.slice, np.nan))
            near = np.zeros(_PIXELS**2, dtype=bool)
            for centre, whitening in zip(mean, np.linalg.inv(np.linalg.cholesky(covariance)), strict=True):
                near |= np.square(whitening @ (self.plane - centre[:, None])).sum(axis=0) < _REACH**2
            rgb = shades(values, colours, _LEVELS)
            rgb[~near] = 1 - _FAINT * (1 - colours[values[~near].argmax(axis=1)])
            largest = np.argsort(-count, kind="stable")[:_MOST_RINGS]
            is_plane = len(self.columns) == 2
            picture["rings"] = _rings(mean[largest], covariance[largest], leads[largest]) if is_plane else []
        else:
            values = space.values_at(self.slice)
            rgb = np.where(np.isnan(values[:, :1]), 1, shades(values, colours, _LEVELS))
        image = Image.fromarray((255 * rgb).astype(np.uint8).reshape(_PIXELS, _PIXELS, 3))
        image.quantize(min(1 + (_LEVELS + 2) * len(self.classes), 256)).save(png := io.BytesIO(), "PNG")
        return {**picture, "png": base64.b64encode(png.getvalue()).decode()}

    def _footprints(self, flats: Sequence[DecisionSpace]) -> tuple[Floats, Floats, Floats, Ints]:
        """Their counts, their means and covariances in the picture's plane, and their leads."""
        prints = Footprints.join([flat.footprints for flat in flats if flat.footprints])
        mean, covariance = prints.tamed(self.domain)
        leads = [
            self.classes.index(flat.classes[lead]) for flat in flats for lead in flat.values.argmax(axis=1)
        ]
        seen = covariance[:, self.columns][:, :, self.columns] + np.eye(len(self.columns)) / _PIXELS**2 / 4
        return prints.count, mean[:, self.columns], seen, np.array(leads)


def _rings(mean: Floats, covariance: Floats, leads: Ints) -> Any:
    """At one standard deviation: x, y and both radii in hundredths of the picture, the turn, and the lead."""
    variances, directions = np.linalg.eigh(covariance)
    turn = -np.degrees(np.arctan2(directions[:, 1, 0], directions[:, 0, 0])) % 180
    columns = [100 * mean[:, 0], 100 - 100 * mean[:, 1], 100 * np.sqrt(variances), turn, leads]
    return np.rint(np.column_stack(columns)).astype(int).tolist()
