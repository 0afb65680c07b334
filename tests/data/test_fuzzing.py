"""Damaged files end in a result or in our own error. WSNMERGE_FUZZ sets the number of files of each kind."""

import gzip
import io
import os
import random
from contextlib import suppress

import pandas as pd
import pytest

from wsnmerge.data.inspection import inspect
from wsnmerge.data.site.links import read_links
from wsnmerge.data.site.positions import read_positions
from wsnmerge.data.table.settings import Shaping
from wsnmerge.errors import InputError

LOG = "Title\ntime,node,v,sky,label\n,,°C,,\n" + "".join(
    f'13/01/2024 {hour:02}:30,{"ab"[hour % 2]},{hour * 7 % 5}.5,"p, q",{"xxy"[hour % 3]}\n'
    for hour in range(8)
)
SEEDS = {
    "log.csv": LOG,
    "log.txt": "2024-01-31 10:00:01 PM 1 2,5 7\n2024-01-31 11:00:01 PM 2  8\n2024-01-31 11:30 PM 1 3,5 9\n",
    "log.arff": "@relation r\n@attribute 'v' real\n@attribute label {x,y}\n@data\n1,'x'\n?,y\n2.5,x\n",
    "positions.csv": "name;lat;lon\na;36°04'08\"S;146,95\nb;33.9 S;150,7\n",
    "positions.csc": '<?xml version="1.0"?><s><mote><pos x="1" y="2"/><id>1</id></mote>'
    "<mote><x>1</x><y>3</y></mote></s>",
    "links.k7": '{"a": 1}\ndatetime,src,dst,channel,pdr,tx_count\n'
    "2020-01-01,0,1,11,0.5,9\n2020-01-01,1,0,11,1,9\n",
    "long.csv": "entity_id,state,last_changed\n"
    + "".join(
        f"sensor.{'ab'[n % 2]}_{['temp', 'rh'][n // 2 % 2]},{n},2024-10-27 0{n // 4}:00\n" for n in range(16)
    ),
    "log.json": '{"feeds": ['
    + '{"ts": 1710367200, "node": "a", "data": {"v": 1.5, "at": [1, 2]}},' * 3
    + '{"ts": 1710367260}]}',
    "log.jsonl": '{"time": "2024-01-31", "deviceInfo": {"deviceName": "a"}, "object": {"v": 1}}\n' * 3,
    "positions.kml": "<kml><Placemark><Point><coordinates>1,2</coordinates></Point></Placemark></kml>",
    "positions.wkt": 'name,geom,gps\na,POINT (1 2),"2, 1"\nb,POINT (1 3),"3, 1"\n',
    "log.gz": gzip.compress(LOG.encode(), mtime=0),
    "log.parquet": pd.read_csv(io.StringIO(LOG), skiprows=[0, 2]).to_parquet(),
}
PIECES = [
    *"\n,;\t \"'#%-.:/\\{}0²٣\0",
    "\n\n",
    "1e999",
    "9" * 25,
    "NA",
    "24:00",
    "sep=;\n",
    "@data\n",
    "0000-00-00",
]
SETTINGS = [{}] * 5 + [
    {"skip": 1},
    {"skip": 99},
    {"separator": " "},
    {"columns": list("abc")},
    {"ragged": "pad"},
]


def damaged(content, rng):
    data = bytearray(content if isinstance(content, bytes) else content.encode())
    for _ in range(rng.randint(1, 6)):
        start = rng.randint(0, len(data))
        stop = start + rng.choice([0, 0, 0, 1, 1, 5, 40, 1000])
        other = rng.randint(0, len(data))
        data[start:stop] = rng.choice(
            [rng.choice(PIECES).encode(), b"", rng.randbytes(1), data[other : other + 30]]
        )
    return bytes(data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SEEDS)
def test_damage_ends_in_a_result_or_our_own_error(name, write, feed_of):
    reader = read_positions if "positions" in name else read_links if "links" in name else inspect
    assert reader(write(SEEDS[name], name))

    for seed in range(int(os.environ.get("WSNMERGE_FUZZ", 12))):
        rng = random.Random(seed)
        path = write(damaged(SEEDS[name], rng), name)
        with suppress(InputError):
            reader(path, Shaping(**rng.choice(SETTINGS)))
            if name == "log.csv":
                label = rng.choice(["label", {"column": "v", "bins": [2], "ahead": "2 h"}])
                feed = feed_of(
                    None, rounds=4, node="node", label=label, split=rng.choice(["time", "node", "random"])
                )
                assert all(low < high for low, high in feed.schema.ranges.values())
                assert all(len(feed.test(round_)) for round_ in range(1, 5))
