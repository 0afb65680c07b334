"""The algebra on files: what `wsnmerge merge` does."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wsnmerge.errors import InputError, suggest
from wsnmerge.files import require_new
from wsnmerge.notes import no_effect
from wsnmerge.scenario import yaml_text
from wsnmerge.spaces.algebra import operators
from wsnmerge.spaces.io.files import load_spaces
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.output.saving import checked_suffix
from wsnmerge.spaces.space import Space

OPERATORS = {
    "merge": ("scheme", "beta", "weights", "conjectured", "by"),
    "restrict": (),
    "merge-then-restrict": ("weights", "conjectured", "by"),
    "restrict-then-merge": ("weights", "by"),
}
"""Each with the options that it takes."""
_DEFAULTS = (("conjectured", 1), ("by", "mean"))


def merge_files(
    models: Sequence[Path],
    out: Path,
    *,
    operator: str = "merge",
    ranges: Sequence[str] = (),
    class_property: str | Sequence[str] | None = None,
    budget: int | None = None,
    force: bool = False,
    **options: Any,
) -> str:
    """Apply an operator to saved spaces, rules, PMML and maps, write the result, and say what it is.

    `merge` takes any number of models, oldest first: all at once, by a `scheme`, or with the past's share
    `beta` at each step. `ranges` are texts such as "age=0:100". `budget` limits the result's elements.
    """
    suffix = checked_suffix(out)
    require_new([out], force)
    spaces = load_spaces(models, dict(map(_range, ranges)), class_property)
    if options.get("conjectured", 1) != 1 and not any(space.tagged for space in spaces):
        logging.getLogger("wsnmerge").warning(no_effect("--conjectured", "no element is conjectured"))
    if isinstance(scheme := options.get("scheme"), str):
        try:
            options["scheme"] = yaml_text.parse(scheme)[0]
        except InputError as error:
            raise InputError(error.message, f"--scheme {scheme}") from None
    result = _apply(operator, spaces, dict(item for item in options.items() if item not in _DEFAULTS))
    if budget is not None or suffix in (".geojson", ".txt"):
        result = result.expand(budget)
    result.save(out)

    if isinstance(result, Mixture):
        what = f"a mixture of {len(spaces)} models"
    else:
        flat = result.expand()
        what = f"{len(flat.values):,} elements"
        if flat.agreement is not None:
            what += f" (approximate: {flat.agreement:.1%} agreement)"
        if not len(flat.values):
            logging.getLogger("wsnmerge").warning("The result is empty: the models cover no common point.")
    return f"Wrote {out}: {what}, over {len(result.attributes)} attributes and {len(result.classes)} classes."


def _apply(operator: str, spaces: list[Space], options: dict[str, Any]) -> Space:
    """`options` are those that were given."""
    operator = operator.replace("_", "-")
    if operator not in OPERATORS:
        raise InputError(f"Unknown operator '{operator}'. {suggest(operator, OPERATORS)}")
    if operator != "merge" and len(spaces) != 2:
        raise InputError(f"The operator {operator} takes two models, not {len(spaces)}.")
    if unused := [f"--{name}" for name in options if name not in OPERATORS[operator]]:
        raise InputError(f"The operator {operator} takes no {' or '.join(unused)}.")
    if "beta" in options:
        if options.get("scheme", "stream") != "stream":
            raise InputError("--beta belongs to the scheme `stream`. Leave out one of --beta and --scheme.")
        scheme = {"kind": "stream", "beta": options.pop("beta")}
        options = {"weights": "equal", **options, "scheme": scheme}
    if "scheme" in options:
        if "by" in options:
            raise InputError("A scheme weighs a mean. Leave out --by, or --scheme and --beta.")
        return operators.combine(spaces, **options)
    if len(spaces) == 2:
        merged: Space = getattr(operators, operator.replace("-", "_"))(*spaces, **options)
        return merged
    return spaces[0] if len(spaces) == 1 and not options else operators.merge_all(spaces, **options)


def _range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.rpartition("=")
    try:
        low, high = (float(end) for end in ends.split(":"))
    except ValueError:
        name = ""
    if not name.strip():
        raise InputError(f"'{text}' is not a range. Write the attribute and its two ends, as in age=0:100.")
    return name.strip(), (low, high)
