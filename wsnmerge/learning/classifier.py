"""Any scikit-learn classifier as a learner, for plugins."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

from wsnmerge.arrays import Floats
from wsnmerge.errors import InputError
from wsnmerge.learning.base import Learner, Model
from wsnmerge.learning.learners.models import ProbedModel, constant, finite, named
from wsnmerge.learning.learners.tree import Rescaling
from wsnmerge.rows import Rows, Schema
from wsnmerge.spaces.convert.estimators import lossless
from wsnmerge.spaces.mixture.mixture import mapped
from wsnmerge.spaces.space import Space
from wsnmerge.work import Work


class SklearnLearner(Learner):
    """Subclass it with a `kind`, and define `classifier`. Gaps, nominal values, class weights, nodes that see
    one class and the decision space are taken care of."""

    @abstractmethod
    def classifier(self, seed: int) -> Any:
        """A new, unfitted classifier or Pipeline."""

    def operations(self, rows: int, attributes: int, classes: int) -> float:
        """What training costs a mote. Override this guess, a hundred passes of a linear model, before
        quoting a processor's energy."""
        return 100 * 4 * rows * attributes * classes

    def real_share(self) -> float:
        """The share of `operations` that is on real numbers: all of the guess, and none of your own count
        unless you override this too."""
        return float(type(self).operations is SklearnLearner.operations)

    def check(self, schema: Schema) -> None:
        super().check(schema)
        if self.class_weight is not None:
            self._weight_keyword(self.classifier(0))

    def fit(self, rows: Rows, schema: Schema, seed: int) -> Model:
        if (rows.y == rows.y[0]).all():
            return constant(rows, schema)
        classifier, rescaling = self.classifier(seed % 2**32), Rescaling.of(schema)
        if rescaling.needed:
            classifier = make_pipeline(FunctionTransformer(rescaling.scaled), classifier)
        x, weights = finite(rows.x, schema), self.row_weights(rows, schema)
        classifier.fit(x, rows.y, **({} if weights is None else {self._weight_keyword(classifier): weights}))
        operations = self.operations(len(x), x.shape[1], len(schema.classes))
        a_query = operations / len(x)
        return ClassifierModel(rows, schema, seed, operations, a_query, classifier, self.real_share())

    def _weight_keyword(self, classifier: Any) -> str:
        if isinstance(classifier, Pipeline):
            name, last = classifier.steps[-1]
            return f"{name}__{self._weight_keyword(last)}"
        if not has_fit_parameter(classifier, "sample_weight"):
            message = f"A {type(classifier).__name__} takes no weights. Leave `class_weight` out."
            raise InputError(message, key="learner.class_weight")
        return "sample_weight"


@dataclass(eq=False)
class ClassifierModel(ProbedModel):
    classifier: Any
    real_share: float

    def training_work(self) -> Work:
        real = self.real_share * self.operations
        return Work(self.operations - real, real_operations=real)

    def predict_proba(self, x: Floats) -> Floats:
        numbers, shares = finite(x, self.schema), np.zeros((len(x), len(self.schema.classes)))
        if hasattr(self.classifier, "predict_proba"):
            shares[:, self.classifier.classes_] = self.classifier.predict_proba(numbers)
        else:
            shares[np.arange(len(x)), self.classifier.predict(numbers)] = 1
        return shares

    @cached_property
    def exact(self) -> Space | None:
        seen = named(self.classifier.classes_, self.schema)
        space = lossless(self.classifier, self.schema.domain, seen)
        # Gaps were filled before training, so the classifier has learnt no rule for them.
        return space and mapped(space, lambda flat: replace(flat, gaps=None))
