"""What each learner costs a node and gives it, on 200 rows, against a plain scikit-learn tree's `fit`."""

import time
from statistics import median

import numpy as np
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from wsnmerge.data.generators.tasks import Waveform
from wsnmerge.learning.base import Learner

ROWS, NODES = 200, 20


def main():
    schema, rows = Waveform().load().sample(ROWS * NODES + 2000, seed=1)
    test = rows[ROWS * NODES :]
    print(
        f"{'learner':<8}{'accuracy':>10}{'of space':>10}{'operations':>12}{'probing':>10}{'time/plain':>12}"
    )
    for kind in ("tree", "rules", "forest", "svm", "nb", "ib1"):
        learner, scores, ratios = Learner.choose(kind), [], []
        for node in range(NODES):
            own = rows[node * ROWS : (node + 1) * ROWS]
            start = time.process_time()
            DecisionTreeClassifier(max_leaf_nodes=8, random_state=node).fit(own.x, own.y)
            middle = time.process_time()
            model = learner.fit(own, schema, node)
            space = model.space()
            ratios.append((time.process_time() - middle) / (middle - start))
            answers = (model.predict_proba(test.x), space.values_at(test.x))
            right = [np.mean(shares.argmax(axis=1) == test.y) for shares in answers]
            scores.append([*right, model.operations, model.space_operations])
        direct, converted, training, probing = np.mean(scores, axis=0)
        print(
            f"{kind:<8}{direct:>10.1%}{converted:>10.1%}{training:>12.1e}{probing:>10.1e}{median(ratios):>12.1f}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
