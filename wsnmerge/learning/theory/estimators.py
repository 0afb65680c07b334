"""NB*, IB1*, their discretiser and theory combination as scikit-learn estimators."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import _safe_indexing, check_random_state, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from wsnmerge.arrays import Floats, Ints
from wsnmerge.errors import suggest
from wsnmerge.learning.theory.classifiers import Bayes, Bins, Neighbours
from wsnmerge.learning.theory.theories import AccuracyGraphs, Answer, oracle, plurality, select
from wsnmerge.rows import Rows
from wsnmerge.spaces.output.estimator import ByShares

_NUMBERS = "fiu"
_RULES = ("accuracy", "confidence", "vote")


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
        columns = (
            np.where(pd.isna(column), np.nan, column) if names is None else _indices(column, names)
            for names, column in zip(self.categories_, table.T, strict=True)
        )
        return np.array(list(columns), np.float64).T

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


class _StarClassifier(ByShares, _TableEstimator):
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


class TheoryCombiner(ByShares, BaseEstimator):  # type: ignore[misc]
    """Trains a classifier on each batch, and lets the one most likely to be right answer each query.

    `estimator` is a classifier (by default `NBStar()`), or a list with one for each batch in the sorted
    order of their labels. `rule` is `accuracy` (estimated by each model's cross-validated graphs),
    `confidence` (uncalibrated) or `vote`. Without `batch`, `fit` deals the rows at random to `batches`.

    A classifier's confidence comes from its `answer` method, as in `IB1Star`; else it is its largest
    `predict_proba` or `decision_function`. After `fit`, `estimators_` and `graphs_` have an item a batch.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        rule: Literal["accuracy", "confidence", "vote"] = "accuracy",
        batches: int = 2,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.estimator = estimator
        self.rule = rule
        self.batches = batches
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        accepted = [get_tags(estimator).input_tags for estimator in self._templates(1)]
        tags.input_tags.allow_nan = all(inputs.allow_nan for inputs in accepted)
        tags.input_tags.sparse = all(inputs.sparse for inputs in accepted)
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, batch: ArrayLike | None = None) -> Self:
        """`batch` labels each row with its batch. List a row once for each batch that holds it."""
        self._check_rule()
        labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(labels)
        table, labels, batch = indexable(self._table(X), labels, batch)
        validate_data(self, table, skip_check_array=True)
        self.classes_, coded = np.unique(labels, return_inverse=True)
        self._seed = int(check_random_state(self.random_state).randint(2**31))
        random = np.random.default_rng(self._seed)
        members = self._members(batch, len(labels), random)
        templates = self._templates(len(members))
        if len(templates) != len(members):
            raise ValueError(f"{len(templates)} estimators cannot train on {len(members)} batches.")
        self.estimators_, self.graphs_ = [], []
        for template, own in zip(templates, members, strict=True):
            rows = _safe_indexing(table, own)
            self.estimators_.append(_train(template, rows, labels[own]))
            self.graphs_.append(self._cross_validate(template, rows, coded[own], random))
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The class shares of the model chosen for each row."""
        self._check_rule()
        answers = self._answers(X)
        if self.rule == "vote":
            scores = plurality(answers)
        elif self.rule == "confidence":
            scores = [confidence for _, confidence in answers]
        else:
            scores = [graphs.estimate(answer) for graphs, answer in zip(self.graphs_, answers, strict=True)]
        return select(scores, answers, self._seed)

    def oracle_score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of the rows on which some model is right, which no rule can exceed."""
        answers = self._answers(X)
        matches = column_or_1d(y)[:, None] == self.classes_
        return oracle(answers, np.where(matches.any(axis=1), matches.argmax(axis=1), -1))

    def _check_rule(self) -> None:
        if self.rule not in _RULES:
            raise ValueError(f"Unknown rule {self.rule!r}. {suggest(str(self.rule), _RULES)}")

    def _templates(self, batches: int) -> Sequence[Any]:
        if isinstance(self.estimator, list | tuple):
            return self.estimator
        return [NBStar() if self.estimator is None else self.estimator] * batches

    def _table(self, X: ArrayLike) -> Any:
        """Tables and lists go to the estimators as they are, since they may hold text."""
        if hasattr(X, "iloc") or isinstance(X, list):
            return X
        return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)

    def _members(self, batch: ArrayLike | None, rows: int, random: np.random.Generator) -> list[Ints]:
        if batch is None:
            count = len(self._templates(self.batches))
            if count < 1:
                raise ValueError("There must be one batch or more.")
            batch = random.permutation(rows) % count
        names, batch_of = np.unique(column_or_1d(batch), return_inverse=True)
        return [np.flatnonzero(batch_of == index) for index in range(len(names))]

    def _cross_validate(self, template: Any, X: Any, y: Ints, random: np.random.Generator) -> AccuracyGraphs:
        def answer(train: Ints, test: Ints) -> Answer:
            model = _train(template, _safe_indexing(X, train), self.classes_[y[train]])
            return self._answer(model, _safe_indexing(X, test))

        return AccuracyGraphs.cross_validate(answer, y, len(self.classes_), random)

    def _answers(self, X: ArrayLike) -> list[Answer]:
        check_is_fitted(self)
        table = self._table(X)
        validate_data(self, table, skip_check_array=True, reset=False)
        return [self._answer(model, table) for model in self.estimators_]

    def _answer(self, model: Any, X: Any) -> Answer:
        if hasattr(model, "answer"):
            seen, confidence = model.answer(X)
        elif hasattr(model, "predict_proba"):
            seen = model.predict_proba(X)
            confidence = seen.max(axis=1)
        else:
            seen = model.predict(X)[:, None] == model.classes_
            margins = (
                model.decision_function(X) if hasattr(model, "decision_function") else np.ones(len(seen))
            )
            confidence = np.abs(margins) if margins.ndim == 1 else margins.max(axis=1)
        shares = np.zeros((len(seen), len(self.classes_)))
        shares[:, np.searchsorted(self.classes_, model.classes_)] = seen
        return shares, confidence


def _train(template: Any, X: Any, labels: np.ndarray) -> Any:
    try:
        return clone(template).fit(X, labels)
    except ValueError:
        if len(np.unique(labels)) > 1:
            raise
        # Many classifiers refuse one class, which a small batch or a fold may well hold.
        return DummyClassifier().fit(X, labels)
