"""Time and memory of reading, dealing and simulating a log as its rows grow, and the generators' speed."""

import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import wsnmerge as wm
from wsnmerge.data.recording import Sites
from wsnmerge.data.source import Data

NODES, ROUNDS = 20, 10


def write_log(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    seconds = np.sort(rng.integers(0, (ROUNDS + 2) * 3600, rows))
    frame = pd.DataFrame(
        {
            "time": np.datetime64("2024-01-01T00:00:00") + seconds,
            "node": rng.integers(1, NODES + 1, rows),
            "temperature": rng.normal(20, 5, rows).round(2),
            "humidity": rng.normal(50, 10, rows).round(2),
            "light": rng.exponential(200, rows).round(1),
        }
    )
    frame.to_csv(path, index=False)


def run(path: Path) -> None:
    label = {"column": "light", "bins": [200], "ahead": "30 min"}
    wm.run(
        {
            "rounds": ROUNDS,
            "period": "1 h",
            "data": {"kind": "file", "path": str(path), "node": "node", "label": label},
            "network": {"layout": {"kind": "grid", "count": NODES}},
            "strategies": {"merged": "merge"},
        }
    )


def measure(warm_up: Path, path: Path) -> tuple[float, float, float]:
    """CPU seconds; peak megabytes after the warm-up, and after the run."""
    run(warm_up)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    run(path)
    return time.process_time() - start, before / 1e3, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        logs = {rows: Path(folder, f"{rows}.csv") for rows in (2_000, 100_000, 1_000_000)}
        # Each task in a new process, since the peak of a process never falls.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            pool.starmap(write_log, [(path, rows) for rows, path in logs.items()], chunksize=3)
            print("     rows  CPU s  peak MB  added MB")
            for rows in (100_000, 1_000_000):
                seconds, before, peak = pool.apply(measure, (logs[2_000], logs[rows]))
                print(f"{rows:9,} {seconds:6.1f} {peak:8.0f} {peak - before:9.0f}")

    sites = Sites(tuple(map(str, range(10_000))), np.random.default_rng(0).random((10_000, 2)), 1, 1.0)
    print("generator  µs for 200 rows")
    for kind in ("fire", "waveform", "led"):
        feed = Data.choose({"kind": kind, "readings_per_round": 200}).load().feed(sites, 1)
        start = time.process_time()
        for node in range(10_000):
            feed.readings(node, 1)
        print(f"{kind:9} {(time.process_time() - start) * 100:6.0f}")


if __name__ == "__main__":
    main()
