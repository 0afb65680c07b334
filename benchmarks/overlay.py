"""The time of an exact overlay against the size of its result, and of a merge that is not expanded."""

import time
from statistics import median

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import wsnmerge as wm
from wsnmerge.spaces.convert.classifiers import from_tree
from wsnmerge.spaces.geometry.partition import TooLargeError

RANDOM = np.random.default_rng(0)


def seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return median(times)


def model(attributes):
    """An eight-leaf tree on 200 rows of noise."""
    tree = DecisionTreeClassifier(max_leaf_nodes=8, min_samples_leaf=15, random_state=0)
    return tree.fit(RANDOM.random((200, attributes)), RANDOM.integers(3, size=200))


def spaces(count, attributes):
    ranges = {f"x{index}": (0, 1) for index in range(attributes)}
    return [wm.from_sklearn(model(attributes), ranges) for _ in range(count)]


def overlays():
    print("attributes  trees   elements  seconds  µs an element")
    for attributes, counts in ((4, (8, 12, 16, 24, 32)), (21, (5, 6, 7, 8))):
        trees = spaces(max(counts), attributes)
        for count in counts:
            try:
                size = len(wm.merge_all(trees[:count]).expand().values)
            except TooLargeError:
                continue
            taken = seconds(lambda operands=trees[:count]: wm.merge_all(operands).expand())
            print(f"{attributes:10} {count:6} {size:10,} {taken:8.3f} {1e6 * taken / size:14.2f}")


def a_thousand_trees():
    mixture, points = wm.merge_all(spaces(1000, 21)), RANDOM.random((10_000, 21))

    def refuse():
        try:
            mixture.expand()
        except TooLargeError:
            return
        raise AssertionError("The expansion was not refused.")

    print(f"1,000 trees, 21 attributes: 10,000 points {seconds(lambda: mixture.values_at(points)):.2f} s")
    print(f"1,000 trees, 21 attributes: expansion refused after {seconds(refuse):.2f} s")
    fitted = model(21).tree_
    taken = seconds(lambda: [from_tree(fitted, mixture.domain, mixture.classes) for _ in range(1000)])
    print(f"One tree to a space: {1000 * taken:.0f} µs")


if __name__ == "__main__":
    overlays()
    a_thousand_trees()
