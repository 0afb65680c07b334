"""The algebra on files: what `wsnmerge merge` does."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnmerge.errors import InputError, suggest

if TYPE_CHECKING:
    from wsnmerge.spaces.space import Space

OPERATORS = ("merge", "restrict", "merge-then-restrict", "restrict-then-merge")


def merge_files(
    models: Sequence[Path],
    out: Path,
    *,
    operator: str = "merge",
    scheme: Any = None,
    weights: str | None = None,
    beta: float | None = None,
    ranges: Sequence[str] = (),
    class_property: str | Sequence[str] | None = None,
    budget: int | None = None,
    force: bool = False,
) -> str:
    """Apply an operator to saved spaces, rule texts and maps, write the result, and say what it is.

    `merge` takes any number of models, oldest first: all at once, by a `scheme`, or with the past's share
    `beta` at each step. `ranges` are texts such as "age=0:100". `budget` limits the result's elements.
    """
    from wsnmerge.spaces.io.files import checked_suffix, load_spaces
    from wsnmerge.spaces.mixture.mixture import Mixture

    out, paths = Path(out), [Path(model) for model in models]
    suffix = checked_suffix(out)
    if out.exists() and not force:
        raise InputError("It exists already. Choose another --out, or overwrite it with --force.", out)
    spaces = load_spaces(paths, dict(map(_range, ranges)), class_property)
    result = _apply(operator, spaces, scheme, weights, beta)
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


def _apply(
    operator: str, spaces: list["Space"], scheme: Any, weights: str | None, beta: float | None
) -> "Space":
    from wsnmerge.spaces.algebra import operators

    operator = operator.replace("_", "-")
    if operator not in OPERATORS:
        raise InputError(f"Unknown operator '{operator}'. {suggest(operator, OPERATORS)}")
    if operator != "merge":
        if len(spaces) != 2:
            raise InputError(f"The operator {operator} takes two models, not {len(spaces)}.")
        if scheme is not None or beta is not None or (operator == "restrict" and weights):
            unused = "--scheme, --beta or --weights" if operator == "restrict" else "--scheme or --beta"
            raise InputError(f"The operator {operator} takes no {unused}.")
        if operator == "restrict":
            return operators.restrict(*spaces)
        composite = getattr(operators, operator.replace("-", "_"))
        merged: Space = composite(*spaces, weights or "extent")
        return merged
    if beta is not None:
        if scheme not in (None, "stream"):
            raise InputError("--beta belongs to the scheme `stream`. Leave out one of --beta and --scheme.")
        return operators.combine(spaces, {"kind": "stream", "beta": beta}, weights or "equal")
    if scheme is not None:
        return operators.combine(spaces, scheme, weights or "extent")
    if len(spaces) == 1 and weights is None:
        return spaces[0]
    if len(spaces) == 2:
        return operators.merge(spaces[0], spaces[1], weights=weights)
    return operators.merge_all(spaces, weights or "extent")


def _range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, ends = text.rpartition("=")
    try:
        low, high = (float(end) for end in ends.split(":"))
    except ValueError:
        name = ""
    if not name.strip():
        raise InputError(f"'{text}' is not a range. Write the attribute and its two ends, as in age=0:100.")
    return name.strip(), (low, high)
