"""Choosing gateways, and writing the scenario that has them."""

import os
from dataclasses import replace
from os import PathLike
from pathlib import Path

from wsnmerge.errors import InputError
from wsnmerge.files import require_new, write_whole
from wsnmerge.scenario.inputs import require_strategies
from wsnmerge.scenario.load import Overrides, Source, load, located
from wsnmerge.scenario.starter.rewriting import rewritten
from wsnmerge.studies.planning import Planned, plan_site


def plan(
    scenario: Source,
    overrides: Overrides | None = None,
    *,
    out: str | PathLike[str] | None = None,
    force: bool = False,
) -> Planned:
    """Choose the fewest gateways that the scenario's `plan` block allows, and try them briefly.

    `out` names a file for the planned scenario. A map of margins is saved beside it, as a PNG.
    """
    settings = load(scenario, overrides)
    require_strategies(settings)
    file = None if out is None else Path(out).expanduser()
    if file and (file.suffix.lower() not in (".yaml", ".yml") or os.path.isdir(file)):  # noqa: PTH112
        raise InputError("The plan is a scenario. Name a YAML file, such as planned.yaml.", file)
    require_new((file, file.with_suffix(".png")) if file else (), force)
    with located(settings):
        planned = plan_site(settings)
    if file:
        from wsnmerge.report.maps import margin_map  # matplotlib is slow to import.

        document = planned.scenario.document
        network = {key: value for key, value in document.values["network"].items() if key != "sink"}
        text = rewritten(replace(document, values=document.values | {"network": network}), file.parent)
        write_whole(file, text.encode())
        write_whole(file.with_suffix(".png"), margin_map(planned.nodes, planned.candidates, planned.centre))
    return planned
