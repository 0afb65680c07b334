"""Writing a first scenario."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wsnmerge.api.tables import table_format
from wsnmerge.errors import InputError
from wsnmerge.files import write_whole
from wsnmerge.scenario import yaml_text
from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import bundled, validate
from wsnmerge.scenario.starter.draft import draft
from wsnmerge.scenario.starter.template import Draft
from wsnmerge.scenario.yaml_text import Document

BUDGETS = [58 * 2**doublings for doublings in range(10)]
_OF_BUDGETS = ("strategies.merged.budget", "strategies.spaces.budget")
_OPTIONS: dict[str | None, str] = {"alarms.lead": "--lead", "data.events": "--warn"}


def init(
    table: Path | None,
    out: Path,
    label: str | None = None,
    node: str | None = None,
    time: Sequence[str] = (),
    warn: str | None = None,
    lead: str | None = None,
    **settings: Any,
) -> list[str]:
    """Write a scenario for a table, or without one a copy of `fire`. Gives the roles of the columns."""
    if out.exists() or out.is_symlink():
        raise InputError("This exists already, and is left as it is. Name a new file with --out.", out)
    if lead and not warn:
        raise InputError('Say what to warn of, as in --warn "T < 0".', key="--lead")
    if warn and label:
        raise InputError("--warn says what an event is, so no label is needed. Leave one out.", key="--label")
    if table is None:
        if label or node or time or warn or settings:
            raise InputError("These options describe a table. Name it: wsnmerge init TABLE.")
        text, guesses = bundled()["fire"].read_text(encoding="utf-8"), []
    else:
        made = draft(table.expanduser(), out.parent, table_format(settings), label, node, time, warn, lead)
        text, guesses = _runnable(made, table, out.parent), made.guesses
        for note in made.notes:
            logging.getLogger("wsnmerge").info("Note: %s", note)
    write_whole(out, text.encode())
    return guesses


def _runnable(made: Draft, table: Path, folder: Path) -> str:
    """The text, from the smallest budget that this table's attributes and classes allow."""
    for budget in BUDGETS:
        text = made.text(budget)
        values = yaml_text.parse(text)[0]
        values["data"]["path"] = str(table.expanduser().absolute())  # The folder may not exist yet.
        for name in values["strategies"].keys() & {"merged", "spaces"}:
            values["strategies"][name]["budget"] = f"{budget} B"
        try:
            scenario = validate(Document(values, folder))
            build_world(scenario, read_inputs(scenario), scenario.seed)
            break
        except InputError as error:
            if error.key == "strategies.cells":
                return _runnable(replace(made, suits_cells=False), table, folder)
            if option := _OPTIONS.get(error.key):
                raise InputError(error.message, key=option) from None
            if error.key not in _OF_BUDGETS or budget == BUDGETS[-1]:
                tried = f" (Tried {', '.join(made.guesses)}. --label, --node and --time decide these.)"
                raise InputError(error.message + tried, error.file or table, error.line) from None
    return text
