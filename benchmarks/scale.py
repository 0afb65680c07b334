"""What a `merge` simulation costs beside its training, and how it grows with nodes and rounds.

The scenario is `fire` with 200 rows a round, trees of eight leaves, 232 B a message and the `ideal` MAC.
Name parts (fit, nodes, rounds) as arguments to run only those.
"""

import math
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from wsnmerge.scenario.inputs import build_world, read_inputs
from wsnmerge.scenario.load import load
from wsnmerge.simulation.events import RoundEnded
from wsnmerge.simulation.run import Simulation

RANGE, DEGREE, RUNS = 50, 12, 5


def scenario(count, rounds):
    side = f"{RANGE * math.sqrt(math.pi * count / DEGREE)} m"
    return load(
        {
            "rounds": rounds,
            "period": "1 h",
            "data": {"kind": "fire", "readings_per_round": 200},
            "network": {
                "layout": {"kind": "random", "count": count, "area": [side, side]},
                "channel": {"kind": "disk", "range": f"{RANGE} m"},
            },
            "learner": {"kind": "tree", "leaves": 8},
            "strategies": {"merge": {"kind": "merge", "budget": "232 B"}},
        }
    )


def world_of(settings):
    return build_world(settings, read_inputs(settings), seed=1)


def simulation_seconds(settings, on_round=None):
    start = time.process_time()
    simulation = Simulation(world_of(settings), settings.strategies["merge"])
    if on_round:
        simulation.events.on(RoundEnded, lambda ended: on_round(ended.round, simulation.exchange))
    simulation.run()
    return time.process_time() - start


def fit_seconds(batches):
    start = time.process_time()
    for rows in batches:
        DecisionTreeClassifier(max_leaf_nodes=8, random_state=0).fit(rows.x, rows.y)
    return time.process_time() - start


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def medians(measure):
    return map(statistics.median, zip(*(measure() for _ in range(RUNS)), strict=True))


def against_fit():
    for count, rounds in ((100, 5), (1000, 1)):
        settings = scenario(count, rounds)
        feed = world_of(settings).feed
        batches = [feed.readings(node, round_ + 1) for round_ in range(rounds) for node in range(count)]
        whole, fits = medians(lambda s=settings, b=batches: (simulation_seconds(s), fit_seconds(b)))
        print(f"{count:,} nodes: {whole:.2f} s against {fits:.2f} s of fit, {whole / fits:.1f}x (at most 3x)")


def with_nodes():
    small, large = medians(lambda: [simulation_seconds(scenario(count, 1)) for count in (1000, 10_000)])
    print(f"10,000 nodes: {large:.1f} s against {small:.2f} s for 1,000, {large / small:.1f}x (at most 13x)")
    print(f"10,000 nodes: {peak_megabytes():,.0f} MB at the peak (at most 2,000 MB)")


def with_rounds():
    peaks = {}

    def watch(round_, _):
        if round_ in (1000, 10_000):
            peaks[round_] = peak_megabytes()

    simulation_seconds(scenario(3, 10_000), watch)
    print(f"3 nodes: {peaks[1000]:.1f} MB after 1,000 rounds, {peaks[10_000]:.1f} MB after 10,000")


PARTS = {"fit": against_fit, "nodes": with_nodes, "rounds": with_rounds}


def warmed_up(part):
    with threadpool_limits(1):
        simulation_seconds(scenario(50, 2))
        PARTS[part]()


if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        # A fresh process for each part, since the peak of memory never falls.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(warmed_up, name).result()
