"""Whether a round gets slower as a history grows: `python benchmarks/history.py [ROUNDS] [HISTORY ...]`.

Three nodes of 150 rows send to the sink, which updates its history and answers 100 queries each round.
"""

import sys
import time

import numpy as np

import wsnmerge.strategies  # noqa: F401
from wsnmerge.learning.base import Learner
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.strategies.base import Deployment, Strategy
from wsnmerge.work import Work

KINDS = "readings sample local theory averages fedavg merge footprints forward".split()  # noqa: SIM905
STRATEGIES = {
    **{kind: {"kind": kind} for kind in KINDS},
    "packed": {"kind": "packed", "learner": "tree"},
    "cuts": {"kind": "merge", "weights": "extent", "budget": "58 B"},
    "exact": {"kind": "merge", "budget": "none"},
}
HISTORIES = {
    "beta": {"kind": "stream", "beta": 0.9},
    **{kind: kind for kind in ("stream", "chain", "buffered", "balanced", "window")},
}
SCHEMA = Schema((Attribute("a"), Attribute("b")), ("in", "out"))


def batch(random, count=150):
    x = random.random((count, 2))
    return Rows(x, (np.hypot(*x.T) + random.normal(0, 0.05, count) > 0.8).astype(int))


def round_times(strategy, history, rounds):
    deployment = Deployment(("p", "q", "r"), SCHEMA, Learner.choose("tree"), 1)
    exchange = Strategy.choose({**strategy, "history": history}).deploy(deployment)
    random, times, messages = np.random.default_rng(1), [], []
    for round_ in range(1, rounds + 1):
        start = time.process_time()
        # A sender's work does not depend on the history, so the first round's messages serve for all.
        for node in range(3 if round_ == 1 or not exchange.sends else 0):
            sent = exchange.compose(node, exchange.train(node, round_, batch(random), Work()), [], Work())
            messages += [sent] if isinstance(sent, bytes) else sent or []
        exchange.absorb(messages)
        for predict in exchange.predictors():
            predict(random.random((100, 2)))
        times.append(time.process_time() - start)
    return np.array(times)


def main(rounds="400", *histories):
    print("ms of CPU a round in the second and the last quarter; a quadratic run would give 2.3x")
    for history in histories or HISTORIES:
        for name, strategy in STRATEGIES.items():
            times = round_times(strategy, HISTORIES[history], int(rounds))
            _, early, _, late = (1000 * quarter.mean() for quarter in np.array_split(times, 4))
            print(f"{history:<10}{name:<12}{early:8.1f}{late:8.1f}{late / early:8.2f}x", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
