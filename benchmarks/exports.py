"""CPU time and memory of `wsnmerge tidy` on each kind of export, beside a tidy CSV."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

NODES = 20
UPLINK = (
    '{"end_device_ids":{"device_id":"%(node)s","application_ids":{"application_id":"farm"}},'
    '"received_at":"%(time)s","uplink_message":{"f_port":2,"f_cnt":1,"frm_payload":"AAECAw==",'
    '"decoded_payload":{"temperature":%(t)s,"humidity":%(h)s},'
    '"rx_metadata":[{"gateway_ids":{"gateway_id":"gw-1"},"rssi":-80,"snr":7.5}],'
    '"settings":{"data_rate":{"lora":{"bandwidth":125000,"spreading_factor":7}},"frequency":"868100000"}}}\n'
)
INFLUX = ",,0,2024-01-01T00:00:00Z,2025-01-01T00:00:00Z,%(time)s,"
# A header, and the lines of one reading.
FORMATS = {
    "tidy": ("time,node,temperature,humidity\n", "%(time)s,%(node)s,%(t)s,%(h)s\n"),
    "long": (
        "time,node,name,value\n",
        "%(time)s,%(node)s,temperature,%(t)s\n%(time)s,%(node)s,humidity,%(h)s\n",
    ),
    "InfluxDB": (
        ",result,table,_start,_stop,_time,_value,_field,_measurement,node\n",
        f"{INFLUX}%(t)s,temperature,air,%(node)s\n{INFLUX}%(h)s,humidity,air,%(node)s\n",
    ),
    "JSON Lines": ("", '{"time":"%(time)s","node":"%(node)s","temperature":%(t)s,"humidity":%(h)s}\n'),
    "uplinks": ("", UPLINK),
    "Helium": (
        "",
        '{"name":"%(node)s","dev_eui":"%(eui)s","fcnt":%(step)s,"reported_at":%(unix)s000,'
        '"decoded":{"payload":{"temperature":%(t)s,"humidity":%(h)s}},"hotspots":[{"rssi":-110}]}\n',
    ),
    "SenML": ("", '[{"bn":"%(node)s:","bt":%(unix)s,"n":"temperature","v":%(t)s},{"n":"rh","v":%(h)s}]\n'),
    "line protocol": ("", "air,node=%(node)s temperature=%(t)s,humidity=%(h)s %(unix)s000000000\n"),
    "arrays": ("", '{"node":"%(node)s","temperature":[[%(unix)s,%(t)s]],"humidity":[[%(unix)s,%(h)s]]}\n'),
    "aligned": (
        "A title\ntime                  node   temp     rh\n",
        "%(time)s  %(node)-4s %(t)6s %(h)6s\n",
    ),
}


def measure(format: str, readings: int, folder: Path) -> np.ndarray:
    """CPU seconds and peak megabytes of the whole command."""
    header, lines = FORMATS[format]
    rng = np.random.default_rng(0)
    with (folder / "log").open("w") as file:
        file.write(header)
        for step in range(readings // NODES):
            time = f"{np.datetime64('2024-01-01T00:00:00') + 600 * step}Z"
            for node, (t, h) in enumerate(rng.normal([20, 50], 5, (NODES, 2)).round(2).tolist()):
                about = {"unix": 1_704_067_200 + 600 * step, "step": step, "eui": f"{node + 1:016x}"}
                file.write(lines % (about | {"time": time, "node": f"n{node}", "t": t, "h": h}))
    command = [
        sys.executable,
        "-m",
        "wsnmerge",
        "tidy",
        folder / "log",
        "--out",
        folder / "tidy.csv",
        "--force",
    ]
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    with (folder / "tidy.csv").open() as written:
        assert (process.returncode, sum(1 for _ in written)) == (0, readings + 1)
    return np.array([usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3])


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tidy = {readings: measure("tidy", readings, folder) for readings in (500_000, 1_000_000)}
        print("1,000,000 rows  CPU s  peak MB   against tidy CSV   against 100,000 rows")
        for format in sys.argv[1:] or FORMATS:
            readings = 1_000_000 // FORMATS[format][1].count("\n")
            whole = tidy[readings] if format == "tidy" else measure(format, readings, folder)
            ratios = np.concatenate([whole / tidy[readings], whole / measure(format, readings // 10, folder)])
            print(f"{format:14} {whole[0]:6.1f} {whole[1]:8.0f}", *(f"{ratio:9.1f}" for ratio in ratios))


if __name__ == "__main__":
    main()
