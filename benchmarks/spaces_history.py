"""Whether a late round of `spaces` costs more than an early one: `python benchmarks/spaces_history.py`.

Each round, the sink gets the messages of three collectors, updates its history and answers 100 queries. A
node's work does not depend on the history, so messages are drawn from a stock. Times are CPU, as the median
of the ten rounds up to the one named. The model's size is that of its pickle.
"""

import pickle
import time

import numpy as np

import wsnmerge.strategies  # noqa: F401
from wsnmerge.learning.base import Learner
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.strategies.base import Deployment, Strategy
from wsnmerge.work import Work

SCHEMA = Schema((Attribute("a"), Attribute("b"), Attribute("c")), ("in", "out"))
HISTORIES = {"beta 0.5": {"kind": "stream", "beta": 0.5}, "stream": "stream", "buffered": "buffered"}
EARLY, LATE = 20, 1000


def batch(random):
    x = random.uniform(random.uniform(0, 0.3, 3), random.uniform(0.7, 1, 3), (30, 3))
    return Rows(x, (np.linalg.norm(x, axis=1) + random.normal(0, 0.05, 30) > 0.9).astype(int))


def costs(history):
    deployment = Deployment(tuple("abc"), SCHEMA, Learner.choose("tree"), 1)
    exchange = Strategy.choose({"kind": "spaces", "history": history}).deploy(deployment)
    random, times = np.random.default_rng(1), []

    def sent(node, round_, received=()):
        return exchange.compose(node, exchange.train(node, round_, batch(random), Work()), received, Work())

    stock = [sent(0, n, [sent(1, n), sent(2, n)]) for n in range(60)]
    for round_ in range(1, LATE + 1):
        start = time.process_time()
        exchange.absorb([stock[n] for n in random.choice(len(stock), 3)])
        exchange.predictors()[0](random.random((100, 3)))
        times.append(time.process_time() - start)
        if round_ in (EARLY, LATE):
            yield (
                1000 * np.median(times[-10:]),
                len(pickle.dumps(exchange.remembered)) / 1000,
                exchange.sink_bytes() / 1000,
            )


if __name__ == "__main__":
    print(f"history   round {EARLY} and round {LATE}:  ms            model, kB     simulated sink, kB")
    for name, history in HISTORIES.items():
        pairs = (f"{early:6.1f} {late:6.1f}" for early, late in zip(*costs(history), strict=True))
        print(f"{name:<30}", *pairs, flush=True)
