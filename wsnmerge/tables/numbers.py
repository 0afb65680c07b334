"""Numbers as people write them: either decimal mark, grouped thousands, and units."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsnmerge.arrays import Bools, Floats
from wsnmerge.tables.layout.cells import NUMBER, TEXT, UNIT, Texts, mask, matches
from wsnmerge.units import parse_quantity

_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_WITH_UNIT = rf"(?i)^['$€£]?(?P<number>{NUMBER})(?:\s|\x{{a0}}|\x{{202f}})?(?P<unit>{UNIT})?$"
_GAP = "[ '’_\u00a0\u202f\u2009]"
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def bare(texts: Texts) -> tuple[Texts, list[str]]:
    """Each text's number without unit or blanks, or null; and the units that were seen."""
    if matches(texts, _PLAIN).all():
        return texts, []
    parts = pc.extract_regex(texts, _WITH_UNIT)
    number = pc.replace_substring_regex(pc.struct_field(parts, "number"), _GAP, "")
    units = pc.unique(pc.struct_field(parts, "unit")).to_pylist()
    return pc.replace_substring_regex(number, "[−–]", "-"), sorted(unit for unit in units if unit)


def decimal_marks(numbers: Texts) -> set[str]:
    """The decimal marks that some number proves. 1,234 proves none."""
    proven = set()
    for mark, other in (".,", ",."):
        marked = numbers.filter(mask(pc.match_substring(numbers, mark)))
        if matches(marked, rf"[-+]?\d{{1,3}}(?:[{mark}]\d{{3}}){{2,}}").any():
            proven.add(other)
        if (matches(marked, rf"[-+\d{other}]*[{mark}]\d*(?:e.*)?") & ~matches(marked, _EITHER)).any():
            proven.add(mark)
    return proven


def ambiguous(numbers: Texts, mark: str) -> Bools:
    """The numbers in which `mark` could be decimal or could group thousands."""
    return matches(numbers, _EITHER.replace("[.,]", f"[{mark}]"))


def parse(numbers: Texts, marks: set[str]) -> Floats:
    """NaN for what is no number under these decimal marks. With both, the last mark of each is decimal."""
    if marks != {"."} or pc.any(pc.match_substring(numbers, ",")).as_py():
        comma = matches(numbers, r"[-+]?(?:\d{1,3}(?:\.\d{3})+|\d*)(?:,\d*)?(?:e.*)?") & ("," in marks)
        point = matches(numbers, r"[-+]?(?:\d{1,3}(?:,\d{3})+|\d*)(?:\.\d*)?(?:e.*)?") & ("." in marks)
        comma &= ~point | matches(numbers, r".*,\d*")
        with_comma = pc.replace_substring(pc.replace_substring(numbers, ".", ""), ",", ".")
        with_point = pc.if_else(point, pc.replace_substring(numbers, ",", ""), pa.scalar(None, TEXT))
        numbers = pc.if_else(comma, with_comma, with_point)
    valid = pc.if_else(matches(numbers, _PLAIN), numbers, pa.scalar(None, TEXT))
    values = np.array(pc.utf8_ltrim(valid, "+").cast(pa.float64()).to_numpy(zero_copy_only=False))
    # Beyond this, a value is a device's mark for "none", and overflows the learners' 32-bit floats.
    values[np.abs(values) > 1e37] = np.nan
    return values


def in_one_unit(texts: Texts, units: list[str]) -> tuple[Floats, str] | None:
    """For numbers in `units` such as W and kW: the shortest of those, and each text's factor to it.

    None if they measure different things, or differ by more than a factor, as °C and °F do.
    """
    if len(units) > 8 or any(unit.lower().startswith("deg") for unit in units):
        return None
    common = min(units, key=len)
    try:
        factors = {unit: parse_quantity(f"1 {unit}", common, "") for unit in units}
    except ValueError:
        return None
    written = pc.struct_field(pc.extract_regex(texts, _WITH_UNIT), "unit")
    each = written.to_pandas().map(factors).to_numpy(float)
    # Behind a few numbers only, letters are flags.
    return (each, common) if np.isnan(each).mean() < 0.5 else None
