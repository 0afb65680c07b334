import numpy as np
import pytest

from wsnmerge.data.recording import Sites
from wsnmerge.data.source import Data


@pytest.fixture
def feed_of(write, tmp_path):
    """The feed of a table, given as text, for nodes called `names`."""

    def feed_of(text, names="ab", rounds=1, period=3600.0, named=True, seed=1, **settings):
        if text is not None:
            write(text)
        data = Data.choose(
            {"kind": "file", "path": "log.csv", "label": "label", **settings}, {"folder": tmp_path}
        )
        assert Data.choose(data.dump()) == data
        return data.load().feed(Sites(tuple(names), np.zeros((len(names), 2)), rounds, period, named), seed)

    return feed_of
