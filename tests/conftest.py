import os
from pathlib import Path

import pytest

from wsnmerge.kinds import FAMILIES

# Tests run in parallel already; more threads would only compete.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture
def write(tmp_path):
    def write(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip("the third-party data in ../shared is absent")


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold time stamps, and parallel workers must all collect the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def no_kinds_left_behind():
    """One that a test defines would change the reference, and the fingerprint of every later sweep."""
    yield
    for kinds in FAMILIES.values():
        for name in [name for name, kind in kinds.items() if "<locals>" in kind.__qualname__]:
            del kinds[name]
