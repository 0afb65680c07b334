"""A wireless sensor network simulator that accounts energy against classifier accuracy.

`__all__` is the whole public surface. Each name is imported at its first use, so that `import wsnmerge` and
the command line's help stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [  # noqa: RUF022 (grouped by purpose)
    # Studies
    "run", "sweep", "decay", "learning_curves", "check", "inspect", "Result", "load_results", "InputError",
    "DecodeError",
    # The algebra
    "Space", "DecisionSpace", "Mixture", "merge", "merge_all", "stream", "combine", "restrict",
    "merge_then_restrict", "restrict_then_merge", "impact", "changes", "from_sklearn", "from_rules",
    "from_geojson", "load_space",
    # scikit-learn estimators
    "NBStar", "IB1Star", "MDLDiscretiser", "TheoryCombiner",
    # For plugins
    "load_plugin", "Weights", "Scheme", "Collector", "Strategy", "Exchange", "Deployment", "Work",
    "Learner", "Model", "SklearnLearner", "Radio", "Rows", "Schema", "Unit",
]  # fmt: skip

if TYPE_CHECKING:
    from wsnmerge.api.checking import check
    from wsnmerge.api.scenarios import load_results
    from wsnmerge.api.studies import decay, learning_curves, run, sweep
    from wsnmerge.api.tables import inspect
    from wsnmerge.errors import DecodeError, InputError
    from wsnmerge.learning.base import Learner, Model
    from wsnmerge.learning.classifier import SklearnLearner
    from wsnmerge.learning.combiner import TheoryCombiner
    from wsnmerge.learning.estimators import IB1Star, MDLDiscretiser, NBStar
    from wsnmerge.network.radios import Radio
    from wsnmerge.readings import Rows, Schema
    from wsnmerge.results.result import Result
    from wsnmerge.scenario.plugins import load_plugin
    from wsnmerge.spaces.changes import changes
    from wsnmerge.spaces.convert.estimators import from_sklearn
    from wsnmerge.spaces.convert.geojson import from_geojson
    from wsnmerge.spaces.convert.listings import from_rules
    from wsnmerge.spaces.files import load_space
    from wsnmerge.spaces.impact import impact
    from wsnmerge.spaces.mixture import Mixture
    from wsnmerge.spaces.operators import (
        combine,
        merge,
        merge_all,
        merge_then_restrict,
        restrict,
        restrict_then_merge,
        stream,
    )
    from wsnmerge.spaces.schemes import Collector, Scheme
    from wsnmerge.spaces.space import DecisionSpace, Space
    from wsnmerge.spaces.weights import Weights
    from wsnmerge.strategies.base import Deployment, Exchange, Strategy, Work
    from wsnmerge.units import Unit
else:
    _HOMES = {
        "api.checking": "check",
        "api.scenarios": "load_results",
        "api.studies": "run sweep decay learning_curves",
        "api.tables": "inspect",
        "errors": "InputError DecodeError",
        "learning.base": "Learner Model",
        "learning.classifier": "SklearnLearner",
        "learning.combiner": "TheoryCombiner",
        "learning.estimators": "NBStar IB1Star MDLDiscretiser",
        "network.radios": "Radio",
        "readings": "Rows Schema",
        "results.result": "Result",
        "scenario.plugins": "load_plugin",
        "spaces.changes": "changes",
        "spaces.convert.estimators": "from_sklearn",
        "spaces.convert.geojson": "from_geojson",
        "spaces.convert.listings": "from_rules",
        "spaces.files": "load_space",
        "spaces.impact": "impact",
        "spaces.mixture": "Mixture",
        "spaces.operators": "merge merge_all stream combine restrict merge_then_restrict restrict_then_merge",
        "spaces.schemes": "Scheme Collector",
        "spaces.space": "Space DecisionSpace",
        "spaces.weights": "Weights",
        "strategies.base": "Strategy Exchange Deployment Work",
        "units": "Unit",
    }

    def __getattr__(name):
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        for module, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'wsnmerge' has no attribute '{name}'")

    def __dir__():
        return __all__
