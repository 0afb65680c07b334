"""One IB1* trial against scikit-learn's brute-force nearest neighbour doing the same work.

A trial is both halves with their three folds, and the pooled model: 2,000 rows, 5,000 test rows, one thread.
The second table times one half with its folds against the pooled model, as Ting and Low did.
"""

import time
from functools import partial

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from wsnmerge.data.generators.tasks import Led, Waveform
from wsnmerge.learning.theory.estimators import IB1Star, NBStar, TheoryCombiner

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


def milliseconds(*trials):
    """The median CPU time of each, run in turns after a warm-up."""
    times = np.zeros((RUNS + 1, len(trials)))
    for run, place in np.ndindex(times.shape):
        start = time.process_time()
        trials[place]()
        times[run, place] = time.process_time() - start
    return 1000 * np.median(times[1:], axis=0)


def task(generator):
    schema, rows = generator.load().sample(SIZE + TEST_ROWS, seed=1)
    return rows[:SIZE], rows[SIZE:], schema.nominal


def fit_and_predict(model, train, test):
    model.fit(train.x, train.y).predict(test.x)


def show(name, first, second):
    print(f"{name:<12}{first:>11.0f}{second:>11.0f}{first / second:>8.2f}")


def main():
    tasks = {"LED24": task(Led(attributes=24)), "Waveform-40": task(Waveform(attributes=40))}
    print(f"{'task':<12}{'IB1* ms':>11}{'1-NN ms':>11}{'ratio':>8}")
    for name, arguments in tasks.items():
        show(name, *milliseconds(partial(ours, *arguments), partial(brute_force, *arguments)))
    print(f"\n{'on LED24':<12}{'theory ms':>11}{'pooled ms':>11}{'ratio':>8}")
    train, test, nominal = tasks["LED24"]
    for model in (IB1Star(nominal), NBStar(nominal)):
        theory = partial(fit_and_predict, TheoryCombiner(model, batches=1), train[: SIZE // 2], test)
        show(type(model).__name__, *milliseconds(theory, partial(fit_and_predict, model, train, test)))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
