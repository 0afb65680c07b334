import os
from pathlib import Path

import pytest

# Tests run in parallel already; more threads would only compete.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    return SHARED


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip("the third-party data in ../shared is absent")


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold time stamps, and parallel workers must all collect the same names."""
    return argname if isinstance(val, bytes) else None
