"""One IB1* trial against scikit-learn's brute-force nearest neighbour doing the same work.

A trial is both halves with their three folds, and the pooled model: 2,000 rows, 5,000 test rows, one thread.
"""

import time
from statistics import median

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from wsnmerge.data.breiman import Led, Waveform
from wsnmerge.learning.combiner import TheoryCombiner
from wsnmerge.learning.estimators import IB1Star

SIZE, TEST_ROWS, RUNS = 2000, 5000, 7


def ours(train, test, nominal):
    TheoryCombiner(IB1Star(nominal), random_state=0).fit(train.x, train.y).predict(test.x)
    IB1Star(nominal).fit(train.x, train.y).predict(test.x)


def brute_force(train, test, nominal):
    def predict(rows, queries):
        KNeighborsClassifier(1, algorithm="brute").fit(rows.x, rows.y).predict(queries.x)

    for half in (train[: SIZE // 2], train[SIZE // 2 :]):
        folds = np.arange(len(half)) % 3
        for fold in range(3):
            predict(half[folds != fold], half[folds == fold])
        predict(half, test)
    predict(train, test)


def main():
    print(f"{'task':<12}{'IB1* ms':>10}{'1-NN ms':>10}{'ratio':>8}")
    for name, generator in (("LED24", Led(attributes=24)), ("Waveform-40", Waveform(attributes=40))):
        schema, rows = generator.load().sample(SIZE + TEST_ROWS, seed=1)
        times = {ours: [], brute_force: []}
        for _ in range(RUNS + 1):
            for trial, seconds in times.items():
                start = time.process_time()
                trial(rows[:SIZE], rows[SIZE:], schema.nominal)
                seconds.append(time.process_time() - start)
        ib1, plain = (1000 * median(seconds[1:]) for seconds in times.values())
        print(f"{name:<12}{ib1:>10.0f}{plain:>10.0f}{ib1 / plain:>8.2f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
