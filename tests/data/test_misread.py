"""Files that look like something else: each is read rightly, or refused."""

import json

import numpy as np
import pandas as pd
import pytest

from wsnmerge.data.inspection import as_csv
from wsnmerge.data.site.links import read_links
from wsnmerge.data.site.positions import read_positions
from wsnmerge.data.table.attributes import default_columns
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.understanding import understand
from wsnmerge.errors import InputError
from wsnmerge.tables.options import TableFormat

MIDNIGHT = 1_710_374_400  # 2024-03-14, the 74th day.


def tidy(path, **settings):
    return as_csv(understand(path, Shaping(), **settings), None)[0].decode().splitlines()


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def entries(minute, temp):
    stamp = (MIDNIGHT + 60 * minute) * 1000
    return [{"name": "temp", "value": temp, "ts": stamp}, {"name": "hum", "value": 90, "ts": stamp}]


def uplink(frame, measured):
    message = {"f_cnt": frame, "decoded_payload": {"m": measured}}
    ids = {"device_id": "barn", "dev_eui": "A84041000181C60E"}
    return {"end_device_ids": ids, "received_at": f"2024-03-14T0{frame}:00:00Z", "uplink_message": message}


def test_measurements_keep_their_own_times_and_equal_ones_are_no_repeats(write):
    batch = uplink(2, entries(70, 6.5) + entries(80, 6.5))

    assert tidy(write(lines([uplink(1, entries(10, 5.5)), batch, batch]), "up.jsonl")) == [
        "time,node,temp,hum",
        "2024-03-14T00:10:00Z,barn,5.5,90",
        "2024-03-14T01:10:00Z,barn,6.5,90",
        "2024-03-14T01:20:00Z,barn,6.5,90",
    ]


def test_the_time_of_an_entry_goes_before_that_of_any_message_around_it(write):
    messages = [{"time": f"2024-03-14T0{n + 1}:00:00Z", "m": entries(60 * n, n + 0.5)} for n in range(3)]

    rows = tidy(write(lines(messages), "log.jsonl"))

    assert rows[1:] == [f"2024-03-14T0{n}:00:00Z,{n}.5,90" for n in range(3)]


@pytest.mark.parametrize("device", ["", "urn:imei:350"])
@pytest.mark.parametrize("cut", [0, 6, 8])
def test_a_path_of_lwm2m_is_a_quantity(device, cut, write):
    def pack(hour):
        values = {"/3303/0/5700": hour + 0.5, "/3304/0/5700": 90}
        time = MIDNIGHT + 3600 * hour
        return [{"bn": device + n[:cut], "n": n[cut:], "t": time, "v": v} for n, v in values.items()]

    rows = tidy(write(lines(map(pack, range(3))), "packs.jsonl"))

    assert rows[0].replace(",/", ",") == f"time,{'node,' * bool(device)}3303/0/5700,3304/0/5700"
    assert rows[1:] == [f"2024-03-14T0{n}:00:00Z,{device and device + ','}{n}.5,90" for n in range(3)]


@pytest.mark.parametrize("time", [(), ("Year", "Day", "Hour")])
@pytest.mark.parametrize(("day", "date"), [(74, "03-14"), (9, "01-09")])
def test_a_day_without_a_month_counts_through_the_year(day, date, time, write):
    path = write(f"Year,Day,Hour,temp\n2024,{day},0,5.5\n2024,{day},1,6.5\n")

    assert tidy(path, time=time) == ["time,temp", f"2024-{date}T00:00:00,5.5", f"2024-{date}T01:00:00,6.5"]


def test_a_day_beside_a_named_month_does_not(write):
    assert not understand(write("Month,Year,Day,temp\nMar,2024,1,5.5\nMar,2024,2,6.5\n"), Shaping()).timing


def test_only_the_payload_of_a_database_of_uplinks_holds_readings(write):
    row = '2024-03-14 {0:02}:00:00+00,barn,{1},{0},"{{""air"": {{""temp"": {1}.5}}}}"\n'
    path = write("time,device_name,rssi,f_port,object\n" + "".join(row.format(n, n % 3) for n in range(20)))
    table = understand(path, Shaping()).table

    assert tidy(path)[:2] == ["time,node,temp", "2024-03-14T00:00:00Z,barn,0.5"]
    assert default_columns(table, [], [], []) == [table.find("air.temp")]


@pytest.mark.parametrize("node", ["node", "dev_eui"])
@pytest.mark.parametrize("seen", [lambda n: {"size": n + 1}, lambda n: ["fox", "cat"][n % 2]])
@pytest.mark.parametrize("as_json", [True, False])
def test_an_object_is_no_payload_outside_an_export_of_uplinks(as_json, seen, node, write):
    rows = [{"time": MIDNIGHT + 3600 * n, node: "a1", "temp": n + 0.5, "object": seen(n)} for n in range(3)]
    cells = pd.DataFrame(rows).astype(str).to_csv(index=False)

    table = understand(write(lines(rows) if as_json else cells), Shaping()).table

    temp, other = default_columns(table, [], [], [])[-2:]
    assert temp.values.tolist() == [0.5, 1.5, 2.5]
    assert other.text(1) in ("2", "cat")


@pytest.mark.parametrize(("unit", "metres"), [("(in)", 2.54), ("in cm", 1), ("in metres", 100)])
def test_inches(unit, metres, write):
    positions = read_positions(write(f"id,x {unit},y {unit}\na,0,0\nb,100,0\n"))

    assert np.allclose(positions.metres, [[0, 0], [metres, 0]])


def test_a_mark_for_no_position_is_no_coordinate(write):
    path = write("id,x,y\na,0,0\nb,-9999,-9999\nc,20,40\n")

    with pytest.raises(InputError, match=r"line 3.*'-9999' is no coordinate.*`missing`"):
        read_positions(path)
    assert read_positions(path, TableFormat(missing="-9999")).names == ("a", "c")
    assert len(read_positions(write("id,x,y\na,-1000,0\nb,-999,5\nc,1000,9\n")).names) == 3


def test_the_size_of_a_room_is_no_place_on_the_globe(write):
    with pytest.raises(InputError, match="Positions need columns"):
        read_positions(write("Name;Länge;Breite\nBad;4,5;3,2\nFlur;5,5;1,2\n"))
    degrees = read_positions(write("Name;Länge;Breite\na;7,3010;46,2010\nb;7,3010;46,2030\n"))
    assert degrees.centre == pytest.approx((46.202, 7.301))


def test_a_place_may_be_called_na(write):
    assert read_positions(write("name,x,y\nEU,0,0\nNA,10,5\n")).names == ("EU", "NA")
    for names in (("1", "NA"), ("EU", "")):
        with pytest.raises(InputError, match="no name"):
            read_positions(write("name,x,y\n{},0,0\n{},10,5\n".format(*names)))


@pytest.mark.parametrize(
    ("head", "rows", "settings"),
    [
        ("time,site,temp", "{0},EU,1.{1}\n{0},NA,2.{1}\n", {}),
        ("time,region,temp", "{0},EU,1.{1}\n{0},NA,2.{1}\n", {"node": "region"}),
        ("time,site,parameter,value", "{0},EU,temp,1.{1}\n{0},NA,temp,2.{1}\n", {}),
    ],
)
def test_a_node_of_readings_may_be_called_na(head, rows, settings, write):
    path = write(head + "\n" + "".join(rows.format(f"2024-03-14 0{hour}:00", 5 - hour) for hour in range(6)))

    assert tidy(path, **settings)[1:3] == ["2024-03-14T00:00:00,EU,1.5", "2024-03-14T00:00:00,NA,2.5"]


def test_na_gets_its_rows_unless_it_is_listed_as_missing_or_stands_among_numbers(feed_of):
    def counts(other, **settings):
        text = "who,x,label\n" + f"{other},1,p\nNA,2,q\nNA,3,p\nNaN,4,q\n" * 10
        feed = feed_of(text, [other, "NA"], node="who", test="log.csv", **settings)
        return [len(feed.readings(node, 1)) for node in (0, 1)]

    assert counts("EU") == counts("EU", missing="NaN") == [10, 20]
    assert counts("EU", missing="NA") == counts("1") == [10, 0]


@pytest.mark.parametrize("head", ["src,dst,pdr\n", ""])
def test_a_link_may_end_at_na(head, write):
    links = read_links(write(head + "EU,NA,0.5\nNA,EU,0.25\nAS,NA,1\n"))

    found = set(links.rows.itertuples(index=False, name=None))
    assert found == {("EU", "NA", 0.5), ("NA", "EU", 0.25), ("AS", "NA", 1)}
