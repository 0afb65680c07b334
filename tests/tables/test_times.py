"""Random times, written in every spelling that the manual promises, are read back."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from tests.tables.frames import frame_of
from wsnmerge.tables.table import read_table

DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"),
    *("%d.%m.%y", "%m/%d/%y", "%d-%m-%Y", "%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%a, %d %b %Y"),
    *("%A, %B %d, %Y", "%d. %B %Y", "%d. %m. %Y"),
]
CLOCKS = ["%H:%M:%S", "%H.%M.%S", "%I:%M:%S %p", "%I:%M:%S%p", "%H:%M:%S.000", "%H:%M:%S,000", "%Hh%Mm%Ss"]
WHOLE = [
    *("%Y-%m-%dT%H:%M:%S", "%Y%m%dT%H%M%S", "%Y%m%d%H%M%S", "%Y-%m-%d_%H-%M-%S", "%d/%b/%Y:%H:%M:%S"),
    *("%a %b %d %H:%M:%S %Y", "%H:%M:%S %d/%m/%Y", "%B %d, %Y at %I:%M:%S %p", "%b %d, %Y @ %H:%M:%S.000"),
]
# Hours east of UTC, as the tz database has them.
ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9}
ZONES |= {"AKDT": -8, "HST": -10, "JST": 9, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11}
ZONES |= {"NZST": 12, "NZDT": 13, "MEZ": 1, "MESZ": 2, "+05:30": 5.5, "-0330": -3.5, "-08": -8, "GMT+2": 2}
ZONED = ["%Y-%m-%d %H:%M:%S {}", "%m/%d/%Y %I:%M:%S %p {}", "%Y-%m-%dT%H:%M:%S{}"]
SECONDS = np.random.default_rng(0).integers(1_000_000_000, 1_900_000_000, 40)


def written(spelling, hours=0):
    epoch = datetime(1970, 1, 1) + timedelta(hours=hours)
    return [(epoch + timedelta(seconds=int(second))).strftime(spelling) for second in SECONDS]


def misread(write, columns):
    """The spellings whose column does not give `SECONDS`."""
    rows = [[f"time {index}" for index in range(len(columns))], *zip(*columns.values(), strict=True)]
    table = read_table(write("".join("\t".join(row) + "\n" for row in rows)))
    found = zip(columns, table.columns.values(), strict=True)
    return [name for name, column in found if column.doubt or column.values.tolist() != SECONDS.tolist()]


def test_every_spelling_of_a_time_is_read_back(write):
    spellings = [f"{date} {clock}" for date in DATES for clock in CLOCKS] + WHOLE
    assert misread(write, {spelling: written(spelling) for spelling in spellings}) == []


def test_every_zone_becomes_utc(write):
    spellings = {form.format(zone): hours for form in ZONED for zone, hours in ZONES.items()}
    spellings |= {"%a %b %d %I:%M:%S %p PST %Y": -8, "%a %b %d %H:%M:%S AEDT %Y": 11}
    assert misread(write, {spelling: written(spelling, hours) for spelling, hours in spellings.items()}) == []


def test_numbers_under_the_name_of_a_time_are_times(write):
    columns = {f"unix {scale}": [str(second * scale) for second in SECONDS] for scale in (1, 1000, 10**6)}
    columns["spreadsheet"] = [f"{25_569 + second / 86_400:.6f}" for second in SECONDS]
    columns["some cells"] = columns["spreadsheet"][:15] + written("%Y-%m-%d %H:%M:%S")[15:]
    assert misread(write, columns) == []


def test_a_spreadsheets_date_and_share_of_the_day_are_joined(write):
    columns = read_table(write("Date,Time,v\n45323,0.25,1\n45323,0.75,2\n")).columns
    seconds = columns["Date"].values + columns["Time"].values
    assert seconds.astype("datetime64[s]").tolist() == [datetime(2024, 2, 1, 6), datetime(2024, 2, 1, 18)]


@pytest.mark.parametrize(
    ("east", "west"),
    [("Date Time, GMT-04:00", "Date Time, GMT-05:00"), ("time (UTC-4)", "Time (EST)")],
)
def test_the_zone_in_a_columns_name_holds_for_its_file(east, west, write, tmp_path):
    write(f'"{east}",t\n05/13/25 08:00:00 PM,1\n', "logs/a.csv")
    write(f'"{west}",t\n05/13/25 07:00:00 PM,2\n', "logs/b.csv")

    frame = frame_of(read_table(tmp_path / "logs/*.csv"))

    assert list(frame) == [east, "t", "file"]
    assert frame[east].tolist() == [datetime(2025, 5, 14)] * 2
