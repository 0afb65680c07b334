"""All that a scenario needs from the disk, and the world that is built from it without one."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from wsnmerge.data.dataset import TableDataset
from wsnmerge.data.files import check_size
from wsnmerge.data.names import match, natural
from wsnmerge.data.source import Dataset, Sites
from wsnmerge.errors import InputError
from wsnmerge.kinds import Settings
from wsnmerge.network.channels import MeasuredLinks
from wsnmerge.network.failures import outages
from wsnmerge.network.layouts import MAX_NODES, Grid, Points
from wsnmerge.network.network import Network
from wsnmerge.network.settings import NetworkSettings
from wsnmerge.scenario.loading import located
from wsnmerge.scenario.network_files import FileChannel, FileLayout, LinkedLayout, Location
from wsnmerge.scenario.problems import Problems
from wsnmerge.scenario.settings import Scenario
from wsnmerge.seeds import random_stream
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Deployment

if TYPE_CHECKING:
    from wsnmerge.data.links import Links
    from wsnmerge.data.positions import Positions

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Inputs:
    dataset: Dataset | None
    positions: "Positions | None"
    links: "Links | None"
    hashes: dict[str, str]
    """The SHA-256 of each file read."""
    notes: list[str]


class _Faults:
    """Gathers the errors of steps that do not depend on each other, so that `check` can list them all."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.errors: dict[str, InputError] = {}

    def attempt(self, block: str, step: Callable[..., T], *arguments: Any) -> T | None:
        """An error that names neither a line nor a key from the root is about `block`."""
        try:
            return step(*arguments)
        except InputError as error:
            if error.key is None:
                error.key = None if error.line else block
            elif error.key.partition(".")[0] not in Scenario.model_fields or error.key.startswith("learner"):
                error.key = self._inside(block, error.key)
            placed = self.scenario.document.place(error)
            self.errors.setdefault(str(placed), placed)
            return None

    def _inside(self, block: str, key: str) -> str:
        name = block.removeprefix("strategies.")
        shared = name != block and not getattr(self.scenario.strategies[name], "learner", None)
        return key if shared and key.startswith("learner") else f"{block}.{key}"

    def refuse(self) -> None:
        if self.errors:
            raise Problems.of(list(self.errors.values()))


def read_inputs(scenario: Scenario) -> Inputs:
    """Read a scenario's files. A file that was read with the same settings, and is unchanged, is reused."""
    faults, hashes = _Faults(scenario), dict[str, str]()

    def read(part: Any) -> Any:
        files = [part.path] if isinstance(part, FileLayout | FileChannel) else part.files()
        own = {str(file): _hash(file) for file in files}
        hashes.update(own)
        return _read(_Request(part, (type(part), part.model_dump_json(), *own.values())))

    data, layout, channel = scenario.data, scenario.network.layout, scenario.network.channel
    dataset = faults.attempt("data", read, data) if data else None
    positions = faults.attempt("network.layout", read, layout) if isinstance(layout, FileLayout) else None
    links = faults.attempt("network.channel", read, channel) if isinstance(channel, FileChannel) else None
    faults.refuse()
    notes = [note for table in (positions, links) if table for note in table.notes]
    return Inputs(dataset, positions, links, hashes, notes)


def _hash(file: Path) -> str:
    try:
        status = file.stat()
        return _digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.", file) from None


@lru_cache(maxsize=4096)
def _digest(file: Path, size: int, *_times: int) -> str:
    check_size(file, size)
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class _Request:
    """Settings as the key of a cache, since those that hold a dict have no hash."""

    part: Settings
    key: tuple[Any, ...]

    def __hash__(self) -> int:
        return hash(self.key)


@lru_cache(maxsize=6)
def _read(request: _Request) -> Any:
    part: Any = request.part
    if isinstance(part, FileLayout):
        from wsnmerge.data.positions import read_positions

        return read_positions(part.path, part, part.node)
    if isinstance(part, FileChannel):
        from wsnmerge.data.links import read_links

        return read_links(part.path, part)
    return part.load()


def build_world(scenario: Scenario, inputs: Inputs, seed: int) -> World:
    """The world of one seed. A strategy that cannot work in it is refused here, before any simulation."""
    require_strategies(scenario)
    world = lay_out(scenario, inputs, seed)
    schema = world.feed.schema if world.feed else None
    try_strategies(scenario, Deployment(world.field.names, schema, world.learner, seed))
    return world


def require_strategies(scenario: Scenario) -> None:
    if not scenario.strategies:
        advice = (
            "There is nothing to compare. Add, for example, `strategies: {all: readings, merged: merge}`."
        )
        raise scenario.document.error(advice, ("strategies",))


def lay_out(scenario: Scenario, inputs: Inputs, seed: int) -> World:
    """The nodes in their places with their readings, whatever the strategies."""
    with located(scenario):
        network = _network(scenario, inputs)
        field = network.place(seed)
        named = isinstance(network.layout, Points)
        from_table = isinstance(inputs.dataset, TableDataset)
        places = network.layout.place(random_stream(seed, "layout"))[0] if from_table else ()
        sites = Sites(field.names, field.positions, scenario.rounds, scenario.period, named, places)
        feed = inputs.dataset.feed(sites, seed) if inputs.dataset else None
    until = scenario.until
    return World(seed, scenario.rounds, scenario.period, until, network, field, feed, scenario.learner)


def try_strategies(scenario: Scenario, deployment: Deployment) -> None:
    faults = _Faults(scenario)
    for name, strategy in scenario.strategies.items():
        faults.attempt(f"strategies.{name}", strategy.deploy, deployment)
    faults.refuse()


def survey(world: World) -> Network:
    """The network before its first round. It raises what a simulation would, such as an unreachable sink."""
    world.network.collecting(world.field, world.seed)
    next(outages(world.network.failures, world.field, world.seed))
    return Network(world.network, world.field, world.period, world.seed)


def _network(scenario: Scenario, inputs: Inputs) -> NetworkSettings:
    """The `network` block with what its files hold in their place."""
    written, positions, links = scenario.network, inputs.positions, inputs.links
    layout, channel, sink = written.layout, written.channel, written.sink
    if positions is not None:
        layout = _points(positions.names, positions.metres)
    if isinstance(sink, Location):
        if positions is None:
            advice = "Only a `file` layout has latitudes and longitudes. Write x and y, such as [50 m, 0 m]."
            raise InputError(advice, key="network.sink")
        x, y = positions.project(sink.latitude, sink.longitude)
        sink = (float(x), float(y))
    if links is not None:
        ends = sorted({*links.senders, *links.receivers}, key=lambda name: (natural(name), name))
        if isinstance(layout, LinkedLayout):
            grid = Grid.model_construct(count=len(ends), area=layout.area)
            layout = _points(ends, grid.place(random_stream(0, "layout"))[1])
        nodes = layout.place(random_stream(0, "layout"))[0]
        spelt = {end: nodes[at] if at >= 0 else end for end, at in zip(ends, match(ends, nodes), strict=True)}
        channel = MeasuredLinks.model_construct(
            senders=tuple(spelt[name] for name in links.senders),
            receivers=tuple(spelt[name] for name in links.receivers),
            ratios=tuple(map(float, links.ratios)),
        )
    return written.model_copy(update={"layout": layout, "channel": channel, "sink": sink})


def _points(names: Any, metres: Any) -> Points:
    if len(names) > MAX_NODES:
        advice = f"{len(names):,} nodes are above the limit of {MAX_NODES:,}. List fewer."
        raise InputError(advice, key="network.layout")
    return Points.model_construct(names=tuple(names), positions=tuple(map(tuple, metres.tolist())))
