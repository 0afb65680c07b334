import bz2
import gzip
import io
import zipfile
from datetime import date, datetime, time

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.tables.frames import frame_of
from wsnmerge.data.inspection import inspect
from wsnmerge.errors import InputError
from wsnmerge.tables import files
from wsnmerge.tables.options import TableFormat
from wsnmerge.tables.table import read_table

PLAIN = "site,t °C,state\nKöln,1.5,on\nBonn,,off\nKöln,-2.25,on\n"


def cells(path, **settings):
    frame = frame_of(read_table(path, TableFormat(**settings)))
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def said(path, **settings):
    return " ".join(read_table(path, TableFormat(**settings)).notes)


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log.csv", content)
    return buffer.getvalue()


def saved(method):
    buffer = io.BytesIO()
    getattr(pd.read_csv(io.StringIO(PLAIN)), method)(buffer, index=False)
    return buffer.getvalue()


SPELLINGS = {
    **{
        code: PLAIN.encode(code)
        for code in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
    },
    **{f"ends in {end!r}": PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",\n", "\n,,\n")},
    **{f"cut by {mark!r}": PLAIN.replace(",", mark) for mark in ("\t", ";", "|", " , ")},
    **{
        f"gap as {mark}": PLAIN.replace(",,", f",{mark},")
        for mark in ("NA", "?", "--", "#DIV/0!", "inf", "NULL")
    },
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "xlsx": saved("to_excel"),
    "parquet": saved("to_parquet"),
    "zero bytes": PLAIN.replace("Bonn", "\0\0\0Bonn") + "\x1a",
    "joined files": PLAIN.replace("Bonn", "\ufeffsite,t °C,state\nBonn"),
    "totals": PLAIN + "Total,-0.75,\n",
    "arff": "% x\n@RELATION r\n@attribute site string\n@attribute 't °C' real\n"
    "@attribute state {on,off}\n@data\n"
    "'Köln',1.5,on\n% y\nBonn,?,'off'\n\"Köln\", -2.25, on\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(spelling, write):
    assert cells(write(SPELLINGS[spelling])) == {
        "site": ["Köln", "Bonn", "Köln"],
        "t °C": [1.5, None, -2.25],
        "state": ["on", "off", "on"],
    }


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("BZ2", bz2.compress), ("zip", zipped)])
def test_an_archive_is_opened_by_its_suffix(suffix, pack, write):
    assert cells(write(pack(PLAIN.encode()), f"log.csv.{suffix}")) == cells(write(PLAIN))
    with pytest.raises(InputError, match="an archive needs"):
        cells(write(pack(PLAIN.encode() * 99)))
    with pytest.raises(InputError, match="cut short"):
        cells(write(pack(PLAIN.encode())[:-12], f"log.csv.{suffix}"))


def test_single_spaces_enclose_an_empty_cell_but_runs_only_align(write):
    assert cells(write("1 2.5 7\n2  8\n3 4.5 9\n"), columns=list("abc"))["b"] == [2.5, None, 4.5]
    assert cells(write(" 1  2.5   7\n20 13.5 8\n"), columns=list("abc"))["b"] == [2.5, 13.5]


def test_one_column_of_decimal_commas_is_not_two(write):
    assert cells(write("t\n1,5\n2,25\n")) == {"t": [1.5, 2.25]}


def test_a_header_that_lacks_the_first_name_is_moved_along(write):
    assert cells(write('"t","rh"\n"1",20.5,40\n"2",20.5,41\n'))["t"] == [20.5, 20.5]


def test_a_table_of_words_has_a_header_only_if_they_do_not_recur(write):
    assert cells(write("sky,play\nsun,yes\nrain,no\nsun,no\n"))["play"] == ["yes", "no", "no"]
    assert cells(write("sun,yes\nrain,no\nsun,no\n"))["column_2"] == ["yes", "no", "no"]


def test_settings_overrule_the_guesses(write):
    path = write("a:b\nskip:me\nx:y\n1:żółw\n-200:kot\n".encode("cp1250"))

    assert cells(path, separator=":", skip=2, encoding="cp1250", missing=[-200.0]) == {
        "x": [1.0, None],
        "y": ["żółw", "kot"],
    }


def test_a_first_row_with_a_bad_cell_is_still_a_row(write):
    path = write("node,x,y\na,oops,1\n" + "".join(f"b,{x},1\n" for x in range(5)))

    assert cells(path)["x"] == [None, 0, 1, 2, 3, 4]
    assert "first 'oops' in line 2" in said(path)


def test_a_ragged_row_is_named_with_the_setting_that_decides(write):
    path = write("a,b,c\n1,2,3\n4,5\n7,8,9\n1,2,3,4\n5,5,5\n")

    with pytest.raises(
        InputError, match=r"line 3: .*2 cells, not 3.*`ragged: pad`.*2 records.*`ragged: drop`"
    ):
        cells(path)
    assert cells(path, ragged="drop")["a"] == [1, 7, 5]
    assert cells(path, ragged="pad")["c"] == [3, None, 9, 5]


def test_a_long_log_may_have_a_damaged_row_in_200_and_an_unfinished_last_line(write):
    path = write("a,b,c\n4,5\n" + "1,2,3\n" * 200 + "7,")

    assert len(cells(path)["a"]) == 200
    assert "2 damaged records, first in line 2" in said(path)
    with pytest.raises(InputError, match="line 2"):
        cells(path, ragged="refuse")
    with pytest.raises(InputError, match="line 2"):
        cells(write("a,b,c\n4,5\n" + "1,2,3\n" * 199))


def test_a_second_header_in_another_order_is_followed(write):
    assert cells(write("t,rh\n" + "20,50\n" * 5 + "rh,t\n" + "50,20\n" * 5)) == {
        "t": [20] * 10,
        "rh": [50] * 10,
    }


def test_an_unclosed_quote_spoils_only_its_own_row(write):
    assert cells(write('a,b\n1,x\n2,"y\n3,z\n4,"w, v"\n'))["a"] == [1, 2, 3, 4]


def test_numbers_in_two_units_are_not_mixed(write):
    path = write("id,t\n1,20.5 °C\n2,68 °F\n3,21 °C\n")

    assert cells(path)["t"] == ["20.5 °C", "68 °F", "21 °C"]
    assert "°C, °F" in said(path)


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ('a,b\n"1,234",0.5\n"12,345,678",1\n', {}, [1234, 12_345_678]),
        ("a;b\n1.234,5;1\n1 000;2\n", {}, [1234.5, 1000]),
        ("a;b\n1,234;0,5\n2,345;1\n", {}, [1.234, 2.345]),
        ("a;b\n1,234;1\n2,345;1\n", {"decimal": "."}, [1234, 2345]),
        ("a;b\n1.234;0,5\n2.345;1\n", {"decimal": ","}, [1234, 2345]),
    ],
)
def test_marks_in_numbers_are_settled_by_the_table_or_a_setting(text, settings, expected, write):
    assert cells(write(text), **settings)["a"] == expected
    assert not said(write(text), **settings)


@pytest.mark.parametrize("text", ["a;b\n1,234;1\n2,345;1\n", "a;b\n1.234;0,5\n2.345;1\n"])
def test_a_mark_that_could_be_either_is_refused_on_use(text, write):
    table = read_table(write(text))

    with pytest.raises(InputError, match=r"line 2: .*`decimal"):
        table.sure(table.columns["a"])


@pytest.mark.parametrize(
    ("written", "settings", "first"),
    [
        (["01/02/2024", "13/02/2024"], {}, "2024-02-01"),
        (["01/02/2024", "01/13/2024"], {}, "2024-01-02"),
        (["01.02.24", "01.03.24"], {}, "2024-02-01"),
        (["24-02-27", "24-02-28"], {}, "2024-02-27"),
        (["01/02/2024 23:00", "02/02/2024 01:00"], {}, "2024-02-01 23:00"),
        (["01/02/2024 23:00", "01/03/2024 01:00"], {}, "2024-01-02 23:00"),
        (["01/02/2024", "02/02/2024"], {"dates": "month-first"}, "2024-01-02"),
        (["45323.5", "45324"], {}, "2024-02-01 12:00"),
        (["1st February 2024", "3. März 2024"], {}, "2024-02-01"),
        (["2024-02-01 12:30 AM", "2024-02-01 12:30 PM"], {}, "2024-02-01 00:30"),
    ],
)
def test_the_order_of_a_date_comes_from_the_column(written, settings, first, write):
    table = read_table(
        write("date,v\n" + "".join(f"{text},1\n" for text in written)), TableFormat(**settings)
    )

    assert frame_of(table)["date"].iloc[0] == pd.Timestamp(first)
    assert frame_of(table)["date"].notna().all()
    assert table.columns["date"].doubt is None


@pytest.mark.parametrize("second", ["02/02/2024", "13/02/2024,1\n02/14/2024"])
def test_dates_that_could_be_either_are_named(second, write):
    assert "`dates: day-first`" in said(write(f"date,v\n01/02/2024,1\n{second},1\n"))


def test_a_workbook_gives_its_fullest_sheet_unless_told(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["about"])
    book.active.append([7])
    page = book.create_sheet("Log")
    for row in (["Shed"], [], [None, "day", "time", "t"], [None, date(2024, 2, 1), time(6, 30), 1.234]):
        page.append(row)
    book.save(tmp_path / "log.xlsx")

    assert cells(tmp_path / "log.xlsx") == {
        "day": [datetime(2024, 2, 1)],
        "time": [pd.Timedelta("6h30min")],
        "t": [1.234],
    }
    assert cells(tmp_path / "log.xlsx", sheet="sheet") == {"about": [7]}


def test_a_pattern_joins_files_by_column_name(write, tmp_path):
    write('"T (LGR S/N: 1)",rh\n1.5,40\n', "logs [x]/mote2.csv")
    write('RH;"T (LGR S/N: 2)"\n41;2,5\n', "logs [x]/mote10.csv")

    assert cells(tmp_path / "logs [x]/*.csv") == {
        "T": [1.5, 2.5],
        "rh": [40, 41],
        "file": ["mote2", "mote10"],
    }


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped, "to_excel", "to_parquet"])
def test_the_limit_on_size_holds_for_what_is_unpacked(pack, write, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 20_000)
    frame, buffer = pd.DataFrame({"a": ["x" * 100] * 1000}), io.BytesIO()
    if isinstance(pack, str):
        getattr(frame, pack)(buffer)
    else:
        buffer.write(pack(frame.to_csv().encode()))

    assert pack is bytes or buffer.tell() < 20_000
    with pytest.raises(InputError, match="20,000 bytes"):
        read_table(write(buffer.getvalue(), {gzip.compress: "log.gz", zipped: "log.zip"}.get(pack, "log")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no table"),
        ("<html><p>", "HTML"),
        (bytes(range(256)), "not text"),
        (b"\xd0\xcf\x11\xe0", "xlsx"),
    ],
)
def test_what_is_no_table_is_refused(content, message, write):
    with pytest.raises(InputError, match=message):
        read_table(write(content))


def test_inspect_counts_rows_gaps_and_means(write):
    report = inspect(write(PLAIN)).as_dict()

    assert report["rows"] == 3
    assert [[column[part] for part in ("type", "missing", "mean")] for column in report["columns"]] == [
        ["text", 0, None],
        ["number", 1, np.mean([1.5, -2.25])],
        ["text", 0, None],
    ]


def test_parquet_keeps_its_times_and_leaves_out_lists(tmp_path):
    when = pd.to_datetime(["2024-02-01 12:00:00.5", None]).tz_localize("Europe/Berlin")
    kinds = pd.Categorical(["a", None])
    frame = pd.DataFrame({"at": when, "kind": kinds, "v": np.float32([0.1, np.nan]), "list": [[1], [2]]})
    frame.to_parquet(tmp_path / "log.parquet")

    assert cells(tmp_path / "log.parquet") == {
        "at": [pd.Timestamp("2024-02-01 11:00:00.5"), None],
        "kind": ["a", None],
        "v": [0.1, None],
    }


def test_keys_in_cells_name_their_columns(write):
    text = "".join(f"2025-05-01T00:0{row}:00 node={row % 2} temp={row}.5\n" for row in range(4))
    frame = frame_of(read_table(write(text)))
    assert list(frame) == ["column_1", "node", "temp"]
    assert frame["temp"].tolist() == [0.5, 1.5, 2.5, 3.5]


def test_a_name_stands_over_the_values_below_it_and_a_gap_stays_in_its_column(write):
    path = write(
        "day          rain      wind  place\n"
        "2024-01-01    0.5 12   13.0  Old Mill\n"
        "2024-01-02        11    4.5  Weir\n"
        "2024-01-03   10.0  9         Old Mill\n"
    )

    assert [cells(path)[name] for name in ("rain", "wind", "place")] == [
        [0.5, None, 10],
        [13, 4.5, None],
        ["Old Mill", "Weir", "Old Mill"],
    ]


@pytest.mark.parametrize(
    ("top", "names"),
    [
        (",Wind,Wind,Rain\ntime,Speed,Chill,Rate\n", ["Wind Speed", "Wind Chill", "Rain Rate"]),
        (
            "z6,Port 1,Port 2,Port 3\nRecords: 2,T11,T11,T11\ntime,VWC,VWC,VWC\n",
            ["Port 1 VWC", "Port 2 VWC", "Port 3 VWC"],
        ),
        (",hall,,loft\ntime,t,rh,t\n", ["hall t", "hall rh", "loft t"]),
        ("[Probe]\nRange,=,20,m\nUnit,=,cm,H2O\n", ["column_2", "column_3", "column_4"]),
    ],
)
def test_a_header_may_take_several_lines_but_settings_are_none(top, names, write):
    assert list(cells(write(top + "2024-01-01,1,2,3\n2024-01-02,4,5,6\n")))[1:] == names


def test_short_rows_are_not_padded_if_they_lack_a_cell_in_the_middle(write):
    with pytest.raises(InputError, match=r"line 3: .*2 cells"):
        cells(write("rh,t,hPa\n" + "50,20,1013\n51,1012\n" * 4))


def test_the_one_word_among_readings_marks_a_gap_but_not_among_classes(write):
    found = cells(write("t,kind\n1.5,1\n" + "M,other\n" * 8 + "2,2\n"))

    assert found == {"t": [1.5, *[None] * 8, 2], "kind": ["1", *["other"] * 8, "2"]}


def test_a_quality_code_is_no_decimal(write):
    path = write(
        'WND;SLP\n"-0011,5";"10132,5"\n"+9999,9";"10120,5"\n"+0020,5";"10111,3"\n"+0031,5";"09987,5"\n'
    )

    assert cells(path) == {"WND": [-11, None, 20, 31], "SLP": [10132, 10120, None, 9987]}
    assert cells(path, decimal=",")["WND"][0] == -11.5
    assert cells(write("n;t\n1;+0020,1\n2;+0020,4\n3;+0019,8\n"))["t"] == [20.1, 20.4, 19.8]


def test_parquet_may_have_empty_rows(write):
    path = write(pd.DataFrame({"node": ["a", None, "b", ""], "t": [1.5, None, None, None]}).to_parquet())

    assert cells(path) == {"node": ["a", "b"], "t": [1.5, None]}


def test_a_final_dot_makes_no_other_class(write):
    table = read_table(write("t,state\n1.5,calm\n2.5,risk\n3.5,calm.\n4.5,calm\n"))

    codes, names = table.columns["state"].categories()

    assert [names[code] for code in codes] == ["calm", "risk", "calm", "calm"]
