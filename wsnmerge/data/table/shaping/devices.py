"""What a format says of its nodes: LoRaWAN's EUIs, Home Assistant's thermostats, a station's chips."""

import re
from base64 import b64decode

import numpy as np
import pandas as pd
import pyarrow as pa

from wsnmerge.arrays import Floats
from wsnmerge.notes import Note
from wsnmerge.tables.columns import Column
from wsnmerge.tables.formats.platforms import FIELD, MEASUREMENT, VALUE, payload_among
from wsnmerge.tables.layout.body import HOME_ASSISTANT
from wsnmerge.tables.layout.cells import TEXT
from wsnmerge.tables.names import key, some, without_path
from wsnmerge.tables.table import FILE, Table
from wsnmerge.units import counted

PART = "::"
"""Between an entity and one of its attributes."""
_REPEATED_WITHIN = 1800
"""Seconds. A frame counter recurs after a reboot too, but rarely this soon with the same payload."""


def by_eui(table: Table, timing: list[Column]) -> Table:
    """A LoRaWAN device is its DevEUI. It goes by its latest name, unless another device has that too."""
    called = {"".join(without_path(name)): column for name, column in table.columns.items()}
    name = called.get("devicename") or called.get("deviceid") or called.get("device")
    if not (name and (eui := called.get("deveui"))):
        return table
    euis = pd.Series(map(_hexadecimal, eui.texts.to_pylist()), dtype=str)
    unset = (euis.str.strip("0") == "").to_numpy()
    real = euis.str.fullmatch("[0-9a-f]{16}").to_numpy() & ~unset
    table.refuse(eui, ~(real | unset | eui.absent)[eui.codes] & real.any(), "DevEUI", "Mend the file.")
    taken = sum((column.values for column in timing), np.zeros(len(table)))
    written, own = name.cells(np.arange(len(table))).to_pandas(), euis.iloc[eui.codes].reset_index(drop=True)
    # A placeholder tells no more than the name does.
    devices = own.where(real[eui.codes], written + " " + own).where(own != "")
    latest = written.iloc[np.argsort(taken, kind="stable")].groupby(devices).last()
    latest = latest.where(~latest.map(key).duplicated(keep=False) & (latest != ""), latest.index)
    names = devices.map(latest).fillna(written).astype(str)
    if changed := ("'" + written + "' is '" + names + "'")[names != written].unique().tolist():
        table.columns[name.name] = Column.of(name.name, pa.array(names.to_numpy(), TEXT))
        table.row_notes.append(Note("eui", f"A device is its DevEUI, whatever its name: {some(changed)}."))
    return _without_repeats(table, called["fcnt"], names, taken) if "fcnt" in called else table


def _hexadecimal(eui: str) -> str:
    """ChirpStack 3 may write an EUI in base 64."""
    coded = re.fullmatch(r"[A-Za-z\d+/]{11}=", eui)
    return b64decode(eui).hex() if coded else re.sub("[-: ]", "", eui.lower())


def _without_repeats(table: Table, counter: Column, names: "pd.Series[str]", taken: Floats) -> Table:
    """A frame that is sent again, or handed on twice, has the same counter and payload."""
    payload = [table.columns[name] for name in payload_among(table.columns) or table.columns]
    frames = {c.name: c.codes for c in (counter, *payload) if c.type != "time" and c.name != FILE}
    alike = pd.util.hash_pandas_object(pd.DataFrame(frames | {"": names}), index=False)
    steps = pd.Series(taken).sort_values(kind="stable").groupby(alike).diff().sort_index()
    counts = (pd.Series(counter.values).groupby(names).transform("nunique") > 1) & ~counter.missing
    rows = np.flatnonzero(~((steps < _REPEATED_WITHIN) & (counts | ((steps == 0) & (taken != 0)))))
    if len(rows) == len(table):
        return table
    note = Note("repeated-frames", f"Left out {counted(len(table) - len(rows), 'repeated frame')}.")
    return table.rearranged({name: each.cells(rows) for name, each in table.columns.items()}, rows, [note])


def with_thermostats(table: Table) -> Table:
    """In Home Assistant's history, an entity's further cells become rows of their own."""
    if list(map(key, table.columns))[:3] != HOME_ASSISTANT:
        return table
    entity, state, time, *others = (column for name, column in table.columns.items() if name != FILE)
    has_parts = entity.matching(r"(?:climate|humidifier|water_heater)\..*")
    if not has_parts.any():
        return table
    parts = [(state, np.flatnonzero(~has_parts), ""), (state, np.flatnonzero(has_parts), f"{PART}mode")]
    for column in others:
        # `temperature` and `humidity` are what the device is set to reach.
        name = re.sub("^(?=temperature|humidity)", "target_", re.sub(r"_\d$", "", column.name))
        parts.append((column, np.flatnonzero(~column.missing), PART + name))
    rows = np.concatenate([own for _, own, _ in parts])
    names = pa.array([name + end for _, own, end in parts for name in entity.cells(own).to_pylist()], TEXT)
    values = pa.concat_arrays([column.cells(own) for column, own, _ in parts])
    return table.rearranged({entity.name: names, state.name: values, time.name: time.cells(rows)}, rows, [])


def by_station(table: Table) -> Table:
    """sensor.community has an id for each chip. The chips of a `location` are joined, as a long table."""
    names = ("sensor_id", "sensor_type", "location", "lat", "lon", "timestamp")
    known = [column for column in map(table.find, names) if column]
    others = (column for column in table.columns.values() if column.type == "number" and column not in known)
    parts = {column: np.flatnonzero(~column.missing) for column in others if column.name != FILE}
    if len(known) < len(names) or known[0].distinct <= known[2].distinct or table.find("value") or not parts:
        return table
    rows = np.concatenate(list(parts.values()))
    cells = {column.name: column.cells(rows) for column in known[2:]} | {MEASUREMENT: known[1].cells(rows)}
    cells[FIELD] = pa.array([column.name for column, own in parts.items() for _ in range(len(own))], TEXT)
    cells[VALUE] = pa.concat_arrays([column.cells(own) for column, own in parts.items()])
    return table.rearranged(cells, rows, [Note("stations", "The chips of a `location` are one node.")])
