"""The same made-up readings, as many tools would export them, give the same table."""

import io
import json
import os
import random
import re

import numpy as np
import pandas as pd
import pytest

from wsnmerge.data.inspection import as_csv
from wsnmerge.data.table.settings import Shaping
from wsnmerge.data.table.shaping.nodes import split_names
from wsnmerge.data.table.shaping.understanding import understand
from wsnmerge.errors import InputError
from wsnmerge.tables.columns import find_codes

NODES = ["barn", "north_gate", "shed"]
RANDOM = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "time": pd.date_range("2025-05-12 18:00", periods=12, freq="h")
        .repeat(3)
        .strftime("%Y-%m-%dT%H:%M:%SZ"),
        "node": NODES * 12,
        "temperature": RANDOM.uniform(10, 25, 36).round(2),
        "soil_moisture": RANDOM.uniform(30, 70, 36).round(2),
    }
)
QUANTITIES = list(CLEAN.columns[2:])
LONG = CLEAN.melt(["time", "node"])
RECORDS = CLEAN.to_dict("records")


def payload(row):
    return {name: row[name] for name in QUANTITIES}


def eui(row):
    return f"70B3D5000000000{NODES.index(row['node'])}"


def seconds(row):
    return int(pd.Timestamp(row["time"]).timestamp())


def frame(row):
    return seconds(row) // 3600 % 1000


def things_stack(row):
    message = {
        "f_cnt": frame(row),
        "decoded_payload": payload(row),
        "rx_metadata": [{"rssi": -80}, {"rssi": -90}],
    }
    ids = {"device_id": row["node"], "dev_eui": eui(row)}
    return {"end_device_ids": ids, "received_at": row["time"], "uplink_message": message}


def chirpstack(row):
    device = {"tenantName": "farm", "deviceName": row["node"], "devEui": eui(row).lower()}
    return {
        "time": row["time"],
        "deviceInfo": device,
        "dr": 5,
        "object": payload(row),
        "rxInfo": [{"snr": 1}],
    }


def old_chirpstack(row):
    about = {"deviceName": row["node"], "devEUI": "AKE=", "fCnt": 3, "rxInfo": [{"time": row["time"]}]}
    return about | {"objectJSON": json.dumps(payload(row))}


def helium(row, late=0):
    heard = {"hotspots": [{"rssi": -101 - late}], "reported_at": 1000 * (seconds(row) + late), "port": 2}
    return heard | {
        "decoded": {"payload": payload(row)},
        "fcnt": frame(row),
        "dev_eui": eui(row),
        "name": row["node"],
    }


def listed(row):
    """As SenseCAP's trackers do, in a list of lists and in any order."""
    values = [{"measurementValue": row[name], "measurementId": name} for name in QUANTITIES]
    message = things_stack(row)
    message["uplink_message"]["decoded_payload"] = {"messages": [values[:: 1 - 2 * (frame(row) % 2)]]}
    return message


def untimed(row):
    return {"devEUI": eui(row), "deviceName": row["node"], "rxInfo": [{"rssi": -99}], "object": payload(row)}


def status(row):
    return {"devEUI": eui(row), "deviceName": row["node"], "batteryLevel": 75.5, "margin": 7}


def senml(node):
    rows = [row for row in RECORDS if row["node"] == node]
    first = seconds(rows[0])
    pack = [
        {"t": seconds(row) - first, "n": name, "v": row[name] - 10} for row in rows for name in QUANTITIES
    ]
    return [{"bn": f"{node}/", "bt": first, "bv": 10} | pack[0], *pack[1:]]


def pairs(node, name, order=1):
    return [[seconds(row), row[name]][::order] for row in RECORDS if row["node"] == node]


def aligned(top, form):
    return top + "".join(form.format(**row) + "\n" for row in RECORDS)


def lines(records, each="{}"):
    return "".join(each.format(json.dumps(record)) + "\n" for record in records)


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


def named(form):
    return LONG.assign(name=[form.format(*pair) for pair in zip(LONG["node"], LONG["variable"], strict=True)])


def wide(form):
    return csv(named(form).pivot(index="time", columns="name", values="value").reset_index())


def workbook(sheets):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False)
    return buffer.getvalue()


def later(times, seconds):
    return (pd.to_datetime(times) + pd.to_timedelta(seconds, "s")).dt.strftime("%Y-%m-%dT%H:%M:%SZ")


def calendar(**formats):
    times = pd.to_datetime(CLEAN["time"]).dt
    return csv(CLEAN.drop(columns="time").assign(**{name: times.strftime(f) for name, f in formats.items()}))


def resent(message, row):
    """Some readings come late, in a history with Unix times."""
    if frame(row) % 4:
        return message(row)
    late = json.dumps(message(row | {"time": "2025-05-14T00:00:00Z"}))
    history = {"history": [{"timestamp": seconds(row)} | payload(row)]}
    return json.loads(late.replace(json.dumps(payload(row)), json.dumps(history)))


BY_NODE = {node: rows.drop(columns="node") for node, rows in CLEAN.groupby("node")}
BY_DAY = {
    (node, day): part for node, rows in BY_NODE.items() for day, part in rows.groupby(rows["time"].str[:10])
}
SPELLINGS = {
    "long": csv(LONG),
    "long, newest first": csv(LONG.sort_values("time", ascending=False), sep=";", decimal=","),
    "long, other names": csv(LONG.set_axis(["when", "who", "what", "amount"], axis=1)),
    "long, name and value first": csv(
        LONG[["value", "variable", "node", "time"]].rename(columns={"variable": "sensor"})
    ),
    "long, seconds apart": csv(
        LONG.assign(time=later(LONG["time"], 7 * (LONG["variable"] != "temperature")))
    ),
    "long, exported twice": csv(pd.concat([LONG, LONG[:20]])),
    "long, with flags": csv(LONG.assign(flag=RANDOM.choice(["ok", "raw"], 72), id=range(72))),
    "long, as JSON": LONG.to_json(orient="records"),
    "long, a file for each quantity": {
        f"{name}.csv": csv(rows.drop(columns="variable")) for name, rows in LONG.groupby("variable")
    },
    "long, a file for each node": {
        f"{name}.csv": csv(rows.drop(columns="node")) for name, rows in LONG.groupby("node")
    },
    "entities": csv(
        named("sensor.{}_{}").rename(columns={"name": "entity_id", "value": "state"})[
            ["entity_id", "state", "time"]
        ]
    ),
    "entities, quantity first": csv(
        named("sensor.{1}_{0}").rename(columns={"name": "entity_id"})[["entity_id", "value", "time"]]
    ),
    "topics": csv(named("farm/{}/{}").rename(columns={"name": "topic"})[["time", "topic", "value"]]),
    "wide": (wide("{}_{}"), {"shape": "wide"}),
    "wide, quantity first": (wide("{1} ({0})"), {"shape": "wide"}),
    "wide, as Grafana labels": (wide('{1} {{node="{0}"}}'), {"shape": "wide"}),
    "JSON lines": lines(RECORDS),
    "JSON lines, on Windows": ("\r\n" + lines(RECORDS, "{}\r") + "\r\n").encode("utf-16"),
    "JSON lines, cut short": lines(RECORDS) + '{"time": "2025',
    "JSON lines, cut at the start": 'e": 1}\n' + lines(RECORDS),
    "JSON lines, nested": lines(
        {"time": row["time"], "node": row["node"], "data": payload(row)} for row in RECORDS
    ),
    "JSON, copied from a page": f"```json\n// today\n{json.dumps(RECORDS, indent=1)}\n```\n",
    "JSON lines, by devEUI": lines(CLEAN.rename(columns={"node": "devEUI"}).to_dict("records")),
    "wide, a sheet for each quantity": (
        workbook({q: CLEAN.pivot(index="time", columns="node", values=q).reset_index() for q in QUANTITIES}),
        {"shape": "wide"},
    ),
    "entities, beside their units": csv(
        named("{}_{}")
        .assign(_measurement=LONG["variable"].map({"temperature": "°C", "soil_moisture": "%"}))
        .rename(columns={"name": "entity_id"})
        .drop(columns=["node", "variable"])
    ),
    "JSON list": json.dumps(RECORDS, indent=2),
    "JSON values in a row": "".join(json.dumps(row, indent=1) for row in RECORDS),
    "JSON in a wrapper": json.dumps({"meta": {"page": 1}, "count": 36, "results": RECORDS}, indent=1),
    "JSON by columns": json.dumps({"hourly": CLEAN.to_dict("list")}),
    "JSON as pandas writes it": CLEAN.to_json(),
    "JSON with a list of names": CLEAN.to_json(orient="split"),
    "JSON by node": json.dumps({node: rows.to_dict("records") for node, rows in BY_NODE.items()}),
    "JSON of nodes with lists": json.dumps(
        [{"node": n, "log": rows.to_dict("records")} for n, rows in BY_NODE.items()]
    ),
    "JSON in a cell, as Python prints it": csv(
        CLEAN[["time", "node"]].assign(data=[str(payload(row)) for row in RECORDS])
    ),
    "Things Stack": lines(map(things_stack, RECORDS)),
    "Things Stack, stored": lines(({"result": things_stack(row)} for row in RECORDS), "{}\n"),
    "Things Stack, console": json.dumps(
        [{"name": "as.up", "time": "2030-01-01", "data": things_stack(r)} for r in RECORDS]
    ),
    "Things Stack, with a join": lines(
        [{"end_device_ids": {"device_id": "x"}, "join_accept": {}}, *map(things_stack, RECORDS)]
    ),
    "Things Stack, by MQTT": lines(map(things_stack, RECORDS), "v3/farm@ttn/devices/x/up {}"),
    "Things Stack, a file each": {
        f"up-{n}.json": json.dumps(things_stack(r), indent=1) for n, r in enumerate(RECORDS)
    },
    "Things Stack, flattened": csv(pd.json_normalize([things_stack(row) for row in RECORDS])),
    "Things Stack, in a cell": csv(
        pd.DataFrame({"id": range(36), "body": [json.dumps(things_stack(r)) for r in RECORDS]})
    ),
    "ChirpStack": lines(map(chirpstack, RECORDS)),
    "ChirpStack 3": lines(map(old_chirpstack, RECORDS)),
    "ChirpStack 3, with status events": lines(
        part for row in RECORDS for part in (status(row), old_chirpstack(row))
    ),
    "ChirpStack 3, timed by MongoDB": lines(
        untimed(row) | {"inserted_at": {"$date": row["time"]}} for row in RECORDS
    ),
    "ChirpStack 3, timed around": lines({"tst": seconds(row), "payload": untimed(row)} for row in RECORDS),
    "ChirpStack 3, timed before": "".join(
        f"{row['time']} app/1/up {json.dumps(untimed(row))}\n" for row in RECORDS
    ),
    "ChirpStack, renamed, newest first": lines(
        chirpstack(row) | {"deviceInfo": {"devEui": eui(row), "deviceName": "new" if n < 9 else row["node"]}}
        for n, row in reversed(list(enumerate(RECORDS)))
    ),
    "Helium, with frames sent again": lines(
        [*map(helium, RECORDS), *(helium(row, 200) for row in RECORDS[::5])]
    ),
    "Helium, with a list for a payload": lines(
        helium(row) | {"decoded": {"payload": [{"name": name, "value": row[name]} for name in QUANTITIES]}}
        for row in RECORDS
    ),
    "Helium, with histories": lines(resent(helium, row) for row in RECORDS),
    "Things Stack, with histories": lines(resent(things_stack, row) for row in RECORDS),
    "Things Stack, flattened, heard twice": csv(
        pd.json_normalize(
            [things_stack(row) | {"snr": n % 7} for n, row in enumerate(RECORDS + RECORDS[::5])]
        )
    ),
    "ChirpStack, among a gateway's statistics": lines(
        part for row in RECORDS for part in (chirpstack(row), {"time": row["time"], "received": frame(row)})
    ),
    "line protocol, in two precisions": "".join(
        f"air,node={r['node']} {name}={r[name]} {seconds(r)}{'000' * (r['node'] == 'shed')}\n"
        for r in RECORDS
        for name in QUANTITIES
    ),
    "a list of measurements": lines(map(listed, RECORDS)),
    "SenML": json.dumps([record for node in NODES for record in senml(node)], indent=1),
    "SenML, a pack a line": lines(map(senml, NODES)),
    "SenML, resolved": json.dumps(
        [
            {"n": f"{row['node']}:{name}", "t": seconds(row), "v": row[name]}
            for row in RECORDS
            for name in QUANTITIES
        ]
    ),
    "line protocol": "".join(
        f"open\\,air,site={row['node']} soil_moisture={row['soil_moisture']},"
        f"temperature={row['temperature']} {seconds(row)}000\n"
        for row in RECORDS
    ),
    "line protocol, a field a line": "# DDL\nCREATE DATABASE farm\n# DML\n"
    + "".join(
        f"{name},host={r['node']} value={r[name]} {seconds(r)}\n" for name in QUANTITIES for r in RECORDS
    ),
    "InfluxDB 1": json.dumps(
        {
            "results": [
                {
                    "series": [
                        {
                            "name": "air",
                            "tags": {"host": node},
                            "columns": list(rows),
                            "values": rows.to_numpy().tolist(),
                        }
                        for node, rows in BY_NODE.items()
                    ]
                }
            ]
        }
    ),
    "Prometheus": json.dumps(
        {
            "status": "success",
            "data": {
                "resultType": "matrix",
                "result": [
                    {"metric": {"__name__": name, "node": node}, "values": pairs(node, name)}
                    for name in QUANTITIES
                    for node in NODES
                ],
            },
        }
    ),
    "Graphite": json.dumps(
        [
            {"target": f"farm.{node}.{name}", "datapoints": pairs(node, name, -1)}
            for node in NODES
            for name in QUANTITIES
        ]
    ),
    "a list of pairs for each quantity": lines(
        {"node": node} | {name: pairs(node, name) for name in QUANTITIES} for node in NODES
    ),
    "aligned": aligned(
        "Station list of 2025, 3 nodes\n\ntime                  node        temperature  soil_moisture\n",
        "{time}  {node:10} {temperature:12} {soil_moisture:14}",
    ),
    "sheets, and one of notes": workbook({"About": pd.DataFrame({"by": ["me"]})} | BY_NODE),
    "a sheet for each day": workbook(dict(iter(CLEAN.groupby(CLEAN["time"].str[:10])))),
    "a file for each node and day": {f"{node}_{day}.csv": csv(rows) for (node, day), rows in BY_DAY.items()},
    "a folder for each day": {f"{day}/{node}.csv": csv(rows) for (node, day), rows in BY_DAY.items()}
    | {"README.txt": "Logs"},
    "a folder for each node": {f"{node}/{day}.csv": csv(rows) for (node, day), rows in BY_DAY.items()},
    "blocks": csv(CLEAN[:18]) + "\n" + csv(CLEAN[18:].iloc[:, ::-1]),
    "short blocks": "".join(csv(CLEAN[n : n + 3].iloc[:, :: 1 - 2 * (n % 2)]) for n in range(0, 36, 3)),
    "an installation date first": csv(
        CLEAN.assign(installed=["2020-01-05", "2021-03-01", "2020-01-05"] * 12).iloc[:, [4, 0, 1, 2, 3]]
    ),
    "a day before the time": csv(CLEAN.assign(day=CLEAN["time"].str[:10]).iloc[:, [4, 0, 1, 2, 3]]),
    "a site before its devices": csv(
        CLEAN.rename(columns={"node": "Serial_No"}).assign(site=["a", "a", "b"] * 12).iloc[:, [4, 0, 1, 2, 3]]
    ),
    "nodes under any name": csv(CLEAN.rename(columns={"node": "Bezeichnung"})),
}


@pytest.fixture
def tidied(write, tmp_path):
    def tidied(content, **settings):
        """The tidy table and its notes, of one file or of a folder given as a dict."""
        if isinstance(content, dict):
            (tmp_path / "logs").mkdir()
            for name, text in content.items():
                write(text, f"logs/{name}")
        found = understand(
            tmp_path / "logs" if isinstance(content, dict) else write(content), Shaping(**settings)
        )
        text, notes = as_csv(found, settings.get("zone"))
        return pd.read_csv(io.BytesIO(text)), " ".join([*found.table.notes, *found.notes, *notes])

    return tidied


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_shape_gives_the_same_readings(spelling, tidied):
    content, settings = found if isinstance(found := SPELLINGS[spelling], tuple) else (found, {})
    pd.testing.assert_frame_equal(tidied(content, **settings)[0], CLEAN, check_like=True)


def is_text(spelt):
    content = spelt[0] if isinstance(spelt, tuple) else spelt
    return isinstance(content, str) and content.count("\n") > 2


DAMAGES = {
    "half a line is lost": lambda line: line[: len(line) // 2] + "\n",
    "a line's end is lost": lambda line: line.rstrip("\n"),
    "a separator is lost": lambda line: re.sub(r"(?<!\\)[,;]| +", "", line, count=1),
    "a cell is added": lambda line: re.sub(r"(\d[.,]\d+)([,; ]|$)", r"\1\2 7,5;3 9\2", line, count=1),
    "a number is garbled": lambda line: re.sub(r"(\d\d)([.,]\d)", r"\1~\2", line, count=1),
    "a time is garbled": lambda line: re.sub(r"(2025-|\b17\d\d)(\d)", r"\1~\2", line, count=1),
    "empty lines": lambda line: f"\n{line}\n\n",
}


@pytest.mark.parametrize("spelling", [name for name, text in SPELLINGS.items() if is_text(text)])
def test_a_damaged_copy_gives_the_table_or_a_refusal(spelling, tidied):
    """WSNMERGE_FUZZ sets the number of copies."""
    content, settings = found if isinstance(found := SPELLINGS[spelling], tuple) else (found, {})
    rng = random.Random(spelling)
    for _ in range(int(os.environ.get("WSNMERGE_FUZZ", 2))):
        text = content.splitlines(keepends=True)
        name, place = rng.choice(list(DAMAGES)), rng.randint(len(text) // 3, max(len(text) - 3, 1))
        text[place] = DAMAGES[name](text[place])
        try:
            table = tidied("".join(text), **settings)[0]
        except InputError:
            assert name != "empty lines"
        else:
            pd.testing.assert_frame_equal(table, CLEAN, check_like=True, obj=f"{name}: {text[place]}")


def test_numbered_nodes_in_the_names_need_no_setting_and_others_get_a_note(tidied):
    text = wide("{}_{}")
    assert "`shape: wide`" in tidied(text)[1]
    for number, node in enumerate(NODES):
        text = text.replace(node, f"n{number}")
    assert tidied(text)[0]["temperature"].tolist() == CLEAN["temperature"].tolist()


@pytest.mark.parametrize(
    "frame",
    [
        CLEAN.assign(type=RANDOM.choice(["rain", "wind"], 36)).drop(columns="soil_moisture"),
        CLEAN.assign(sky=RANDOM.choice(["rain", "wind"], 36), value=1.5 + CLEAN["temperature"]),
        CLEAN.rename(columns={"temperature": "value"}).drop(columns="soil_moisture"),
        CLEAN[["time", "node"]].assign(heat=CLEAN["temperature"], state=["calm"] * 30 + ["fire"] * 6),
    ],
)
def test_a_tidy_table_is_left_as_it_is(frame, tidied):
    table, notes = tidied(csv(frame))
    pd.testing.assert_frame_equal(table, frame)
    assert not notes


def history(*rows):
    return "entity_id,state,last_changed\n" + "".join(f"{e},{s},2025-05-{t}:00Z\n" for e, s, t in rows)


def test_what_is_logged_on_change_is_carried_for_a_stated_time(tidied):
    times = ["12T00:00", "12T01:00", "12T02:00", "12T03:00", "12T04:00", "14T00:00"]
    text = history(
        *(
            (f"sensor.{room}_temperature", n, time)
            for room in ("hall", "loft")
            for n, time in enumerate(times)
        ),
        *(("binary_sensor.hall_door", s, times[n]) for n, s in ((0, "on"), (2, "unavailable"), (3, "off"))),
    )

    def door(**settings):
        table, notes = tidied(text, **settings)
        return table[table["node"] == "hall"]["door"].fillna("").tolist(), notes

    assert door()[0] == ["on", "on", "", "off", "off", ""]
    assert "for up to 1 day" in door()[1]
    assert door(carry="30 min")[0] == ["on", "", "", "off", "", ""]


def test_a_long_table_without_times_is_refused(tidied):
    with pytest.raises(InputError, match=r"line 38: .*`shape: long` and name the `time`"):
        tidied(csv(LONG.drop(columns="time")))


def test_quantities_may_be_numbered(tidied):
    numbered = LONG.assign(type=(LONG["variable"] == "temperature") + 1).drop(columns="variable")
    assert tidied(csv(numbered))[0]["2"].tolist() == CLEAN["temperature"].tolist()


def test_a_lost_value_of_a_steady_log_stays_missing(tidied):
    assert tidied(csv(LONG.drop(40)))[0]["soil_moisture"].isna().sum() == 1


def test_two_values_at_a_time_are_told_apart_or_both_kept(tidied):
    deep = pd.concat([LONG.assign(depth=10), LONG.assign(depth=30, value=LONG["value"] + 1)])
    assert tidied(csv(deep))[0]["temperature 30"].tolist() == pytest.approx(CLEAN["temperature"] + 1)
    table, notes = tidied(csv(deep.drop(columns="depth")))
    assert (len(table), "another value at the same time" in notes) == (72, True)


def test_a_quantity_in_two_units_is_converted_or_refused(tidied):
    rows = LONG.assign(unit=np.where(LONG["node"] == "shed", "kW", "W"))
    assert tidied(csv(rows))[0]["temperature"][2] == pytest.approx(1000 * CLEAN["temperature"][2])
    with pytest.raises(InputError, match="mixes numbers in °C, °F"):
        tidied(csv(rows.replace({"kW": "°F", "W": "°C"}).assign(extra=1)), shape="long")


def test_a_run_reshapes_a_table_only_if_its_scenario_says_so(feed_of):
    text = csv(LONG.assign(label=np.where(LONG["value"] > 20, "high", "low")))
    warm = {"node": "node", "label": {"column": "temperature", "bins": [18]}, "split": "random"}
    for settings in (warm, {"node": "node", "attributes": ["value"]}):
        with pytest.raises(InputError, match=r"mixes quantities.*`shape: long`"):
            feed_of(text, NODES, **settings)

    feed = feed_of(text, NODES, node="node", attributes=["value"], split="random", shape="tidy")
    assert feed.total + len(feed.test(1)) == len(LONG)
    for content, shape in ((text, {"shape": "long"}), (SPELLINGS["SenML"], {})):
        feed = feed_of(content, NODES, **warm, **shape)
        assert feed.total + len(feed.test(1)) == len(CLEAN)


@pytest.mark.parametrize(
    ("names", "nodes"),
    [
        ("living_room_temp living_room_rh dining_room_temp dining_room_rh", "living_room dining_room"),
        ("node_1_a node_1_b node_2_a node_2_b node_3_a", "node_1 node_2 node_3"),
        ("hall_battery_level hall_battery_voltage loft_battery_level loft_temperature", "hall loft"),
        ("water_tank_temperature water_tank_level shed_temperature shed_level", "water_tank shed"),
        ("t_1 t_2 h_1 h_2", "1 2"),
    ],
)
def test_names_are_cut_between_node_and_quantity(names, nodes):
    assert {node for node, _ in split_names(names.split())} == set(nodes.split())


@pytest.mark.parametrize("order", ["as logged", "newest first", "by local time", "long"])
@pytest.mark.parametrize(
    ("start", "said"), [("2024-10-26 22:00", "repeated"), ("2024-03-30 22:00", "missing")]
)
def test_local_times_cross_a_change_of_the_clocks(order, start, said, tidied):
    times = pd.date_range(start, periods=12, freq="30min", tz="UTC").repeat(3)
    log = CLEAN.assign(time=times.tz_convert("Europe/Berlin").strftime("%Y-%m-%d %H:%M"))
    logs = {
        "as logged": log,
        "newest first": log[::-1],
        "by local time": log.sort_values("time", kind="stable"),
    }
    text = csv(logs.get(order, log.melt(["time", "node"])))

    assert f"An hour is {said}" in tidied(text)[1]
    expected = CLEAN.assign(time=times.strftime("%Y-%m-%dT%H:%M:%SZ"))
    pd.testing.assert_frame_equal(tidied(text, zone="Europe/Berlin")[0], expected)


def test_a_zone_leaves_times_that_state_their_own(tidied):
    text = "time,t\n2024-01-01 12:00,1\n2024-01-01 12:00 PST,2\n2024-01-01T21:00:00Z,3\n"
    assert tidied(text, zone="UTC+5:30")[0]["time"].str[11:].tolist() == [
        "06:30:00Z",
        "20:00:00Z",
        "21:00:00Z",
    ]
    assert "not '2024-01-01 12:00'" in tidied(text)[1]


@pytest.mark.parametrize(
    ("readings", "extra", "codes"),
    [
        ((15, 25), [-127] * 4 + [85] * 4, {-127, 85}),
        ((0, 90), [85] * 40, set()),
        ((5, 30), [-999] * 50 + [-998, -500], {-999, -998}),
        ((990, 1030), [0] * 5 + [-9999] * 9, {0, -9999}),
        ((15, 25), [32766] * 9 + [32767] * 9 + [777] * 9, {777, 32766, 32767}),
        ((0, 5), [0] * 500 + [40], set()),
    ],
)
def test_every_repeated_code_far_from_the_readings_is_found(readings, extra, codes):
    values = np.append(np.random.default_rng(1).uniform(*readings, 200).round(1), extra)
    assert set(find_codes(values)) == codes


def test_an_error_code_is_missing_in_its_own_column_unless_it_is_kept(tidied):
    log = CLEAN.assign(soil_moisture=np.arange(36) % 12 + 80, node=[1, 2, 999] * 12)
    log.loc[[3, 9], "temperature"] = 85

    assert tidied(csv(log))[0].isna().sum().tolist() == [0, 0, 2, 0]
    assert tidied(csv(log), codes="keep")[0]["temperature"].max() == 85


def test_a_far_value_that_is_no_known_code_stays_until_it_is_listed(tidied):
    log = CLEAN.copy()
    log.loc[[3, 9, 20], "temperature"] = 777

    assert '`missing: ["temperature=777"]`' in tidied(csv(log))[1]
    assert tidied(csv(log), missing=["temperature=777"])[0].isna().sum().tolist() == [0, 0, 3, 0]


def test_a_run_takes_an_error_code_as_missing(feed_of):
    log = CLEAN.assign(label=["x", "y"] * 18)
    log.loc[[4, 11], "temperature"] = -9999

    feed = feed_of(csv(log), NODES, node="node", test="log.csv")

    assert np.flatnonzero(np.isnan(feed.test(1).x[:, 0])).tolist() == [4, 11]


def test_two_devices_of_one_name_go_by_their_euis(tidied):
    uplinks = lines(map(chirpstack, RECORDS)).replace("shed", "barn")
    flat = csv(CLEAN.assign(devEui=[eui(row) for row in RECORDS]).rename(columns={"node": "deviceName"}))

    for text in (uplinks, flat.replace("shed", "barn")):
        assert set(tidied(text)[0]["node"]) == {"70b3d50000000000", "north_gate", "70b3d50000000002"}


def test_a_history_in_an_uplink_keeps_its_own_times(tidied):
    uplinks = [things_stack(row) | {"received_at": "2025-05-14T00:00:00Z"} for row in RECORDS[:3]]
    for uplink, node in zip(uplinks, NODES, strict=True):
        log = [{"ts": seconds(row)} | payload(row) for row in RECORDS if row["node"] == node]
        uplink["uplink_message"]["decoded_payload"] = {"log": log}
    pd.testing.assert_frame_equal(tidied(lines(uplinks))[0], CLEAN)


def test_one_field_of_two_measurements_is_two_quantities(tidied):
    text = "air,node=a t=20.5,rh=4 1747000000\nsoil,node=a t=9i 1747000002\nair,node=a t=21.5 1747000600\n"
    assert tidied(text)[0].fillna(0)[["t air", "t soil"]].to_numpy().tolist() == [[20.5, 9], [21.5, 0]]


def test_a_thermostats_further_cells_are_quantities_of_its_room(tidied):
    times = [f"2025-05-12T0{hour}:00:00.000Z" for hour in range(4)]
    text = "entity_id,state,last_changed,current_temperature,hvac_action,"
    text += "target_temp_high,target_temp_low,temperature\n"
    for hour, time in enumerate(times):
        for warmth, room in ((20, "living_room"), (10, "loft")):
            text += f"climate.{room},heat,{time},{warmth + hour}.5,idle,,,{warmth + 2}\n"
            text += (
                f"sensor.{room}_temperature,{warmth + hour},{time}\nsensor.{room}_humidity,5{hour},{time}\n"
            )

    table = tidied(text)[0].set_index(["time", "node"])

    assert len(table) == 8
    names = ["temperature", "humidity", "current_temperature", "target_temperature"]
    assert table.loc[("2025-05-12T03:00:00Z", "loft"), names].tolist() == [13, 53, 13.5, 12]


def test_the_chips_of_a_station_are_one_node(tidied):
    header = "sensor_id;sensor_type;location;lat;lon;timestamp"
    chips = {"SDS011": ("P1", 0), "DHT22": ("temperature", 1), "BME280": ("temperature", 2)}
    files = {
        f"2025-05-12_{chip}_sensor_{place}{late}.csv": f"{header};{name}\n"
        + "".join(
            f"{place}{late};{chip};{place};48;9;2025-05-12T00:{3 * n:02}:0{late};{place + n}.{late}\n"
            for n in range(6)
        )
        for place in (31, 47)
        for chip, (name, late) in chips.items()
    }

    table = tidied(files)[0]

    assert len(table) == 12
    last = {
        "time": "2025-05-12T00:15:00",
        "node": 47,
        "P1": 52,
        "temperature DHT22": 52.1,
        "temperature BME280": 52.2,
    }
    assert table.iloc[-1].to_dict() == last


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("YYYYMMDD,HH", "20240229,23|20240229,24|20240301,1"),
        ("#YY,MM,DD,hh,mm", "2024,02,29,23,00|2024,03,01,00,00|2024,03,01,01,00"),
        ("DY,MO,YEAR,HR", "29,2,24,23|1,3,24,0|1,3,24,1"),
        ("Year,DOY,HHMM", "2024,60,2300|2024,61,0|2024,61,100"),
        ("Tag,Stunde", "20240229,23|20240301,0|20240301,1"),
        ("date,hour,minute", "2024-02-29,23,0|2024-03-01,0,0|2024-03-01,1,0"),
        ("YYYYMMDDHH", "2024022923|2024030100|2024030101"),
    ],
)
def test_times_in_coded_columns(names, cells, tidied):
    units = "#yr,mo,dy,hr,mn,degC\n" if names.startswith("#") else ""
    table = tidied(
        f"{names},T\n{units}" + "".join(f"{row},{n}.5\n" for n, row in enumerate(cells.split("|")))
    )[0]

    assert table.to_dict("list") == {
        "time": ["2024-02-29T23:00:00", "2024-03-01T00:00:00", "2024-03-01T01:00:00"],
        "T": [0.5, 1.5, 2.5],
    }


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("[" * 100_000, {}, "levels deep"),
        ('{"a":' * 100 + "1" + "}" * 100, {}, "levels deep"),
        ("<kml>" + "<a>" * 100 + "</a>" * 100 + "</kml>", {}, "levels deep"),
        ('<!DOCTYPE kml [<!ENTITY a "b">]><kml>&a;</kml>', {}, "entities"),
        (json.dumps(RECORDS, indent=1)[:-40], {}, r"line \d+: This is not valid JSON"),
        (
            lines([{"end_device_ids": {}, "uplink_message": {"frm_payload": "AA=="}}] * 2),
            {},
            "payload formatter",
        ),
        (csv(CLEAN), {"shape": "long"}, "`quantity` and `value`"),
        (csv(CLEAN), {"shape": "wide"}, "`node`"),
        ("time,t\n01/02/2024,1\n02/02/2024,2\n", {}, "`dates: day-first`"),
        (json.dumps([{"bn": "a:", "n": "t", "t": -5, "v": 1}]), {}, "unknown moment"),
        (lines(senml("barn")), {}, "no pack"),
        (
            lines(row | {"wave": [1, 2, 3, 4]} for row in RECORDS),
            {},
            "lists of values in wave.*`ragged: drop`",
        ),
        (
            csv(
                LONG.assign(variable=LONG["variable"].str[0].map(ord), unit=["°C"] * 36 + ["%"] * 36)
            ).replace("variable,value", "k,v"),
            {},
            "line 38: One column mixes",
        ),
        (
            csv(CLEAN.assign(temperature=CLEAN["temperature"].astype(str) + ["", "", "*"] * 12)),
            {},
            r"line 4: .*\*",
        ),
        (
            "".join(f"00{n}72503014732202501011{n}514+40779-073880FM-15+0003 ADDGA1 SYN\n" for n in range(9)),
            {},
            "packed",
        ),
        ("t,rh\n20,5,61\n20,7,62\n", {}, "line 1: The header has 2 names"),
    ],
    ids=range(16),
)
def test_what_cannot_be_understood_names_the_cause(content, settings, message, tidied):
    with pytest.raises(InputError, match=message):
        tidied(content, **settings)


def test_text_that_a_spreadsheet_would_run_stays_text(write):
    log = write(csv(CLEAN.replace({"barn": "=1+1", "shed": 'a "b", c'})))
    text = as_csv(understand(log, Shaping()), None)[0]

    assert b",=" not in text
    assert as_csv(understand(write(text), Shaping()), None)[0] == text


def test_nodes_that_were_saved_as_floats_keep_their_numbers(write):
    log = write("time,node,t\n2024-01-01,1.0,5.5\n2024-01-01,2.0,6\n2024-01-02,1.0,7\n2024-01-02,2.0,8\n")

    assert as_csv(understand(log, Shaping()), None)[0].split()[1] == b"2024-01-01T00:00:00,1,5.5"


def test_a_dot_after_a_name_makes_no_other_column(tidied):
    dotted = csv(LONG.set_axis(["time.", "node.", "sensor.", "val."], axis=1).assign(level=LONG["value"] / 7))
    files = {"a.csv": csv(CLEAN[:18]), "b.csv": csv(CLEAN[18:]).replace("temperature", "temperature.")}

    pd.testing.assert_frame_equal(tidied(dotted)[0], CLEAN)
    pd.testing.assert_frame_equal(tidied(files)[0], CLEAN)


@pytest.mark.parametrize(
    "formats",
    [
        {"Year": "%Y", "Month": "%m", "Day": "%d", "Time": "%H:%M"},
        {"Year": "%Y", "Month": "%m", "Day": "%d", "Hour24": "%H"},
        {"Año": "%Y", "Mes": "%m", "Día": "%d", "Hora": "%H"},
        {"Date": "%m/%d/%Y", "Hour (PST)": "%H00"},
        {"UTC_DATE": "%Y%m%d", "UTC_TIME": "%H%M"},
    ],
)
def test_no_part_of_a_time_in_several_columns_is_lost(formats, tidied):
    table = tidied(calendar(**formats))[0]
    pd.testing.assert_frame_equal(table.assign(time=table["time"].str[:19] + "Z"), CLEAN)


@pytest.mark.parametrize("humidity", [[31, 58, 44], [31, 88, 100]])
def test_a_humidity_called_hr_is_no_hour(humidity, tidied):
    days = pd.DataFrame({"time": ["2025-05-12", "2025-05-13", "2025-05-14"], "HR (%)": humidity})
    pd.testing.assert_frame_equal(tidied(csv(days))[0], days.assign(time=days["time"] + "T00:00:00"))


@pytest.mark.parametrize("dates", ["epoch", "iso"])
@pytest.mark.parametrize("orient", ["columns", "split"])
@pytest.mark.filterwarnings("ignore:.*epoch")
def test_the_index_of_pandas_is_the_time(orient, dates, tidied):
    rows = BY_NODE["barn"].reset_index(drop=True)
    indexed = rows.set_index(pd.to_datetime(rows["time"]))[QUANTITIES]
    pd.testing.assert_frame_equal(tidied(indexed.to_json(orient=orient, date_format=dates))[0], rows)


def test_times_never_become_the_names_of_columns(tidied):
    series = [{"host": node, "dps": dict(pairs(node, "temperature"))} for node in NODES]
    with pytest.raises(InputError, match="lists of values in dps"):
        tidied(json.dumps(series))


def test_a_quantity_in_senml_may_have_any_name(tidied):
    names = {"temperature": "pm2.5", "soil_moisture": "pm10"}
    pack = [{"n": f"{r['node']}:{names[q]}", "t": seconds(r), "v": r[q]} for r in RECORDS for q in QUANTITIES]
    pd.testing.assert_frame_equal(tidied(json.dumps(pack))[0], CLEAN.rename(columns=names))


def test_a_field_of_influxdb_is_never_the_node(tidied):
    point = '%,entity_id={}_{} value={},icon_str="mdi" {}\n'
    table = tidied(
        "".join(point.format(r["node"], q, r[q], seconds(r)) for r in RECORDS for q in QUANTITIES)
    )[0]
    assert table.to_numpy().tolist() == CLEAN.to_numpy().tolist()


def test_the_elements_of_a_climate_record_are_quantities(tidied):
    names = {"temperature": "TMAX", "soil_moisture": "PRCP"}
    text = csv(LONG.replace(names).set_axis(["time", "ID", "ELEMENT", "DATA_VALUE"], axis=1))
    pd.testing.assert_frame_equal(tidied(text)[0], CLEAN.rename(columns=names))


def test_both_codes_of_a_sound_value_may_alternate(tidied):
    rows = CLEAN[["time", "node"]].assign(TMP=[f"+{100 + n:04},{'15'[n % 2]}" for n in range(36)])
    assert tidied(csv(rows))[0]["TMP"].tolist() == list(range(100, 136))
