"""Any fitted scikit-learn classifier as a space: without loss where its kind allows, else by probing."""

import logging
import warnings
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC, NuSVC
from sklearn.tree import DecisionTreeClassifier

from wsnmerge.arrays import Floats
from wsnmerge.domain import Domain, Ranges
from wsnmerge.errors import InputError, suggest
from wsnmerge.spaces.convert import classifiers
from wsnmerge.spaces.geometry.cut_tree import LEAF
from wsnmerge.spaces.geometry.partition import rows_at
from wsnmerge.spaces.mixture.mixture import Mixture, mapped
from wsnmerge.spaces.space import DecisionSpace, Space

Cover = Literal["everywhere", "ranges", "readings"]

_PROBED_ELEMENTS = 1024


def from_sklearn(
    model: Any,
    ranges: Ranges,
    readings: Any = None,
    *,
    cover: Cover = "everywhere",
    budget: int | None = None,
) -> Space:
    """The space of a fitted classifier. `ranges` gives each attribute's low and high end, in column order.

    Trees, forests and linear models convert without loss, also behind linear steps of a Pipeline. Any other
    classifier is probed, as is every one given a `budget` of elements; see the result's `agreement`.
    `readings` give the elements their support and footprints. The space covers `everywhere`, only its
    `ranges`, or only those of its `readings`.
    """
    domain = Domain.checked(ranges)
    classes = _classes(model, domain)
    if cover not in get_args(Cover):
        raise InputError(f"Unknown cover {cover!r}. {suggest(str(cover), get_args(Cover))}")
    rows = None if readings is None and cover != "readings" else domain.whole_rows(readings)

    space = lossless(model, domain, classes) if budget is None else None
    if space is None:
        budget = _PROBED_ELEMENTS if budget is None else budget
        space = classifiers.probe(lambda points: _shares(model, points), domain, classes, budget, near=rows)
        logging.getLogger("wsnmerge").warning(
            f"The {type(model).__name__} was converted by probing, into {len(space.values):,} elements that "
            f"agree with it at {space.agreement:.1%} of fresh probes."
        )
    members = len(space.operands) if isinstance(space, Mixture) else 1

    def finish(flat: DecisionSpace) -> Space:
        if cover != "everywhere":
            corners = np.array([domain.low, domain.high]) if rows is None or cover == "ranges" else rows
            flat = replace(flat.within(corners.min(axis=0), corners.max(axis=0)), agreement=flat.agreement)
        if rows is None:
            return flat
        flat = flat.measured(rows)
        assert flat.support is not None and flat.footprints is not None
        return replace(flat, support=flat.support / members, footprints=flat.footprints.scaled(1 / members))

    return mapped(space, finish)


def _classes(model: Any, domain: Domain) -> tuple[str, ...]:
    name = type(model).__name__
    if not hasattr(model, "classes_") or not hasattr(model, "predict"):
        raise InputError(
            f"The {name} is not a fitted classifier: it has no `classes_`. Fit a classifier first."
        )
    if np.ndim(model.classes_[0]) or getattr(model, "multilabel_", False):
        raise InputError(f"The {name} predicts several targets. Fit a model, and so a space, for each.")
    if (columns := getattr(model, "n_features_in_", len(domain))) != len(domain):
        raise InputError(f"The {name} reads {columns} attributes, but the ranges name {len(domain)}.")
    names = tuple(getattr(model, "feature_names_in_", domain.attributes))
    if names != domain.attributes and set(names) == set(domain.attributes):
        raise InputError(f"List the ranges in the order of the {name}'s columns: {', '.join(names)}.")
    return tuple(str(label) for label in model.classes_)


def lossless(model: Any, domain: Domain, classes: tuple[str, ...]) -> Space | None:
    """The exact space of a fitted classifier, or None if its kind has none."""
    if hasattr(model, "best_estimator_"):
        return lossless(model.best_estimator_, domain, classes)
    if isinstance(model, Pipeline):
        return _pipeline(model, domain, classes)
    if isinstance(model, DecisionTreeClassifier):
        return classifiers.from_tree(model.tree_, domain, classes)
    if isinstance(model, RandomForestClassifier | ExtraTreesClassifier):
        return classifiers.from_forest(model, domain, classes)
    members = model.estimators_ if isinstance(model, OneVsRestClassifier) else [model]
    if not all(hasattr(member, "coef_") and hasattr(member, "intercept_") for member in members):
        return None
    coef = np.vstack([_dense(member.coef_) for member in members])
    intercept = np.hstack([member.intercept_ for member in members]) + np.zeros(len(coef))
    duels = isinstance(model, SVC | NuSVC) and len(classes) > 2
    space = (classifiers.from_one_against_one if duels else classifiers.from_linear)(
        coef, intercept, domain, classes
    )
    # Having coefficients does not prove that a model decides by them alone.
    points = domain.sample(2000, np.random.default_rng(0))
    return space if np.array_equal(space.values_at(points), _votes(model, points)) else None


def _pipeline(model: Pipeline, domain: Domain, classes: tuple[str, ...]) -> Space | None:
    """The last step's space, in the pipeline's own attributes, if the steps before it are linear."""
    if all(step in (None, "passthrough") for _, step in model.steps[:-1]):
        return lossless(model[-1], domain, classes)
    random = np.random.default_rng(0)
    basis = domain.low + np.vstack([np.zeros(len(domain)), np.diag(domain.span)])
    inside = domain.sample(200, random)
    trials = np.vstack([inside, inside + 5 * domain.span * random.standard_normal(inside.shape)])
    try:
        with warnings.catch_warnings(action="ignore"):
            images = _dense(model[:-1].transform(_as_fitted(model, np.vstack([basis, trials]))))
    except ValueError:  # A step that refuses some numbers is not linear.
        return None
    matrix = (images[1 : len(basis)] - images[0]).T / domain.span
    offset = images[0] - matrix @ domain.low
    error = np.abs(trials @ matrix.T + offset - images[len(basis) :])
    if not np.all(error <= 1e-9 * np.abs(images).max(axis=0)):
        return None
    reached = images[len(basis) :][: len(inside)]
    inner = Domain(tuple(map(str, range(len(matrix)))), reached.min(axis=0), reached.max(axis=0))
    space = lossless(model[-1], inner, classes)
    return None if space is None else mapped(space, lambda flat: _before(flat, matrix, offset, domain))


def _before(space: DecisionSpace, matrix: Floats, offset: Floats, domain: Domain) -> DecisionSpace:
    """A space over `matrix @ x + offset` as one over x, without a rule for gaps: the steps may fill them."""
    tree = space.tree
    axes = np.vstack([np.eye(len(matrix)), tree.normals])
    directions = axes @ matrix
    parallel = (np.count_nonzero(directions, axis=1) == 1) & (directions.max(axis=1) > 0)
    oblique = ~parallel & np.isin(np.arange(len(axes)), tree.axis)
    axis = np.where(parallel, directions.argmax(axis=1), len(domain) + oblique.cumsum() - 1)
    scale = np.where(parallel, directions.max(axis=1), 1.0)
    threshold = (tree.threshold - (axes @ offset)[tree.axis]) / scale[tree.axis]
    tree = replace(
        tree, axis=rows_at(axis, tree.axis, LEAF), threshold=threshold, normals=directions[oblique]
    )
    return replace(space, domain=domain, partition=tree, gaps=None)


def _dense(array: Any) -> Floats:
    return np.asarray(array.toarray() if issparse(array) else array, dtype=np.float64)


def _as_fitted(model: Any, points: Floats) -> Any:
    names = getattr(model, "feature_names_in_", None)
    return points if names is None else pd.DataFrame(points, columns=names)


def _votes(model: Any, points: Floats) -> Floats:
    labels = np.asarray(model.predict(_as_fitted(model, points))).reshape(-1, 1)
    return np.asarray(labels == np.asarray(model.classes_), dtype=np.float64)


def _shares(model: Any, points: Floats) -> Floats:
    """The model's probabilities, or its plain vote where it has none or they contradict that."""
    votes = _votes(model, points)
    if not hasattr(model, "predict_proba"):
        return votes
    shares = model.predict_proba(_as_fitted(model, points))
    return np.where((shares.argmax(axis=1) == votes.argmax(axis=1))[:, None], shares, votes)
