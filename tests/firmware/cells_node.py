"""The library of `cells`, on this machine and on an emulated chip."""

import ctypes

import numpy as np

from tests.firmware.builds import pointer, shared_library
from tests.firmware.emulator import Chip
from wsnmerge.firmware.library import CellsLibrary

WINDOW = """
#include "wsnmerge.c"
wsnmerge_node state_node;
wsnmerge_model state_model;
uint8_t state_message[WSNMERGE_LONGEST];

/* A job is words: the number of rows; each row's readings and label; each child's length and bytes; and 0. */
int wsnmerge_take(const int16_t *job)
{
    int failed = 0;

    wsnmerge_begin(&state_node, (uint32_t)*job);
    for (int rows = *job++; rows--; job += D + 1) failed |= wsnmerge_add_reading(&state_node, job, job[D]);
    return failed;
}

int wsnmerge_send(const int16_t *job)
{
    int failed = wsnmerge_summarise(&state_node);

    for (job += 1 + *job * (D + 1); *job; job += (*job + 3) >> 1) {
        failed |= wsnmerge_merge(&state_node, (const uint8_t *)(job + 1), (size_t)*job);
    }
    return failed ? failed : wsnmerge_encode(&state_node, state_message);
}

int wsnmerge_label(const int16_t *words) { return wsnmerge_classify(&state_model, words, NULL); }
"""
LOW, SPAN = 512, 3072
"""Where a range lies in the words of a 12-bit converter."""


def write(exchange, folder):
    """The library for an exchange of `cells`, as a user would set it up. Gives the file to compile."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in CellsLibrary.of(exchange.settings)[0].library(exchange.schema, 200).files.items():
        (folder / name).write_text(text.replace("RANGE(0, 4096,", f"RANGE({LOW}, {LOW + SPAN},"), "utf-8")
    (folder / "window.c").write_text(WINDOW)
    return folder / "window.c"


def words_of(x, schema):
    """Each word lies in the middle of its reading's step, so that the converter rounds nothing."""
    low, high = np.array(list(schema.ranges.values())).T
    steps = np.floor(256 * ((schema.numeric(x) - low) / (high - low))).clip(-40, 290)
    gaps = np.repeat(np.isnan(x), [len(each.values) or 1 for each in schema.attributes], axis=1)
    return np.where(gaps, -32768, LOW + (steps + 0.5) * SPAN / 256).astype("<i2")


def job_of(rows, heard, schema):
    own = np.column_stack([words_of(rows.x, schema), rows.y]).ravel()
    children = [len(each).to_bytes(2, "little") + each + bytes(len(each) % 2) for each in heard]
    return np.append(len(rows), own).astype("<i2").tobytes() + b"".join(children) + bytes(2)


class HostNode:
    def __init__(self, exchange, folder):
        self.c, self.schema = shared_library(write(exchange, folder)), exchange.schema

    def _at(self, name):
        return ctypes.c_void_p(ctypes.addressof(ctypes.c_char.in_dll(self.c, name)))

    def play(self, rows, heard):
        job = job_of(rows, heard, self.schema)
        assert self.c.wsnmerge_take(job) == 0
        length = self.c.wsnmerge_send(job)
        assert length >= 0
        return ctypes.string_at(self._at("state_message"), length)

    def classify(self, tree, x):
        assert self.c.wsnmerge_prepare(self._at("state_model"), tree, ctypes.c_size_t(len(tree))) > 0
        return [self.c.wsnmerge_label(pointer(row)) for row in words_of(x, self.schema)]


def on_chip(core, source, jobs, sent):
    """The chip, and each job's cycles for its readings and for its message, which must be the one `sent`."""
    chip, cycles = Chip(core, source, "wsnmerge_", "-O2"), []
    for job, message in zip(jobs, sent, strict=True):
        at = chip.write(job)
        (_, taking), (length, sending) = chip.call("wsnmerge_take", at), chip.call("wsnmerge_send", at)
        assert chip.variable("state_message")[:length] == message
        cycles.append((taking, sending))
    return chip, np.array(cycles)


def ram_of(chip):
    return chip.size["state_node"] + chip.size["state_message"] + chip.stack
