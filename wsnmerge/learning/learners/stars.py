"""NB* and IB1* as learners."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from wsnmerge.arrays import Floats
from wsnmerge.learning.base import Learner, Model
from wsnmerge.learning.learners.models import ProbedModel
from wsnmerge.learning.theory.classifiers import Bayes, Neighbours
from wsnmerge.learning.theory.theories import Answer
from wsnmerge.rows import Rows, Schema
from wsnmerge.work import Work


class _Star(Learner):
    algorithm: ClassVar[type[Bayes] | type[Neighbours]]

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        weights = self.class_weights(rows, schema)
        weights = np.ones(len(schema.classes)) if weights is None else weights
        fitted = self.algorithm.fit(rows, schema.value_counts, weights)
        return StarModel(rows, schema, seed, fitted.training_operations, fitted.query_operations, fitted)


class Nb(_Star, kind="nb"):
    """Ting's NB*: naive Bayes on discretised readings. Its decision space is approximate."""

    algorithm = Bayes


class Ib1(_Star, kind="ib1"):
    """Ting's IB1*: the nearest neighbour by value differences. Its decision space is approximate."""

    algorithm = Neighbours


@dataclass(eq=False)
class StarModel(ProbedModel):
    fitted: Bayes | Neighbours

    def training_work(self) -> Work:
        """Sorting and counting are on whole numbers; entropies and the tables are not. A slot keeps a count
        for each class, and its cut."""
        bins, each_slot = self.fitted.bins, 2 * (len(self.schema.classes) + 1)
        whole = bins.whole_operations(len(self.rows))
        return Work(whole, each_slot * int(bins.sizes.sum()), real_operations=self.operations - whole)

    def answer(self, x: Floats) -> Answer:
        return self.fitted.answer(x)

    def predict_proba(self, x: Floats) -> Floats:
        return self.fitted.answer(x)[0]
