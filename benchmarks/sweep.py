"""Wall time of a long sweep with one job and with two, workers' start included. It needs an idle machine."""

import sys
import time

import wsnmerge as wm

SCENARIO = {
    "rounds": 10,
    "data": {"kind": "fire", "readings_per_round": 200},
    "network": {"layout": {"kind": "random", "count": 50}},
    "strategies": {"merged": "merge"},
    "sweep": {"vary": {"strategies.merged.budget": ["58 B", "116 B", "232 B", "464 B"]}},
}


def main(replications=32):
    wm.run(SCENARIO, {"rounds": 1})  # Compiling is not what is measured.
    seconds, runs = {}, {}
    for jobs in (1, 2):
        start = time.perf_counter()
        runs[jobs] = wm.sweep(SCENARIO, {"sweep.replications": replications}, jobs=jobs).runs
        seconds[jobs] = time.perf_counter() - start
    print("jobs  runs  seconds  speed-up")
    for jobs, taken in seconds.items():
        print(f"{jobs:4}  {len(runs[jobs]):4}  {taken:7.1f}  {seconds[1] / taken:7.2f}x")
    print("identical runs:", runs[1].equals(runs[2]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
