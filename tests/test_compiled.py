import ast
import dis
import importlib
import logging
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numba
import pytest
from numba.core import event

import wsnmerge
from wsnmerge import compiled as compiling

PACKAGE = Path(wsnmerge.__file__).parent
HEADING = "from wsnmerge.compiled import compiled\n"


@pytest.fixture
def fresh_import(tmp_path, monkeypatch):
    """Imports the modules in `tmp_path` anew, as a later run would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(name):
        for path in tmp_path.glob("*.py"):
            monkeypatch.delitem(sys.modules, path.stem, raising=False)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return load


def compilations(call):
    with event.install_recorder("numba:compile") as recorder:
        answer = call()
    started = [seen.data["dispatcher"] for _, seen in recorder.buffer if seen.is_start]
    return answer, [dispatcher.py_func.__name__ for dispatcher in started]


def test_the_cache_follows_what_a_function_depends_on_and_nothing_else(tmp_path, fresh_import):
    def write(limit, operator, remark=""):
        (tmp_path / "limits.py").write_text(f"LIMIT = {limit}\n{remark}\n")
        inner = f"from limits import LIMIT\n@compiled\ndef inner(x):\n    return x {operator} LIMIT\n"
        (tmp_path / "callee.py").write_text(HEADING + inner)

    def answer():
        return compilations(lambda: fresh_import("caller").outer(10))

    outer = "from callee import inner\n@compiled\ndef outer(x):\n    return inner(x) + inner(1) + inner(2)\n"
    (tmp_path / "caller.py").write_text(HEADING + outer)
    write(4, "+")
    answer()
    write(4, "+", "# Only a remark.")
    assert answer() == (14 + 5 + 6, [])
    write(6, "+")
    assert answer() == (16 + 7 + 8, ["outer", "inner"])  # Once, and not again for each constant.
    write(6, "*")
    assert answer()[0] == 60 + 6 + 12


def test_compiled_functions_read_only_what_the_cache_follows():
    functions = set()
    for path in PACKAGE.rglob("*.py"):
        if "@compiled" in path.read_text():
            module = importlib.import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
            functions |= {value.__wrapped__ for value in vars(module).values() if hasattr(value, "checksum")}
    assert len(functions) > 20
    for function in functions:
        read = {step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"}
        for name in read & function.__globals__.keys():
            value = function.__globals__[name]
            library = isinstance(value, ModuleType) and not value.__name__.startswith("wsnmerge")
            assert library or isinstance(value, compiling.CONSTANTS) or hasattr(value, "checksum"), name


def test_only_our_own_compiling_is_announced(caplog):
    compiling._announce.cache_clear()
    with caplog.at_level(logging.INFO, "wsnmerge"):
        assert numba.njit(lambda x: x + 1)(1) == 2
    assert "Compiling" not in caplog.text


def test_a_run_gives_the_same_numbers_without_compiling():
    program = (
        "import wsnmerge as wm\n"
        "scenario = {'network': {'layout': {'kind': 'grid', 'count': 4}}, 'data': 'fire', 'rounds': 1}\n"
        "row = wm.run(scenario | {'strategies': {'m': 'merge'}}).summary.iloc[0]\n"
        "found = [float(row['accuracy']), float(row['energy_j'])]\n"
    )
    plain = subprocess.run(
        [sys.executable, "-c", program + "print(found)"],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert plain.returncode == 0, plain.stderr
    exec(program, here := {})
    assert ast.literal_eval(plain.stdout) == pytest.approx(here["found"], rel=1e-9)
