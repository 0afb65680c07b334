"""Choosing a LoRaWAN site's gateways among candidates, and a short trial of the choice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array

from wsnmerge.arrays import Bools, Floats
from wsnmerge.data.globe import to_degrees
from wsnmerge.data.site.positions import read_positions
from wsnmerge.errors import InputError
from wsnmerge.network.field.layouts import MAX_SINKS
from wsnmerge.network.mac.lorawan.adr import settled_energy
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.phy.channels import Disk, LogNormal
from wsnmerge.network.phy.radios import LoRa
from wsnmerge.notes import Note, no_effect
from wsnmerge.results.overview import readable
from wsnmerge.scenario.inputs import build_world, lay_out, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.scenario.settings.network_files import Location, in_metres
from wsnmerge.scenario.settings.scenario import Scenario
from wsnmerge.scenario.settings.studies import Candidates, Plan
from wsnmerge.scenario.yaml_text import one_line
from wsnmerge.simulation.run import Simulation
from wsnmerge.simulation.world import World
from wsnmerge.studies.evidence import hardware
from wsnmerge.studies.single import gathered
from wsnmerge.studies.workers import one_thread
from wsnmerge.tables.names import some
from wsnmerge.units import Unit, counted

MAX_CANDIDATES = 2_500
MAX_PLANNED_LINKS = 4_000_000
"""Nodes times candidates."""
TRIAL_ROUNDS, TRIAL_NODE_ROUNDS = 48, 10_000
_KEY = "plan.candidates"
_OUT_OF_TIME = 1


@dataclass(frozen=True, eq=False)
class Planned:
    """What `plan` has chosen."""

    scenario: Scenario
    """With its `network.sinks` filled in."""
    candidates: pd.DataFrame
    """Each one's name, place, and the `sink` that it became, if any."""
    nodes: pd.DataFrame
    """Each one's place, best gateway, and margins to the weakest gateway that its cover needs."""
    trial: pd.DataFrame
    """The summary of a short run without failures."""
    finding: str
    notes: list[str]
    centre: tuple[float, float] | None

    def overview(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The gateways and the trial, as text."""
        chosen = self.candidates.dropna()
        gateways = {
            "Gateway": list(chosen["sink"]),
            "Candidate": list(chosen["candidate"]),
            "Place": [one_line(place) for place in self.scenario.document.values["network"]["sinks"]],
            "Nodes": [str((self.nodes["parent"] == sink).sum()) for sink in chosen["sink"]],
        }
        shown = ["strategy", "cost", "first_death_days", "first_death_projected", "delivery_ratio"]
        trial = self.trial.filter(shown)
        return pd.DataFrame(gateways), readable(trial, (), trial)


@dataclass(frozen=True, eq=False)
class Cover:
    chosen: Bools
    at_least: int
    """No plan has fewer. It is the number chosen, unless time ran out."""
    lives_longest: bool
    """Whether it is proven that no plan of this size spares the hungriest node more."""


class Site:
    """The candidates and their links with the nodes. Where no plan can exist, it is refused."""

    def __init__(self, scenario: Scenario) -> None:
        self.plan = plan = _require_plan(scenario)
        bare = load(scenario, {"network.sink": None, "network.sinks": [["0 m", "0 m"]]})
        bare = bare.model_copy(update={"data": None, "alarms": None})
        world, self.notes = lay_out(bare, read_inputs(bare), scenario.seed), list[str]()
        self.names, self.written, self.places = _candidates(plan, world, self.notes)
        self.up, self.down, self.energy = _links(world, self.places)
        self.spare = np.minimum(self.up, self.down)
        self.unit = "m" if isinstance(world.network.channel, Disk) else "dB"
        self.needed = plan.margin if self.unit == "dB" else 0.0
        _require_cover(world, self.spare - self.needed, plan.cover, self.unit, self.notes)


def plan_site(scenario: Scenario) -> Planned:
    site = Site(scenario)
    plan, spare, unit, notes = site.plan, site.spare, site.unit, site.notes
    cover = fewest(spare >= site.needed, site.energy, plan.cover, plan.time_limit)
    if len(chosen := np.flatnonzero(cover.chosen)) > MAX_SINKS:
        advice = f"The plan takes {len(chosen)} gateways, above the limit of {MAX_SINKS}. Split the site."
        raise InputError(advice, key="plan")
    planned = load(scenario, {"network.sink": None, "network.sinks": [site.written[at] for at in chosen]})
    world = build_world(planned, inputs := read_inputs(planned), scenario.seed)
    candidates = _placed("candidate", site.names, site.places).assign(sink=None)
    candidates.loc[cover.chosen, "sink"] = list(world.field.sinks)
    ranked = np.argsort(-spare[:, chosen], axis=1, kind="stable")
    last = np.arange(len(spare)), chosen[ranked[:, plan.cover - 1]]
    nodes = _placed("node", world.field.names, world.field.positions)
    nodes["parent"] = np.array(list(world.field.sinks))[ranked[:, 0]]
    nodes[f"uplink_margin_{unit.lower()}"] = site.up[last]
    nodes[f"downlink_margin_{unit.lower()}"] = site.down[last]
    if unit == "m" and "margin" in plan.model_fields_set:
        notes.append(no_effect("plan.margin", "a `disk` channel has no signal strengths"))
    before = (scenario.network.sink or "sink", *scenario.network.sinks)
    if former := [name for name in world.field.names if name in before]:
        notes.append(Note("former-sinks", f"These were sinks, and are planned for as nodes: {some(former)}."))
    rounds = min(world.rounds, TRIAL_ROUNDS, max(TRIAL_NODE_ROUNDS // len(nodes), 2))
    # Each strategy must come to report.
    rounds = max(rounds, *(round((each.period or 0) / world.period) for each in planned.strategies.values()))
    network = world.network.model_copy(update={"failures": ()})
    world = replace(world, rounds=rounds, health=world.paced_health, network=network, skip=False)
    trial, told = _trial(planned, world)
    finding = _finding(cover, plan, len(nodes), f"{spare[last].min():,.1f} {unit}")
    finding += f" The trial played {counted(world.rounds, 'round')}, without failures."
    return Planned(planned, candidates, nodes, trial, finding, [*notes, *inputs.notes, *told], world.centre)


def _placed(what: str, names: Sequence[str], places: Floats) -> pd.DataFrame:
    return pd.DataFrame({what: list(names), "x_m": places[:, 0], "y_m": places[:, 1]})


def _require_plan(scenario: Scenario) -> Plan:
    network, channel = scenario.network, scenario.network.channel
    if scenario.plan is None:
        advice = "Say where gateways could stand. Add, for example, `plan: {candidates: {spacing: 500 m}}`."
        raise InputError(advice, key="plan")
    if not isinstance(network.mac, ClassA):
        advice = "`plan` is for `lorawan`, where no node relays. For others, vary network.sinks in a sweep."
        raise InputError(advice, key="network.mac")
    if not (isinstance(channel, LogNormal) or (isinstance(channel, Disk) and channel.range)):
        advice = "`plan` must know how far a frame carries. Write `log-normal`, or a `disk` with a `range`."
        raise InputError(advice, key="network.channel")
    if network.mobility:
        raise InputError("`plan` is for nodes that stand still. Leave this out.", key="network.mobility")
    return scenario.plan


def _candidates(plan: Plan, world: World, notes: list[str]) -> tuple[list[str], list[Any], Floats]:
    """The name of each distinct place, how a scenario writes it, and where that is read to lie."""
    given, centre = plan.candidates, world.centre
    if isinstance(given, Path):
        given = Candidates(path=given)
    if isinstance(given, tuple):
        _require_few(len(given), world)
        names, places = [str(number + 1) for number in range(len(given))], list(given)
    elif given.path:
        read = read_positions(given.path, given, given.node)
        _require_few(len(read.names), world)
        if centre and not read.centre:
            raise InputError("The nodes have latitudes and longitudes. Give the candidates theirs.", key=_KEY)
        notes += [note.about("Candidates") for note in map(Note.of, read.notes) if note.code != "centre"]
        names, places = list(read.names), _as_written(read.metres, read.centre)
    else:
        assert given.spacing
        low, high = world.field.positions.min(axis=0), world.field.positions.max(axis=0)
        counts = np.round(np.minimum(high - low, 1e9 * given.spacing) / given.spacing) + 1
        _require_few(int(counts.prod()), world)
        steps = np.indices(counts.astype(int).tolist()).reshape(2, -1).T - (counts - 1) / 2
        places = _as_written((low + high) / 2 + given.spacing * steps, centre)
        names = [str(number + 1) for number in range(len(places))]
    written, metres, length = list[Any](), list[Any](), Unit("m", "45 m")
    for place in places:
        written.append(place.dump() if isinstance(place, Location) else list(map(length.write, place)))
        metres.append(in_metres(place, centre, _KEY))
    first = np.sort(np.unique(metres, axis=0, return_index=True)[1])
    return [names[each] for each in first], [written[each] for each in first], np.array(metres)[first]


def _as_written(metres: Floats, centre: tuple[float, float] | None) -> list[Any]:
    if centre is None:
        return [tuple(place) for place in metres.round(3).tolist()]
    return [Location(latitude=north, longitude=east) for north, east in to_degrees(metres, centre).tolist()]


def _require_few(count: int, world: World) -> None:
    nodes = len(world.field.names)
    if count > (most := min(MAX_CANDIDATES, MAX_PLANNED_LINKS // nodes)):
        advice = f"above the limit of {most:,} for {counted(nodes, 'node')}. Give fewer, or a wider spacing."
        raise InputError(f"{count:,} candidates are {advice}", key=_KEY)


def _links(world: World, places: Floats) -> tuple[Floats, Floats, Floats]:
    """What each link has to spare up and down, in dB or on a disk in metres, and what it costs its node."""
    network, channel, nodes = world.network, world.network.channel, world.field.positions
    if isinstance(channel, Disk):
        assert channel.range
        distances = np.linalg.norm(nodes[:, None] - places, axis=2)
        spare = (channel.range - distances).round(6)
        # All links cost the same here, so short ones are preferred, by tenths of the range.
        return spare, spare, np.ceil(10 * distances / channel.range)
    assert isinstance(network.mac, ClassA) and isinstance(network.radio, LoRa)
    field = replace(world.field, sinks={str(n): (x, y) for n, (x, y) in enumerate(places)}, sink_key=_KEY)
    margins = []
    # Bad luck in the seed's shadowing counts, so that the planned scenario keeps its margin. Good luck does
    # not, since the real site will not share it.
    for each in (channel, channel.model_copy(update={"shadowing": 0.0, "asymmetry": 0.0})):
        links = each.connect(field, network.mac.farthest_reaching(network.radio), world.seed)
        links.reach = math.inf  # To tell by how much a link fails.
        margins.append(network.mac.margins(links, network.radio))
    up, down = np.min(margins, axis=0)
    return up, down, settled_energy(network.mac, network.radio, up)


def _require_cover(world: World, spare: Floats, cover: int, unit: str, notes: list[str]) -> None:
    if cover > spare.shape[1]:
        advice = f"There {'is' if spare.shape[1] == 1 else 'are'} only {counted(spare.shape[1], 'candidate')}"
        raise InputError(f"{advice}. Add some, or write a lower cover.", key="plan.cover")
    misses = -np.sort(spare, axis=1)[:, -cover]
    if short := [node for node in np.argsort(-misses, kind="stable") if misses[node] > 0]:
        names, gaps = world.field.names, np.ceil(10 * misses) / 10
        listed = some([f"{names[node]} by {gaps[node]:g} {unit}" for node in short], 20)
        lower = " or ".join(["plan.margin"] * (unit == "dB") + ["plan.cover"] * (cover > 1))
        raise InputError(
            f"No plan exists: {len(short)} of {len(names):,} nodes cannot reach {counted(cover, 'gateway')}. "
            f"The nearest candidate that each lacks misses {listed}. Add candidates there"
            f"{lower and f', or lower {lower}'}. {' '.join(notes)}".strip(),
            key="plan",
        )


def _trial(scenario: Scenario, world: World) -> tuple[pd.DataFrame, list[str]]:
    """Cover is not capacity, so the first rounds are played. Only the network's notes are passed on."""
    rows, notes = [], {}
    with one_thread():
        for name, strategy in scenario.strategies.items():
            simulation = Simulation(world, strategy)
            rows.append({"strategy": name, **simulation.run().summary})
            notes[name] = [*world.notes, *simulation.card.warnings()]
    # A trial writes no nodes.csv, to which this advice points.
    told = [note.fact if note.code == "single-sink" else note for note in map(Note.of, gathered(notes))]
    return pd.DataFrame(rows).assign(**hardware(scenario, world)), told


def _finding(cover: Cover, plan: Plan, nodes: int, least: str) -> str:
    count = int(cover.chosen.sum())
    text = (
        f"With {count} of {counted(len(cover.chosen), 'candidate')}, each of {counted(nodes, 'node')} "
        f"reaches {counted(plan.cover, 'gateway')} both ways, with at least {least} to spare."
    )
    if cover.at_least < count:
        bound = f"no plan has fewer than {cover.at_least}, so {count - cover.at_least} at most could be saved"
        return f"{text} plan.time_limit ended the search: {bound}."
    if not cover.lives_longest:
        return f"{text} No plan has fewer. plan.time_limit ended the search for one with longer lives."
    return f"{text} No plan has fewer."


def fewest(reaches: Bools, energy: Floats, cover: int, seconds: float) -> Cover:
    """Each node must reach `cover` of the chosen, and spends the least `energy` that any of them allows it.

    The arrays have a row for each node and a column for each candidate. Of equally small plans, one wins in
    which the hungriest node spends least.
    """
    end, covered = monotonic() + seconds, _each(reaches, cover)
    found = _solve([covered], 0.8 * seconds)
    at_least = math.ceil(max(found.mip_dual_bound or 0, cover) - 1e-6)
    # A search that is cut short may have no plan yet, or a poor one.
    better = _greedy(reaches, cover)
    if found.x is not None and round(found.fun) <= better.sum():
        better = found.x > 0.5
    while True:
        chosen = _exchanged(better, reaches, energy, cover)
        thriftier = energy < energy[:, chosen].min(axis=1).max()
        no_larger = LinearConstraint(np.ones(len(chosen)), ub=chosen.sum())
        found = _solve([covered, no_larger, _each(thriftier, 1)], end - monotonic())
        if found.x is None:
            return Cover(chosen, at_least, found.status != _OUT_OF_TIME)
        better = found.x > 0.5


def _greedy(reaches: Bools, cover: int) -> Bools:
    chosen = np.zeros(reaches.shape[1], bool)
    while (needy := reaches[:, chosen].sum(axis=1) < cover).any():
        chosen[(reaches[needy] & ~chosen).sum(axis=0).argmax()] = True
    return chosen


def _each(reaches: Bools, times: int) -> Any:
    return LinearConstraint(csr_array(np.unique(reaches, axis=0), dtype=float), lb=times)


def _solve(constraints: list[Any], seconds: float) -> Any:
    ones, options = np.ones(constraints[0].A.shape[1]), {"time_limit": max(seconds, 0), "mip_rel_gap": 0}
    return milp(ones, constraints=constraints, integrality=ones, bounds=(0, 1), options=options)


def _exchanged(chosen: Bools, reaches: Bools, energy: Floats, cover: int) -> Bools:
    """Move one gateway at a time, while that spares the hungriest node, or else all nodes together."""
    while True:
        before = chosen.copy()
        for gateway in np.flatnonzero(before):
            chosen[gateway] = False
            needy = reaches[:, chosen].sum(axis=1) < cover
            places = np.flatnonzero(reaches[needy].all(axis=0) & ~chosen)
            others = energy[:, chosen].min(axis=1, initial=np.inf, keepdims=True)
            spent = np.minimum(energy[:, places], others)
            best = np.lexsort((places != gateway, spent.sum(axis=0).round(9), spent.max(axis=0)))[0]
            chosen[places[best]] = True
        if (chosen == before).all():
            return chosen
