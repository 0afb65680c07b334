"""Compiling C for this machine, and calling the library from Python."""

import ctypes
import shutil
import subprocess
import sys

import numpy as np

from wsnmerge.firmware.library import library_of
from wsnmerge.spaces.sketch.sketch import Sketch

STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror"]
ZIG = [sys.executable, "-m", "ziglang"]
# The machine's own compiler starts faster. The one from PyPI is always there.
CC = ["cc"] if shutil.which("cc") else [*ZIG, "cc"]
CXX = ["c++"] if shutil.which("c++") else [*ZIG, "c++"]

WINDOW = """
#include "wsnmerge.c"
const size_t node_size = sizeof(wsnmerge_node), model_size = sizeof(wsnmerge_model);
int held(const wsnmerge_node *node) { return node->elements; }
void hold(wsnmerge_node *node, int elements) { node->elements = elements, node->stage = MERGING; }
"""


def compile_c(*arguments, compiler=CC):
    done = subprocess.run([*compiler, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:3000]


def write_library(config, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in library_of(config).files.items():
        (folder / name).write_text(text, encoding="utf-8")


def shared_library(source, *flags):
    built = source.with_suffix(".so")
    compile_c("-std=c99", *STRICT, *flags, "-shared", "-fPIC", source, "-o", built, "-lm")
    return ctypes.CDLL(str(built))


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


class Library:
    def __init__(self, config, folder, double=False):
        write_library(config, folder)
        (folder / "window.c").write_text(WINDOW)
        self.c = shared_library(folder / "window.c", f"-DWSNMERGE_DOUBLE={int(double)}", "-ffp-contract=off")
        self.c.wsnmerge_tame.restype = ctypes.c_int16
        self.config, self.real = config, np.float64 if double else np.float32
        self.classes, self.size = len(config.schema.classes), len(config.schema.ranges)

    def memory(self, what):
        return np.zeros(ctypes.c_size_t.in_dll(self.c, f"{what}_size").value, np.uint8)

    def tamed(self, x):
        rows = self.config.schema.numeric(x).tolist()
        tame = self.c.wsnmerge_tame
        return np.array(
            [[tame(i, ctypes.c_float(value)) for i, value in enumerate(row)] for row in rows], np.int16
        )


class Node:
    def __init__(self, library):
        self.library, self.c, self.memory = library, library.c, library.memory("node")
        self.at = pointer(self.memory)
        self.c.wsnmerge_init(self.at)

    def begin(self):
        self.c.wsnmerge_begin(self.at)
        return self

    def summarise(self, rows):
        for x, label in zip(self.library.tamed(rows.x), rows.y.tolist(), strict=True):
            assert self.c.wsnmerge_add_reading(self.at, pointer(x), label) > 0
        return self.c.wsnmerge_summarise(self.at)

    def merge(self, message):
        return self.c.wsnmerge_merge(self.at, message, ctypes.c_size_t(len(message)))

    def encode(self):
        message = np.zeros(self.library.config.budget, np.uint8)
        length = self.c.wsnmerge_encode(self.at, pointer(message))
        assert length >= 0
        return message[:length].tobytes()

    def classify(self, x):
        """The labels and shares that the elements give."""
        model, shares = self.library.memory("model"), np.zeros((len(x), self.library.classes), np.uint16)
        self.c.wsnmerge_prepare(pointer(model), self.at)
        pairs = zip(self.library.tamed(x), shares, strict=True)
        labels = [self.c.wsnmerge_classify(pointer(model), pointer(row), pointer(own)) for row, own in pairs]
        return np.array(labels), shares / 4096

    def _table(self, count):
        size = self.library.size
        width = self.library.classes + size * (size + 3) // 2
        return np.frombuffer(self.memory, self.library.real, count * width).reshape(count, width)

    @property
    def sketch(self):
        size, classes = self.library.size, self.library.classes
        counts, mean, triangle = np.split(
            self._table(self.c.held(self.at)).astype(float), [classes, classes + size], 1
        )
        covariance, (i, j) = np.zeros((len(mean), size, size)), np.tril_indices(size)
        covariance[:, i, j] = covariance[:, j, i] = triangle
        return Sketch(counts, mean, covariance)

    def hold(self, sketch):
        """Footprints from the simulator, in place of `summarise`."""
        i, j = np.tril_indices(self.library.size)
        self._table(sketch.size)[:] = np.hstack([sketch.counts, sketch.mean, sketch.covariance[:, i, j]])
        self.c.hold(self.at, sketch.size)
