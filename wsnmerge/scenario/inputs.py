"""All that a scenario needs from the disk, and the world that is built from it without one."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeVar

from boltons.cacheutils import LRU

from wsnmerge.data.perceived import Perceived
from wsnmerge.data.recording import Sites
from wsnmerge.data.site.links import Measured
from wsnmerge.data.site.positions import Positions, TimedPlaces
from wsnmerge.data.source import Data, Dataset, Feed
from wsnmerge.data.table.feed import TableDataset
from wsnmerge.errors import InputError
from wsnmerge.network.energy.sunlight import YearOfLight
from wsnmerge.network.environment import Clock
from wsnmerge.network.field.failures import outages
from wsnmerge.network.field.layouts import Placement, Points
from wsnmerge.network.field.mobility import Itinerary, Tracks
from wsnmerge.network.network import Network
from wsnmerge.network.settings import NetworkSettings
from wsnmerge.notes import Note, no_effect
from wsnmerge.scenario.load import located
from wsnmerge.scenario.messages import Problems
from wsnmerge.scenario.settings.network_files import FileChannel, FileLayout, FileMobility
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.weather import Weather
from wsnmerge.seeds import random_stream
from wsnmerge.simulation.apps.gossip import require_reachable
from wsnmerge.simulation.senses import cadence_of
from wsnmerge.simulation.world import World
from wsnmerge.strategies.base import Deployment, PeerExchange
from wsnmerge.strategies.detection.equip import equip, rehearse
from wsnmerge.tables.files import check_size

T = TypeVar("T")

_READ: dict[Any, tuple[Any, dict[str, str]]] = LRU(max_size=6)
_STAMP = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")


@dataclass(frozen=True, eq=False)
class Inputs:
    dataset: Dataset | None
    positions: Positions | None
    links: Measured | None
    hashes: dict[str, str]
    """The SHA-256 of each file read."""
    notes: list[str]
    light: YearOfLight | None = None
    tracks: TimedPlaces | None = None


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

    def read(block: str, part: Any, from_file: type) -> Any:
        if not isinstance(part, from_file):
            return None
        content, own = faults.attempt(block, _read, part) or (None, {})
        hashes.update(own)
        return content

    network = scenario.network
    dataset = read("data", scenario.data, Data)
    positions = read("network.layout", network.layout, FileLayout)
    links = read("network.channel", network.channel, FileChannel)
    light = read("network.harvest", network.harvest, Weather)
    tracks = read("network.mobility", network.mobility, FileMobility)
    faults.refuse()
    if positions and isinstance(dataset, TableDataset) and dataset.examples.nodes:
        positions = positions.named_like(dataset.examples.nodes)
    notes = [note for table in (positions, links, tracks) if table for note in table.notes]
    if scenario.plan and not (network.sink or network.sinks):
        notes.append(no_effect("plan", "only `wsnmerge plan` places gateways. This has the default sink"))
    return Inputs(dataset, positions, links, hashes, notes, light, tracks)


def _read(part: Any) -> tuple[Any, dict[str, str]]:
    """What a part's files hold, and the hash of each."""
    files = [part.path] if isinstance(part, FileLayout | FileChannel | FileMobility) else part.files()
    try:
        stats = [file.stat() for file in files]
        key = type(part), part.model_dump_json(exclude={"faults"}), *files, *map(_STAMP, stats)
        if key not in _READ:
            hashes = {}
            for file, status in zip(files, stats, strict=True):
                check_size(file, status.st_size)
                with file.open("rb") as stream:
                    hashes[str(file)] = hashlib.file_digest(stream, "sha256").hexdigest()
            _READ[key] = part.load(), hashes
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.", error.filename) from None
    return _READ[key]


def build_world(scenario: Scenario, inputs: Inputs, seed: int) -> World:
    """The world of one seed. A strategy that cannot work in it is refused here, before any simulation."""
    require_strategies(scenario)
    world = lay_out(scenario, inputs, seed)
    try_strategies(scenario, world.deployment, world)
    return world


def require_strategies(scenario: Scenario) -> None:
    if not scenario.strategies:
        advice = "Add, for example, `strategies: {all: readings, merged: merge}`."
        raise scenario.document.error(f"There is nothing to compare. {advice}", ("strategies",))


def lay_out(scenario: Scenario, inputs: Inputs, seed: int) -> World:
    """The nodes in their places with their readings, whatever the strategies."""
    with located(scenario):
        centre = inputs.positions.centre if inputs.positions else None
        network = scenario.network.resolved(inputs.positions, inputs.links, inputs.tracks, inputs.light)
        field = network.place(seed)
        named = isinstance(network.layout, Points)
        from_table = isinstance(inputs.dataset, TableDataset)
        places = network.layout.place(random_stream(seed, "layout"))[0] if from_table else ()
        moved = _itinerary(network, field, inputs, seed, scenario.period)
        sites = Sites(field.names, field.positions, scenario.rounds, scenario.period, named, places, moved)
        feed = _feed(scenario, inputs.dataset, sites, seed) if inputs.dataset else None
        if feed and (light := network.harvest) and (began := feed.began):
            network = network.model_copy(update={"harvest": light.starting(began, centre and centre[1])})
        alike = ("rounds", "period", "until", "learner", "timing", "alarms", "applications", "health")
        if scenario.alarms:
            scenario.alarms.require_inputs(feed, scenario.rounds * scenario.period)
        return World(
            seed=seed,
            network=network,
            field=field,
            feed=feed,
            skip=scenario.skip == "auto",
            centre=centre,
            **{name: getattr(scenario, name) for name in alike},
        )


def _itinerary(
    network: NetworkSettings, field: Placement, inputs: Inputs, seed: int, period: float
) -> Itinerary | None:
    """Where nodes take their readings, if they move."""
    if not (mobility := network.mobility) or inputs.dataset is None:
        return None
    if isinstance(mobility, Tracks) and not {*mobility.nodes} & {*field.names}:  # Only sinks do.
        return None
    logged = isinstance(inputs.dataset, TableDataset) and inputs.dataset.examples.nodes is not None
    if logged and not inputs.tracks:
        raise InputError(
            "The log cannot say what its nodes would have read in other places. Move only the sinks, or use "
            "a generator. If the log was taken on the move, give its tracks as `{kind: file, path: ...}`.",
            key="network.mobility",
        )
    return Itinerary(mobility, field, seed, period)


def _feed(scenario: Scenario, dataset: Dataset, sites: Sites, seed: int) -> Feed:
    """The readings, as the nodes come to know them."""
    data, alarms, mote = scenario.data, scenario.alarms, scenario.network.mote
    assert data is not None
    if alarms and isinstance(dataset, TableDataset):
        dataset = dataset.watched(alarms.lead, alarms.warm_up)
    elif alarms and alarms.lead:
        raise InputError("A generator's events come without signs. Use a log, or no lead.", key="alarms.lead")
    feed = dataset.feed(sites, seed)
    timed = bool(alarms) or any(each.derived for each in feed.schema.attributes)
    if timed or data.sensed_by or data.faults or data.labels:
        feed = Perceived(feed, data, sites, seed, timed)
    if data.sensed_by and mote and mote.sensors:
        fact = "Every node pays for all of `network.mote.sensors`."
        feed.notes.append(Note("sensors-on-all", fact, "`data.sensed_by` divides only the mote's `sense`."))
    return feed


def try_strategies(
    scenario: Scenario, deployment: Deployment, world: World | None, train: bool = False
) -> list[str]:
    """Gives the notes on their settings. With `train`, plugins' learners are tried too."""
    faults, notes = _Faults(scenario), list[str]()
    for name, strategy in scenario.strategies.items():
        if not (equipped := faults.attempt(block := f"strategies.{name}", equip, strategy, deployment)):
            continue
        exchange = equipped.exchange
        notes += [Note.of(note).about(name) for note in (*equipped.notes, *exchange.notes)]
        faults.attempt(block, cadence_of, strategy.period, exchange, scenario.period, scenario.rounds)
        if train:
            faults.attempt(block, rehearse, exchange, deployment)
        if world and isinstance(exchange, PeerExchange):
            faults.attempt("network", lambda: require_reachable(survey(world, routes=False).mac))
    faults.refuse()
    return notes


def survey(world: World, routes: bool = True) -> Network:
    """The network before its first round. It raises what a simulation would, such as an unreachable sink."""
    world.network.collecting(world.field, world.seed)
    next(outages(world.network.failures, world.field, world.seed))
    return Network(world.network, world.field, Clock(world.period), world.seed, routes=routes)
