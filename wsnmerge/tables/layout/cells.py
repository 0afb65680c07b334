"""What one cell looks like. The patterns are written for both Python's and Arrow's engines."""

import re
from enum import Enum
from functools import lru_cache

MISSING = r"|na|n/a|n\.a\.?|[-+]?nan|nat|null|\?|#n/a|#nv|<na>|\\n"
"""Marks of a missing value in any column."""
MISSING_NUMBER = (
    MISSING + r"|[-–—_*.?#]+|none|nil|nd|n\.d\.?|missing|unknown|unavailable|undefined|no ?data|err|error"
    r"|[-+]?inf(?:inity)?|#[a-z/0]+[!?]"
)
"""Marks that could be a name in a column of text, but not among numbers or times."""

DIGITS = r"(?:\d{1,3}(?:[ '’.,_" + "\u00a0\u202f\u2009" + r"]\d{3})+(?:[.,]\d*)?|\d+(?:[.,]\d*)?|[.,]\d+)"
NUMBER = rf"[-+−–]? ?{DIGITS}(?:e[-+−]?\d+)?"
UNIT = r"(?:(?:deg|[%°º]) )?[a-z%°ºµμΩ℃℉‰€$£][a-z%°µμΩ/²³·]{0,7}(?:\^?[23]|\.)?"

MONTHS = {
    **{"jan": "jan|jän|ene|gen", "feb": "f[eé][bv]", "mar": "m[aä]r|mr[zt]", "apr": "a[pvb]r"},
    **{"may": "ma[yig]|mei", "jun": "jun|juin|giu", "jul": "jul|juil|lug", "aug": "aug|aoû|ago"},
    **{"sep": "se[pt]", "oct": "o[cktu]t", "nov": "nov", "dec": "d[eéi][cz]"},
}
"""How each month's name begins in the languages of western Europe."""
_MONTH = rf"(?:{'|'.join(MONTHS.values())})[a-z]{{0,7}}"
_PART = rf"(?:\d\d?(?:st|nd|rd|th)?|{_MONTH})"
_DATE = (
    rf"(?:\d{{4}}|{_PART})(?:[-/ 年]|\. ?){_PART}(?:[-/. 月]|[.,] )(?:\d{{4}}|\d\d?)"
    rf"|\d{{8}}|\d\d?{_MONTH}\d{{2,4}}|\d{{4}}-[01]\d$"
)
CLOCK = (
    r"(?P<hour>\d{1,2})(?:[:.h]?(?P<minute>\d\d?)(?:[:.m]?(?P<second>\d\d?(?:[.,:]\d+)?)s?)?)?"
    r"\s*(?:(?P<half>[ap])(?:\.? ?m)?\b\.?)?\s*(?P<zone>z|[a-z]{1,3}t|utc|mes?z)?"
    r" ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: [a-z]{3,4}|\[.*\])?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
MOMENT = rf"{_WEEKDAY}(?P<date>{_DATE})[日.]?(?:(?:[t_:-]|[,;]? (?:at |[-@] )?){CLOCK})?"
TIME_OF_DAY = (
    r"(?:\d{1,4}[:h]\d\d(?:[:m]\d\d(?:[.,:]\d+)?s?)?|\d\d?\.\d\d\.\d\d|\d\d? ?[ap]m)"
    r"(?: ?[a-z.]{1,4}){0,2}(?: ?[-+]\d\d:?\d\d)?"
)
RESPELLINGS = (
    (r"[\s" + "\u00a0\u202f" + "]+", " "),
    (r"^(\d{4}-?\d\d-?\d\d[t _-]\d\d)-(\d\d)(?:-(\d\d)|z?$)", r"\1:\2\3"),
    (r"^((?:[a-z]+ )?[a-z]+ \d\d?) (\d\d?:[\d:.]+(?: [a-z]+){0,2}) (\d{4})$", r"\1 \3 \2"),
    (r"^(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?(?: [a-z]{1,3}t\b| utc)?),? (.*\d.*[-/. ]\d{2,4})$", r"\2 \1"),
)
"""Pairs of a pattern and its replacement that `MOMENT` can read: the date comes first."""

TIME_WORDS = {"time", "timestamp", "date", "datetime", "ts", "epoch", "unix", "unixtime", "utc", "created"}
TIME_WORDS |= {"datum", "zeit", "zeitstempel", "fecha", "yyyymmdd", "yyyymmddhh", "yyyymmddhhmm", "yearmoda"}
"""Words in the name of a column that may hold times."""


class Look(Enum):
    EMPTY = 0
    VALUE = 1
    WORD = 2


_EMPTY = re.compile(MISSING_NUMBER, re.IGNORECASE)
_VALUE = re.compile(rf"['$€£<>]?{NUMBER}\s?(?:{UNIT})?|{MOMENT}|{TIME_OF_DAY}", re.IGNORECASE)


@lru_cache(maxsize=1 << 14)
def look(cell: str) -> Look:
    """Whether a cell is a missing value, a number or time, or other text."""
    if len(cell) > 60:
        return Look.WORD
    if _EMPTY.fullmatch(cell):
        return Look.EMPTY
    for pattern, replacement in RESPELLINGS if re.search(r"\d[-:]\d", cell) else RESPELLINGS[:1]:
        cell = re.sub(pattern, replacement, cell.lower())
    return Look.VALUE if _VALUE.fullmatch(cell) else Look.WORD
