"""C for a device: what `wsnmerge export` does."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from scipy.special import expit

from wsnmerge import results
from wsnmerge.errors import InputError, listed, suggest
from wsnmerge.files import require_new, write_whole
from wsnmerge.firmware import models
from wsnmerge.firmware.form import Columns
from wsnmerge.firmware.handover import MOST_NODES, Handover, Pace, with_gaps
from wsnmerge.firmware.header import AGREEMENT, Checks, Header, Watch, decided, identifier
from wsnmerge.firmware.library import EXAMPLE, MOST_READINGS, Config, Library, library_of, usual_elements
from wsnmerge.firmware.regions import Rule
from wsnmerge.results.folder import MANIFEST, read_manifest
from wsnmerge.spaces.io.files import load_space
from wsnmerge.spaces.space import Space
from wsnmerge.units import parse_quantity

Source = str | PathLike[str] | results.Result | Space


@dataclass(frozen=True)
class Exported:
    """What an export wrote and found. Printing it gives the command's report."""

    files: list[Path]
    text: str
    flash_bytes: int
    """Of the variant in floats, or of the library."""
    ram_bytes: int
    agreement: float | None = None
    """The share of the rows checked that get the same answer from C as from the model."""
    whole_flash_bytes: int | None = None
    whole_agreement: float | None = None
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return self.text


@dataclass
class _Chosen:
    title: str
    model: models.Model
    columns: Columns
    notes: list[str]
    shrinking: str | None
    """How to simulate a smaller one; None if it was not simulated."""
    checks: Checks | None = None
    level: float | None = None
    factors: Sequence[float] | None = None
    log_odds: float = 0.0
    pace: Pace | None = None
    is_old: bool = False
    """Whether the run saved only the sink's whole model, whatever went down to the nodes."""


def export(
    source: Source | None,
    out: str | PathLike[str],
    *,
    strategy: str | None = None,
    node: str | None = None,
    budget: int | str | None = None,
    library: bool = False,
    force: bool = False,
) -> Exported:
    """Write a model as the C header `out`, or with `library`, a node's C library into the folder `out`.

    `source` is a result or its folder, or a space or its file. `budget` is the most bytes of flash for the
    model's tables. `node` chooses among models that each node keeps for itself.
    """
    out = Path(out).expanduser()
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        source = _open_file(path) if path.is_file() else results.load(path)
    if library:
        if node is not None or budget is not None:
            raise InputError(
                "The library takes no node and no budget. Its strategy sets the size of a message."
            )
        done = _export_library(source, strategy, out, force)
    elif source is None:
        raise InputError("Give the results folder of a run, or a saved space.")
    else:
        done = _export_header(_chosen(source, strategy, node), out, _bytes(budget), force)
    for note in done.notes:
        logging.getLogger("wsnmerge").warning(note)
    return done


def _open_file(path: Path) -> results.Result | Space:
    """A file among a run's models stands for that strategy, whose folder knows more than the file."""
    folder = path.parent.parent
    if (folder / MANIFEST).is_file():
        files = read_manifest(folder).models
        if names := [name for name, file in files.items() if folder / file == path]:
            result = results.load(folder)
            return replace(result, facts={**result.facts, "strategies": names})
    return load_space(path)


def _bytes(budget: int | str | None) -> int | None:
    if budget is None:
        return None
    try:
        size = int(budget if str(budget).strip().isdigit() else parse_quantity(budget, "B", "4 kB"))
    except ValueError as error:
        raise InputError(str(error), key="budget") from None
    if size < 1:
        raise InputError(f"{budget} leaves no room. Write, for example, 4 kB.", key="budget")
    return size


def _handover(result: results.Result) -> Handover | None:
    try:
        return Handover.model_validate(result.handover) if result.handover else None
    except ValidationError:
        raise InputError(
            "export.json is not as wsnmerge writes it. Run the scenario again.", result.folder
        ) from None


def _one_of(name: str | None, names: list[str], what: str) -> str:
    if name is None and len(names) == 1:
        return names[0]
    if name is None:
        raise InputError(f"Choose a {what} with --{what}: {listed(names, 12)}.")
    if name not in names:
        raise InputError(f"There is no model of the {what} '{name}'. {suggest(name, names)}")
    return name


def _strategy(result: results.Result, name: str | None) -> str:
    return _one_of(name, list(result.facts.get("strategies") or result.models), "strategy")


def _chosen(source: results.Result | Space, strategy: str | None, node: str | None) -> _Chosen:
    if isinstance(source, Space):
        if strategy is not None or node is not None:
            raise InputError("A single space has no strategies or nodes to choose from. Leave that out.")
        return _Chosen("A decision space", source, Columns(models.own_schema(source)), [], None)
    name, handover = _strategy(source, strategy), _handover(source)
    outcome = handover.strategies.get(name) if handover else None
    title, answering, notes = f"The model of '{name}' in '{source.name}'", outcome and outcome.sink, []
    if outcome and outcome.nodes:
        node = _one_of(node, list(outcome.nodes), "node")
        title, answering = f"{title}, at node {node}", outcome.nodes[node]
        if len(outcome.nodes) == MOST_NODES:
            notes.append(f"A run keeps the models of its first {MOST_NODES} nodes.")
    elif node is not None:
        raise InputError(f"Under '{name}' the nodes have no saved models of their own. Leave out --node.")
    saved = (answering and answering.model) or source.models.get(name)
    if saved is None:
        raise InputError(
            f"These results hold no model of '{name}': it learns nothing, or none was left at the end."
        )
    model, alarms = models.opened(saved), "event_recall" in source.summary
    shrinking = "For a smaller model, simulate one with fewer `leaves` or a smaller `budget`."
    if handover and outcome and answering:
        models.check_fit(model, handover.data)
        usable = len(handover.rows) == len(answering.labels) > 0
        return _Chosen(
            title,
            model,
            Columns(handover.data, np.array(answering.bounds) if answering.bounds else None),
            notes,
            "For a smaller detector, simulate one with `downlink.budget`." if alarms else shrinking,
            Checks(handover.readings, np.array(answering.labels)) if usable else None,
            outcome.threshold,
            None if answering.model else outcome.factors,
            answering.log_odds,
            outcome.pace,
            is_old=handover.version == 1,
        )
    if alarms:
        raise InputError(
            "These results are a sweep's or an earlier version's, and lack the detector that the nodes held. "
            "Export from `wsnmerge run`, with --set for the values that you chose."
        )
    notes.append(
        "These results are a sweep's or an earlier version's, and hold the model alone. So the header has no "
        "alarm level, fills a gap with the middle of its range, and takes a 0/1 reading for each nominal "
        "value. A run of the scenario saves the rest."
    )
    return _Chosen(title, model, Columns(models.own_schema(model)), notes, shrinking)


def _header(chosen: _Chosen, budget: int | None) -> Header:
    model, columns, checks, schema = chosen.model, chosen.columns, chosen.checks, chosen.columns.schema
    factors = np.array(chosen.factors or [1.0] * len(schema.classes))
    if checks is None:
        readings = with_gaps(schema.as_taken(models.probes(model, columns.domain)))
        x = schema.numeric(readings)
        if isinstance(model, Space):
            shares = model.values_at(x)
        else:
            shares = models.form_of(model, columns, factors, None, x).votes_on(readings)[0]
        checks = Checks(readings, decided(shares * factors, schema.positive, chosen.level), "probes")
    # A tree that mimics is fitted around the even rows, so only the odd ones can tell how well it does.
    form = models.form_of(model, columns, factors, budget, columns.of_floats(checks.readings[::2]))
    if budget is not None and len(checks.labels) > 1:
        checks = Checks(checks.readings[1::2], checks.labels[1::2], checks.origin)
    level = chosen.level
    if chosen.log_odds:
        # Shares near 0 and 1 are too coarse in C for a far level, so it goes into the tables where it can.
        lowered = form.lowered(chosen.log_odds)
        form, level = (lowered, level) if lowered else (form, max(float(expit(chosen.log_odds)), 1e-9))
    return Header(form, checks, level, Watch(columns, chosen.pace) if chosen.pace else None)


def _disagreement(chosen: _Chosen, header: Header, budget: int | None) -> str:
    if budget is not None:
        cause = f"A larger budget agrees better. {chosen.shrinking or ''}".strip()
    elif np.isnan(header.checks.readings[header.differs]).any(axis=1).all():
        cause = "A header fills a gap, which this model skips. Simulate `missing: fill`, or another learner."
    elif chosen.is_old:
        cause = (
            "These results lack the model that went down to the nodes, and its level. Run the scenario again."
        )
    else:
        cause = (
            "C holds only the rough regions of this model. Simulate the learner `tree`, or a linear detector."
        )
    return f"The header answers otherwise on {1 - header.agreement[0]:.1%} of the rows. {cause}"


def _require_event(header: Header) -> None:
    form, schema = header.form, header.form.columns.schema
    if schema.positive is None or isinstance(form, Rule) or schema.positive in header.checks.labels:
        return
    near = schema.as_taken(form.columns.domain.sample(20_000, np.random.default_rng(0)))
    if schema.positive not in decided(form.surest(near), schema.positive, header.level):
        raise InputError(
            f"This model never answers '{schema.classes[schema.positive]}', so a device would stay silent. "
            "It needs to have learned from such events: simulate a time that has some, with "
            "`history: stream`. If it has, lower its `threshold`."
        )


def _export_header(chosen: _Chosen, out: Path, budget: int | None, force: bool) -> Exported:
    if out.suffix.lower() not in (".h", ".hpp"):
        raise InputError("A header's name ends in .h. Write, for example, model.h.", out)
    require_new([out], force)
    header, name, notes = _header(chosen, budget), identifier(out.stem), list(chosen.notes)
    form = header.form
    if budget is not None and max(form.table_bytes) > budget:
        notes.append(f"The tables take {max(form.table_bytes):,} B, which is the least for this model.")
    if header.agreement[0] < AGREEMENT:
        # A budget asks for a likeness. That will not do for a run, whose figures are those of its model.
        if budget is None or chosen.shrinking:
            raise InputError(_disagreement(chosen, header, budget))
        notes.append(_disagreement(chosen, header, budget))
    _require_event(header)
    if not header.has_wholes:
        notes.append(
            f"Whole numbers are too coarse for this model, and turn {header.whole_loss:.2%} of its answers. "
            "So the header is in floats alone."
        )
    write_whole(out, header.text(name, chosen.title).encode())
    call = f"{name}_step" if header.watch else f"{name}_predict"
    call = f"{call} or {call}_q" if header.has_wholes else call
    text = "\n".join([f"Wrote {out}: {form.description}. Call {call}.", *header.facts])
    (flash, whole_flash), (agreement, whole_agreement) = header.flash, header.agreement
    return Exported([out], text, flash, header.ram, agreement, whole_flash, whole_agreement, notes)


def _export_library(
    source: results.Result | Space | None, strategy: str | None, out: Path, force: bool
) -> Exported:
    library, notes = _library(source, strategy)
    if out.suffix.lower() in (".h", ".c") or out.is_file():
        raise InputError("The library is four files, so --out must be a folder.", out)
    files = {out / name: text for name, text in library.files.items()}
    require_new(files, force)
    for path, text in files.items():
        write_whole(path, text.encode())
    report = (
        f"Wrote {', '.join(library.files)} into {out}.\nFlash: about {library.flash_bytes:,} B. "
        f"RAM: about {library.ram_bytes:,} B for a round, and {library.model_bytes:,} B more to classify."
    )
    return Exported(list(files), report, library.flash_bytes, library.ram_bytes, notes=notes)


def _library(source: results.Result | Space | None, strategy: str | None) -> tuple[Library, list[str]]:
    if source is None and strategy is None:
        note = "The schema in wsnmerge_config.h is an example. Give a run's results to get your own."
        return library_of(Config(EXAMPLE)), [note]
    if not (isinstance(source, results.Result) and (handover := _handover(source))):
        advice = "The library's sizes come from a run's results. Run the scenario, and give its folder."
        raise InputError(advice)
    name, notes = _strategy(source, strategy), list[str]()
    outcome, origin = handover.strategies.get(name), f", for '{name}' in '{source.name}'"
    if outcome and outcome.cells:
        library = outcome.cells.library(handover.data, handover.readings_per_round, origin)
    elif outcome and outcome.library:
        library = library_of(_config(handover, dict(outcome.library), name, notes), origin)
    else:
        raise InputError(
            f"The library is a node of `cells`, or of `merge` or `footprints` with a budget and the default "
            f"weights, and '{name}' is none of those."
        )
    if keys := ", ".join(f"`{key}`" for key in outcome.unlike_library):
        notes.append(f"The library does not follow: {keys}.")
    return library, notes


def _config(handover: Handover, settings: dict[str, Any], name: str, notes: list[str]) -> Config:
    if "max_elements" not in settings:
        most = usual_elements(settings["budget"], len(handover.data.classes), settings["leaves"])
        settings["max_elements"] = most
        notes.append(
            f"'{name}' was simulated without `max_elements`, and the library holds {most}. "
            f"To simulate the library's bytes and costs, write `max_elements: {most}`."
        )
    if handover.readings_per_round > MOST_READINGS:
        notes.append(f"A node keeps {MOST_READINGS:,} readings of a round at most, and refuses further ones.")
    readings = min(max(handover.readings_per_round, 1), MOST_READINGS)
    return Config(handover.data, readings=readings, **settings)
