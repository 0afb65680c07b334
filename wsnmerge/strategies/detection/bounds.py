"""Far from all footprints the broadest one wins, so that a record frost would count as mild.

A detector therefore takes a reading beyond its footprints as if it lay at their edge.
"""

from dataclasses import replace

import numpy as np

from wsnmerge.rows import Schema
from wsnmerge.spaces.core.domain import Domain
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.strategies.base import Detector

_DEVIATIONS = 3


def bounded(detector: Detector, sketch: Sketch, schema: Schema) -> Detector:
    seen, domain = sketch.take(sketch.counts.sum(axis=1) > 0), Domain.of(schema.ranges)
    reach = _DEVIATIONS * np.sqrt(np.diagonal(seen.covariance, axis1=1, axis2=2))
    edges = np.array([(seen.mean - reach).min(axis=0), (seen.mean + reach).max(axis=0)])
    bounds = schema.as_taken(domain.untamed(edges))
    bounds[:, schema.nominal] = [[-1e9], [1e9]]
    return replace(detector, predict=lambda x: detector(x.clip(*bounds)), bounds=bounds)
