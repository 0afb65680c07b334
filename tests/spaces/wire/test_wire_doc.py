"""Readers written from docs/wire.md alone, which must agree with the product's decoders."""

import math
import struct
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from tests.spaces.sketch.test_sketch import random_sketch
from tests.spaces.wire.test_cuts import HIGH, LOW, POINTS, SPACES, tree
from wsnmerge.spaces.mixture.mixture import Mixture
from wsnmerge.spaces.sketch import fitting
from wsnmerge.spaces.weights.base import Support
from wsnmerge.spaces.wire import cut_code, sketch_code


class Bits:
    def __init__(self, message):
        self.message, self.shifted = message, 0
        self.low, self.high, self.window = 0, 2**32 - 1, int.from_bytes((message + bytes(4))[:4], "big")
        self.tallies = defaultdict(lambda: [1, 1])

    def bit(self, tally):
        zeros, ones = tally
        middle = self.low + (self.high - self.low) * zeros // (zeros + ones)
        bit = int(self.window > middle)
        self.low, self.high = (middle + 1, self.high) if bit else (self.low, middle)
        tally[bit] += 1
        while self.low >> 24 == self.high >> 24:
            following = (self.message + bytes(4))[4 + self.shifted]
            self.low, self.high = self.low % 2**24 * 256, self.high % 2**24 * 256 + 255
            self.window = self.window % 2**24 * 256 + following
            self.shifted += 1
            assert self.shifted < len(self.message)
        return bit

    def plain(self, n):
        return sum(self.bit([1, 1]) << place for place in reversed(range(n)))

    def flag(self, c):
        return self.bit(self.tallies[c, 0])

    def natural(self, c, k):
        p = start = 0
        while self.bit(self.tallies[c, min(p, 7)]):
            start += 2 ** max(p - 2, 0)
            p += 1
        return start * 2**k + self.plain(max(p - 2, 0) + k)

    def signed(self, c, k):
        value = self.natural(c, k)
        return -value if value and self.plain(1) else value

    def real(self, n):
        return struct.unpack(">e" if n == 16 else ">f", self.plain(n).to_bytes(n // 8, "big"))[0]


def size(level):
    return 2 ** (np.asarray(level) / 4)


def read_links(bits, link, i, context, most):
    for j in range(i):
        near = bool(link.get((i, j - 1))) + 2 * bool(link.get((i - 1, j)))
        link[i, j] = bits.signed(context + 4 * min(j, most) + near, 0)


def layer(link, step, level):
    matrix = np.eye(len(level))
    for (i, j), value in link.items():
        matrix[i, j] = value * size(step + level[i] - level[j])
    return matrix


def read_sketch(message, d, classes):
    bits = Bits(message)
    assert bits.plain(4) == 0b0100
    sent = [i for i in range(d) if bits.flag(0)] if bits.plain(1) else list(range(d))
    elements = [bits.natural(1, 0) for _ in range(classes)]
    mixed, common_step = bits.plain(1), bits.plain(5) - 26
    usual, reach, centre, common_link = [], [], [], {}
    for i in range(len(sent)):
        usual.append(2 * bits.signed(2, 2) - 16)
        reach.append(usual[i] + 2 * bits.signed(3, 0))
        unit = max(reach[i], common_step + usual[i])
        centre.append(bits.signed(4, max((-unit - 10) // 4, 0)) * size(unit))
        read_links(bits, common_link, i, 16, 3)
    common = layer(common_link, common_step, usual)

    counts, means, covariances = [], [], []
    for lead in np.flatnonzero(elements):
        total, first_step, drop = bits.plain(12), bits.plain(5) - 26, 0
        parts = []
        for element in range(elements[lead]):
            drop += bits.natural(5, 0) if element else 0
            step = min(first_step + drop, 5)
            shares = [bits.natural(6, 0) if mixed and other != lead else 0 for other in range(classes)]
            mix = np.array([((share + 0.25) / 6) ** 2 if share else 0.0 for share in shares])
            mix[lead] = 1
            parts.append(mix / mix.sum() * 2 ** (-drop / 2))
            linked, grain = bits.flag(7), min(max((step + 10) // 3, 1), 4)
            context, level, offset, link = 8, [], [], {}
            for i in range(len(sent)):
                surprise = bits.signed(context, 0)
                level.append(grain * ((2 * usual[i] + grain) // (2 * grain) + surprise))
                context, usual[i] = 9 + min(abs(surprise), 2), (3 * usual[i] + level[i] + 2) // 4
                if linked:
                    read_links(bits, link, i, 32, 1)
                n = (reach[i] - step - level[i]) // 4
                offset.append(bits.signed(12 + min(max(n + 2, 0), 3), max(n - 1, 0)) * size(step + level[i]))
            root = common @ layer(link, step, level) * size(level)
            own = root @ root.T
            mean, covariance = np.full(d, 0.5), np.eye(d) / 12
            mean[sent] = (0.5 + common @ np.add(centre, offset)).clip(-4, 5)
            covariance[np.ix_(sent, sent)] = own * 16 / own.max(initial=16) + 1e-9 * np.eye(len(sent))
            means.append(mean)
            covariances.append(covariance)
        counts.extend(np.array(parts) / np.sum(parts) * 2 ** (total / 128 - 4))
    return np.array(counts), np.array(means), np.array(covariances)


@pytest.mark.parametrize("seed", range(30))
def test_a_sketch_reads_as_documented(seed):
    random = np.random.default_rng(seed)
    d, classes = [1, 2, 5, 12, 30][seed % 5], [1, 3, 7][seed % 3]
    sketch = random_sketch(random, int(random.integers(1, 30)), d, classes, mixed=seed % 2)
    budget = fitting.smallest_budget(d, classes) + int(random.choice([0, 30, 200, 900]))
    message = fitting.encode_within(sketch, budget).payload
    decoded = sketch_code.decode(message, d, classes)
    counts, mean, covariance = read_sketch(message, d, classes)
    np.testing.assert_allclose(counts, decoded.counts)
    np.testing.assert_allclose(mean, decoded.mean, atol=1e-12)
    np.testing.assert_allclose(covariance, decoded.covariance, atol=1e-12)


def position(code, top):
    knots = [round(top * part / 32) for part in (0, 1, 4, 28, 31, 32)]
    tamed = np.interp(code, knots, [-4, -0.5, 0, 1, 1.5, 5])
    end = min(max(tamed, 0), 1)
    return end + math.sinh(4 * (tamed - end)) / 4


def read_tree(bits, shares, classes, fine):
    """The class shares at points given as shares of the ranges, and the masses and supports if sent."""
    (threshold_bits, top_value), d = (14, 40) if fine else (9, 32), shares.shape[1]
    directions = [[bits.real(16) for _ in range(d)] for _ in range(bits.natural(1, 0))]
    elements, found = 0, np.full(len(shares), -1)
    waiting = [np.ones(len(shares), bool)]
    while waiting:
        inside = waiting.pop()
        if bits.flag(2):
            axis = bits.plain((d + len(directions) - 1).bit_length())
            if axis < d:
                left = shares[:, axis] <= position(bits.plain(threshold_bits), 2**threshold_bits - 1)
            else:
                left = (shares - 0.5) @ directions[axis - d] <= bits.real(16)
            waiting += [inside & ~left, inside & left]
        elif bits.flag(3):
            found[inside], elements = elements, elements + 1
        else:
            found[inside] = bits.natural(4, 0) - 1
    values = np.full((elements + 1, classes), np.nan)
    for value in values[:-1]:
        lead = bits.plain((classes - 1).bit_length())
        value[:] = [(top_value if other == lead else bits.natural(5, 0)) ** 2 for other in range(classes)]

    def amounts(context):
        largest = bits.real(32)
        return [largest * 2 ** (-bits.natural(context, 2) / 8) for _ in range(elements)]

    mass = amounts(6) if bits.plain(1) else None
    support = (amounts(7), bits.real(32)) if bits.plain(1) else None
    return (values / values.sum(axis=1, keepdims=True))[found], mass, support


def read_cuts(message, classes):
    bits = Bits(message)
    assert bits.plain(4) == 0b0101
    fine, shares = bits.plain(1), (POINTS - LOW) / (HIGH - LOW)
    return [read_tree(bits, shares, classes, fine) for _ in range(bits.natural(0, 0) + 1)]


@pytest.mark.parametrize("kind", SPACES)
def test_fine_cuts_read_as_documented(kind):
    space = SPACES[kind]()
    message = cut_code.encode(space)
    values = np.mean([values for values, _, _ in read_cuts(message, 3)], axis=0)
    np.testing.assert_allclose(
        values, cut_code.decode(message, space.domain, space.classes).values_at(POINTS)
    )


def test_coarse_cuts_read_as_documented():
    mixture = Mixture([tree(seed) for seed in range(3)], Support())
    message, _ = cut_code.encode_within(mixture, 116, support=True)
    decoded = cut_code.decode(message, mixture.domain, mixture.classes)
    ((values, mass, (support, readings)),) = read_cuts(message, 3)
    np.testing.assert_allclose(values, decoded.values_at(POINTS))
    np.testing.assert_allclose([mass, support], [decoded.mass, decoded.support])
    assert readings == 900


def test_the_worked_message_of_the_manual():
    page = (Path(__file__).parents[3] / "docs" / "wire.md").read_text(encoding="utf-8")
    message = bytes.fromhex(page.partition("these 11 bytes:\n\n```text")[2].partition("```")[0])
    sketch = sketch_code.decode(message, 1, 2)
    assert sketch.counts.ravel() == pytest.approx([149.8, 0, 0, 49.9], abs=0.05)
    assert sketch.mean.ravel() == pytest.approx([0.250, 0.611], abs=5e-4)
    assert sketch.covariance.ravel() ** 0.5 == pytest.approx([0.053, 0.105], abs=5e-4)
