"""Logistic regression."""

from typing import Any, ClassVar

from pydantic import Field

from wsnmerge.learning.learners.svm import LinearLearner


class Logistic(LinearLearner, kind="logistic"):
    """Logistic regression on standardised readings. Its straight borders need few rows, and its shares are
    calibrated."""

    score_share: ClassVar[float] = 0.5

    cost: float = Field(1, ge=1e-6, le=1e6)
    """The inverse of the penalty on large weights (C). A lower one suits fewer rows."""

    def _unfitted(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(C=self.cost, solver="newton-cg", tol=1e-3)
