"""A space as a scikit-learn estimator."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from wsnmerge.arrays import Floats

if TYPE_CHECKING:
    from wsnmerge.spaces.space import Space


class ByShares(ClassifierMixin):  # type: ignore[misc]
    """Predicts the likeliest class of `predict_proba`."""

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class SpaceClassifier(ByShares, BaseEstimator):  # type: ignore[misc]
    """Predicts by a space, which `fit` leaves as it is.

    Given labels, `fit` adopts their type, and their frequencies for the points that the space does not cover.
    Without them, those points get equal shares.
    """

    def __init__(self, space: "Space") -> None:
        self.space = space

    def fit(self, X: Any = None, y: Any = None) -> Self:
        seen, counts = np.unique(self.space.classes_ if y is None else y, return_counts=True)
        own = np.array(self.space.classes) if seen.dtype.kind in "OUS" else self.space.classes_
        self.classes_ = np.union1d(seen, own)
        self.columns_ = np.searchsorted(self.classes_, own)
        self.prior_ = np.zeros(len(self.classes_))
        self.prior_[np.searchsorted(self.classes_, seen)] = counts / counts.sum()
        self.n_features_in_ = len(self.space.attributes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        values = self.space.predict_proba(X)
        shares = np.zeros((len(values), len(self.classes_)))
        shares[:, self.columns_] = values
        shares[np.isnan(values[:, 0])] = self.prior_
        return shares
