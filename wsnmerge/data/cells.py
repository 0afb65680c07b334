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

_MONTH_NAMES = (
    "jan januar january janv janvier ene enero gen jän",
    "feb februar february fév févr février febrero fev",
    "mar march mär märz mrz mars marzo mrt",
    "apr april avr avril abr abril",
    "may mai mayo mag mei",
    "jun june juni juin junio giu",
    "jul july juli juil juillet julio lug",
    "aug august août ago agosto",
    "sep sept september septembre septiembre set",
    "oct october okt oktober octobre octubre ott out",
    "nov november novembre noviembre",
    "dec december dez dezember déc décembre dic diciembre",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
DATE = (
    rf"{_WEEKDAY}(?P<a>\d{{4}}|\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:[-/ 年]|\. ?)"
    rf"(?P<b>\d\d?|{_MONTH})(?:st|nd|rd|th)?(?:[-/. 月]|[.,] )(?P<c>\d{{4}}|\d\d?)[日.]?"
)
CLOCK = (
    r"(?P<hour>\d{1,2})(?:[:.h](?P<minute>\d\d?)(?:[:.m](?P<second>\d\d?)(?:[.,:](?P<fraction>\d+))?s?)?)?"
    r"\s*(?P<half>[ap]\.? ?m\b\.?|[ap]\b)?\s*(?P<zone>z|[a-z]{1,3}t|utc|mes?z)?"
    r" ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: [a-z]{3,4}|\[.*\])?"
)
MOMENT = rf"{DATE}(?:(?:[t_:-]|[,;]? (?:at |[-@] )?){CLOCK})?"
TIME_OF_DAY = (
    r"(?:\d{1,4}[:h]\d\d(?:[:m]\d\d(?:[.,:]\d+)?s?)?|\d\d?\.\d\d\.\d\d|\d\d? ?[ap]m)"
    r"(?: ?[a-z.]{1,4}){0,2}(?: ?[-+]\d\d:?\d\d)?"
)

# Other orders, as pairs of a pattern and its replacement that `MOMENT` can read.
RESPELLINGS = (
    (r"[\s" + "\u00a0\u202f" + "]+", " "),
    (r"^(\d{4})(\d\d)(\d\d)($|[t _-]\d)", r"\1-\2-\3\4"),
    (r"^(\d{4})(\d\d)(\d\d)(\d{4}|\d{6})$", r"\1-\2-\3 \4"),
    (r"^(\d{4}-\d\d-\d\d)[t _-](\d\d)-?(\d\d)-?(\d\d)($|[-+.z])", r"\1 \2:\3:\4\5"),
    (r"^(\d{4}-\d\d-\d\d)[t _-](\d\d)-?(\d\d)(z?)$", r"\1 \2:\3\4"),
    (r"^(\d{4})-(0[1-9]|1[0-2])$", r"\1-\2-01"),
    (r"^(\d\d?)([a-z]{3})(\d{2,4})", r"\1-\2-\3"),
    (r"^((?:[a-z]+ )?[a-z]+ \d\d?) (\d\d?:[\d:.]+(?: [a-z]+){0,2}) (\d{4})$", r"\1 \3 \2"),
    (r"^(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?(?: [a-z]{1,3}t\b| utc)?),? (.*\d.*[-/. ]\d{2,4})$", r"\2 \1"),
)

TIME_WORDS = {"time", "timestamp", "date", "datetime", "ts", "epoch", "unix", "unixtime", "utc", "created"}
TIME_WORDS |= {"datum", "zeit", "zeitstempel", "fecha"}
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
    if _VALUE.fullmatch(cell):
        return Look.VALUE
    cell = cell.lower()
    if re.search(r"\d\d", cell):
        for pattern, replacement in RESPELLINGS:
            cell = re.sub(pattern, replacement, cell)
    return Look.VALUE if _VALUE.fullmatch(cell) else Look.WORD
