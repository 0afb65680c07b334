"""C for a device: what `wsnmerge export` does."""

import logging
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from wsnmerge import results
from wsnmerge.errors import InputError, suggest
from wsnmerge.files import write_whole
from wsnmerge.firmware import models
from wsnmerge.firmware.columns import Columns
from wsnmerge.firmware.handover import MOST_NODES, Answering, Handover, Outcome
from wsnmerge.firmware.header import Checks, Header, decided, identifier
from wsnmerge.firmware.library import EXAMPLE, MOST_READINGS, Config, library_files, usual_elements
from wsnmerge.results.files import MANIFEST
from wsnmerge.results.folder import read_manifest
from wsnmerge.rows import Schema
from wsnmerge.spaces.io.files import load_space
from wsnmerge.spaces.space import Space
from wsnmerge.units import parse_quantity

Source = str | PathLike[str] | results.Result | Space

_NOTABLE_DISAGREEMENT = 0.01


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
    schema: Schema
    checks: Checks | None = None
    level: float | None = None
    factors: list[float] | None = None
    notes: list[str] = field(default_factory=list)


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
        raise InputError(
            f"Choose a {what} with --{what}: {', '.join(names[:12])}{', ...' * (len(names) > 12)}."
        )
    if name not in names:
        raise InputError(f"There is no model of the {what} '{name}'. {suggest(name, names)}")
    return name


def _strategy(result: results.Result, name: str | None) -> str:
    return _one_of(name, list(result.facts.get("strategies") or result.models), "strategy")


def _chosen(source: results.Result | Space, strategy: str | None, node: str | None) -> _Chosen:
    if isinstance(source, Space):
        if strategy is not None or node is not None:
            raise InputError("A single space has no strategies or nodes to choose from. Leave that out.")
        return _Chosen("A decision space", source, models.own_schema(source))
    name, handover = _strategy(source, strategy), _handover(source)
    outcome = handover.strategies.get(name) if handover else None
    title, answering, notes = f"The model of '{name}' in '{source.name}'", outcome and outcome.sink, []
    if outcome and outcome.nodes:
        node = _one_of(node, list(outcome.nodes), "node")
        title, answering = f"{title}, at node {node}", outcome.nodes[node]
        notes += [f"A run keeps the models of its first {MOST_NODES} nodes."] * (
            len(outcome.nodes) == MOST_NODES
        )
    elif node is not None:
        raise InputError(f"Under '{name}' the nodes have no saved models of their own. Leave out --node.")
    saved = (answering and answering.model) or source.models.get(name)
    if saved is None:
        raise InputError(
            f"These results hold no model of '{name}': it learns nothing, or none was left at the end."
        )
    model = models.opened(saved)
    if handover and outcome and answering:
        models.check_fit(model, handover.data)
        return _Chosen(
            title,
            model,
            handover.data,
            _checks(handover, answering),
            outcome.threshold,
            outcome.factors,
            notes,
        )
    notes.append(
        "These results are a sweep's or an earlier version's, and hold the model alone. So the header has no "
        "alarm level, fills a gap with the middle of its range, and takes a 0/1 reading for each nominal "
        "value. A run of the scenario saves the rest."
    )
    return _Chosen(title, model, models.own_schema(model), notes=notes)


def _checks(handover: Handover, answering: Answering) -> Checks | None:
    usable = len(handover.rows) == len(answering.labels) > 0
    return Checks(handover.readings, np.array(answering.labels)) if usable else None


def _export_header(chosen: _Chosen, out: Path, budget: int | None, force: bool) -> Exported:
    if out.suffix.lower() not in (".h", ".hpp"):
        raise InputError("A header's name ends in .h. Write, for example, model.h.", out)
    _check_free([out], force)
    model, columns, checks = chosen.model, Columns(chosen.schema), chosen.checks
    factors = np.array(chosen.factors or [1.0] * len(chosen.schema.classes))
    if checks is None:
        near = models.probes(model, columns.domain)
        readings = columns.as_readings(near)
        x = chosen.schema.numeric(readings)
        shares = (
            model.values_at(x)
            if isinstance(model, Space)
            else models.form_of(model, columns, factors, None, x).votes(x)
        )
        checks = Checks(readings, decided(shares * factors, chosen.schema.positive, chosen.level), "probes")
    # A tree that mimics is fitted around the even rows, so only the odd ones can tell how well it does.
    form = models.form_of(model, columns, factors, budget, columns.of_floats(checks.readings[::2]))
    if budget is not None and len(checks.labels) > 1:
        checks = Checks(checks.readings[1::2], checks.labels[1::2], checks.origin)
    header, name, notes = Header(form, checks, chosen.level), identifier(out.stem), list(chosen.notes)
    if budget is not None and max(form.table_bytes) > budget:
        notes.append(f"The tables take {max(form.table_bytes):,} B, which is the least for this model.")
    if header.agreement[0] < 1 - _NOTABLE_DISAGREEMENT:
        cause = (
            "A larger budget agrees better."
            if budget
            else "The saved model only approximates the simulated one."
        )
        notes.append(f"The header answers otherwise on {1 - header.agreement[0]:.1%} of the rows. {cause}")
    write_whole(out, header.text(name, chosen.title).encode())
    text = "\n".join(
        [f"Wrote {out}: {form.description}. Call {name}_predict or {name}_predict_q.", *header.facts]
    )
    (flash, whole_flash), (agreement, whole_agreement) = header.flash, header.agreement
    return Exported([out], text, flash, header.ram, agreement, whole_flash, whole_agreement, notes)


def _check_free(paths: list[Path], force: bool) -> None:
    for path in paths:
        if path.exists() and not force:
            raise InputError("It exists already. Choose another --out, or overwrite it with --force.", path)


def _export_library(
    source: results.Result | Space | None, strategy: str | None, out: Path, force: bool
) -> Exported:
    if source is None and strategy is None:
        config, origin = Config(EXAMPLE), ""
        notes = ["The schema in wsnmerge_config.h is an example. Give a run's results to get your own."]
    elif isinstance(source, results.Result) and (handover := _handover(source)):
        name = _strategy(source, strategy)
        config, notes = _config(handover, handover.strategies.get(name), name)
        origin = f"'{name}' in '{source.name}'"
    else:
        raise InputError(
            "The library's sizes come from a run's results. Run the scenario, and give its folder."
        )
    if out.suffix.lower() in (".h", ".c") or out.is_file():
        raise InputError("The library is four files, so --out must be a folder.", out)
    files = {out / name: text for name, text in library_files(config, origin).items()}
    _check_free(list(files), force)
    for path, text in files.items():
        write_whole(path, text.encode())
    report = (
        f"Wrote {', '.join(path.name for path in files)} into {out}.\nFlash: about {config.flash_bytes:,} B. "
        f"RAM: about {config.ram_bytes:,} B for a round, and {config.model_bytes:,} B more to classify."
    )
    return Exported(list(files), report, config.flash_bytes, config.ram_bytes, notes=notes)


def _config(handover: Handover, outcome: Outcome | None, name: str) -> tuple[Config, list[str]]:
    if outcome is None or outcome.library is None:
        raise InputError(
            f"The library is a node of `merge` or `footprints`, with a budget and the default weights, and "
            f"'{name}' is none of those."
        )
    settings: dict[str, Any] = dict(outcome.library)
    notes = []
    if "max_elements" not in settings:
        most = settings["max_elements"] = usual_elements(
            settings["budget"], len(handover.data.classes), settings["leaves"]
        )
        notes.append(
            f"'{name}' was simulated without `max_elements`, and the library holds {most}. "
            f"To simulate the library's bytes and costs, write `max_elements: {most}`."
        )
    if handover.readings_per_round > MOST_READINGS:
        notes.append(f"A node keeps {MOST_READINGS:,} readings of a round at most, and refuses further ones.")
    if outcome.unlike_library:
        notes.append(
            f"The library does not follow: {', '.join(f'`{key}`' for key in outcome.unlike_library)}."
        )
    readings = min(max(handover.readings_per_round, 1), MOST_READINGS)
    return Config(handover.data, readings=readings, **settings), notes
