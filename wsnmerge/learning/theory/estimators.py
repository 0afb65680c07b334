"""NB*, IB1* and their discretiser as scikit-learn estimators, for tables of numbers, names and gaps."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from wsnmerge.arrays import Floats
from wsnmerge.errors import suggest
from wsnmerge.learning.theory.bins import Bins
from wsnmerge.learning.theory.ib1 import Neighbours
from wsnmerge.learning.theory.nb import Bayes
from wsnmerge.learning.theory.theories import Answer
from wsnmerge.rows import Rows

_NUMBERS = "fiu"


class _TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Codes a table as readings: a nominal value as its index, and a missing or unknown one as NaN."""

    def __init__(self, nominal: Sequence[int | str] | None = None) -> None:
        self.nominal = nominal

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def _training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[Rows, np.ndarray, list[int]]:
        """The coded rows, their classes, and the number of values of each nominal column."""
        table, labels = validate_data(self, _keep_types(X), y, dtype=None, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        classes, coded = np.unique(labels, return_inverse=True)
        nominal = self._named_columns() | _columns_of_names(X, table)
        self.categories_ = [
            _distinct(column) if index in nominal else None for index, column in enumerate(table.T)
        ]
        values = [0 if names is None else max(len(names), 1) for names in self.categories_]
        return Rows(self._code(table), coded), classes, values

    def _readings(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self._code(
            validate_data(self, _keep_types(X), dtype=None, ensure_all_finite="allow-nan", reset=False)
        )

    def _code(self, table: np.ndarray) -> Floats:
        if table.dtype.kind in _NUMBERS and all(names is None for names in self.categories_):
            return table.astype(np.float64, copy=False)
        x = np.full(table.shape, np.nan, order="F")
        for index, (names, column) in enumerate(zip(self.categories_, table.T, strict=True)):
            if names is None:
                known = ~pd.isna(column)
                x[known, index] = column[known].astype(np.float64)
            else:
                x[:, index] = _indices(column, names)
        return x

    def _named_columns(self) -> set[int]:
        names = list(getattr(self, "feature_names_in_", ()))
        columns = set()
        for column in () if self.nominal is None else self.nominal:
            if isinstance(column, str) and column in names:
                columns.add(names.index(column))
            elif np.issubdtype(type(column), np.integer) and 0 <= int(column) < self.n_features_in_:
                columns.add(int(column))
            else:
                choices = names or map(str, range(self.n_features_in_))
                raise ValueError(
                    f"`nominal` names no column with {column!r}. {suggest(str(column), choices)}"
                )
        return columns


def _keep_types(X: ArrayLike) -> Any:
    """Numbers stay numbers beside text, which NumPy would turn into text too; and every gap is NaN."""
    if isinstance(X, pd.DataFrame) and not all(dtype.kind in _NUMBERS for dtype in X.dtypes):
        return X.astype(object).where(X.notna(), np.nan)
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        return np.array(X, dtype=object)
    return X


def _distinct(column: np.ndarray) -> np.ndarray:
    """Numbers in rising order; other values, which may not compare, in order of appearance."""
    known = column[~pd.isna(column)]
    return np.asarray(np.unique(known) if known.dtype.kind in _NUMBERS else pd.unique(known))


def _indices(column: np.ndarray, names: np.ndarray) -> Floats:
    if len(names) and names.dtype.kind in _NUMBERS and column.dtype.kind in _NUMBERS:
        place = np.searchsorted(names[:-1], column)
        return np.where(names[place] == column, place, np.nan)
    index = {name: place for place, name in enumerate(names.tolist())}
    return np.array([index.get(value, np.nan) for value in column.tolist()], float)


def _columns_of_names(X: ArrayLike, table: np.ndarray) -> set[int]:
    if table.dtype.kind in _NUMBERS:
        return set()
    declared = X.dtypes if isinstance(X, pd.DataFrame) else [None] * table.shape[1]
    return {
        index
        for index, (dtype, column) in enumerate(zip(declared, table.T, strict=True))
        if isinstance(dtype, pd.CategoricalDtype)
        or any(isinstance(value, str | bytes | bool | np.bool_) for value in column)
    }


class MDLDiscretiser(OneToOneFeatureMixin, TransformerMixin, _TableEstimator):  # type: ignore[misc]
    """Cuts each number into intervals by Fayyad and Irani's rule of minimum description length.

    Columns of text, booleans or pandas categories are nominal, and so are those that `nominal` lists by
    index or name. After `fit`, `cuts_` holds the cuts of each column and `categories_` its nominal values.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, _, values = self._training_rows(X, y)
        self.cuts_ = list(Bins.fit(rows.x, rows.y, values).cuts)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The index of each interval or nominal value, and NaN where it is missing or was never seen."""
        x = self._readings(X)
        columns = [
            np.searchsorted(cuts, column) if names is None else column
            for cuts, names, column in zip(self.cuts_, self.categories_, x.T, strict=True)
        ]
        return np.where(np.isnan(x), np.nan, np.column_stack(columns))


class _StarClassifier(ClassifierMixin, _TableEstimator):  # type: ignore[misc]
    _algorithm: ClassVar[type[Bayes] | type[Neighbours]]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, self.classes_, values = self._training_rows(X, y)
        self._fitted = self._algorithm.fit(rows, values, np.ones(len(self.classes_)))
        return self

    def answer(self, X: ArrayLike) -> Answer:
        """`predict_proba`, and the confidence in each prediction, from one pass."""
        x = self._readings(X)
        return self._fitted.answer(x)

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self.answer(X)[0]

    def predict(self, X: ArrayLike) -> np.ndarray:
        predicted = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[predicted])


class NBStar(_StarClassifier):
    """Ting's NB*: naive Bayes after `MDLDiscretiser`, whose `nominal` it shares. It skips missing values.

    Its confidence is the posterior of the class predicted.
    """

    _algorithm = Bayes


class IB1Star(_StarClassifier):
    """Ting's IB1*: one nearest neighbour by the value-difference metric, after `MDLDiscretiser`, whose
    `nominal` it shares. A missing or unknown value differs from any by its attribute's largest difference.

    Its confidence is typicality: the mean distance to rows of other classes over that to rows of the class
    predicted.
    """

    _algorithm = Neighbours
