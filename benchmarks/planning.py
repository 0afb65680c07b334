"""`wsnmerge plan` for 1,000 nodes and 400 candidates, from reading the scenario to the map."""

import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import wsnmerge as wm


def site(shadowing):
    channel = {"kind": "log-normal", "loss": "7.7 dB", "exponent": 3.76}
    network = {
        "layout": {"kind": "random", "count": 1000, "area": ["19 km", "19 km"]},
        "channel": channel if shadowing else channel | {"shadowing": "0 dB", "asymmetry": "0 dB"},
        "radio": "sx1262",
        "mac": "lorawan",
    }
    strategies = {"hourly": {"kind": "packets", "size": "20 B", "arrivals": "uniform"}}
    return {"network": network, "plan": {"candidates": {"spacing": "1 km"}}, "strategies": strategies}


def main():
    for shadowing in (False, True):
        start = time.perf_counter()  # The search's own limit goes by the wall clock.
        with TemporaryDirectory() as folder:
            planned = wm.plan(site(shadowing), out=Path(folder, "planned.yaml"))
        taken = time.perf_counter() - start
        print(f"{'With' if shadowing else 'Without'} shadowing: {taken:.0f} s (target: 60)")
        print(f"  {planned.finding}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Peak memory: {peak:,.0f} MB (target: 1,000)")


if __name__ == "__main__":
    main()
