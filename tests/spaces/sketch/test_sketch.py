import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.tree import DecisionTreeClassifier

import wsnmerge as wm
from wsnmerge.domain import Domain
from wsnmerge.errors import DecodeError
from wsnmerge.spaces.sketch import fitting
from wsnmerge.spaces.sketch.pooling import Pooling, pooled
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.wire import sketch_code


def random_sketch(random, size, attributes, classes, mixed=True):
    root = random.normal(size=(size, attributes, attributes)) * 10 ** random.uniform(-3, -0.5, (size, 1, 1))
    counts = (
        random.dirichlet(np.full(classes, 0.3), size) if mixed else np.eye(classes)[np.arange(size) % classes]
    )
    covariance = root @ root.transpose(0, 2, 1) + 1e-5 * np.eye(attributes)
    mean = random.uniform(-0.2, 1.2, (size, attributes))
    return Sketch(counts * 10 ** random.uniform(0, 4, (size, 1)), mean, covariance)


def line(counts, means, variance=0.0001):
    return Sketch(np.array(counts, float), np.array(means)[:, None], np.full((len(means), 1, 1), variance))


def test_pooling_joins_the_nearest_pair_of_one_class_and_keeps_its_moments():
    sketch = line([[10, 0], [30, 0], [10, 0], [0, 10]], [0.1, 0.2, 0.9, 0.1])
    three = Pooling(sketch).down_to(3)
    assert three.counts.tolist() == [[40, 0], [10, 0], [0, 10]]
    assert three.mean[0, 0] == pytest.approx(0.175)
    assert three.covariance[0, 0, 0] == pytest.approx(0.0001 + 0.25 * 0.75 * 0.1**2)


def test_pooling_many_in_batches_keeps_each_class_s_moments():
    sketch = random_sketch(np.random.default_rng(0), 1200, 3, 4, mixed=False)
    few, _ = pooled(sketch, 1)
    assert few.size == 4
    for label in range(4):
        weights, row = sketch.counts[:, label], few.counts[:, label].argmax()
        within = np.average(sketch.covariance, axis=0, weights=weights)
        assert few.mean[row] == pytest.approx(np.average(sketch.mean, axis=0, weights=weights))
        assert few.covariance[row] == pytest.approx(
            within + np.cov(sketch.mean.T, aweights=weights, bias=True)
        )


def test_a_class_that_wins_no_element_gets_its_own():
    x, y = np.random.default_rng(0).random((100, 2)), np.array([0] * 98 + [1, 2])
    sketch = Sketch.measure(x, y, np.zeros(100, int), np.ones(3), np.zeros(2, bool), halve=False)
    assert sorted(sketch.counts.tolist()) == [[0, 0, 1], [0, 1, 0], [98, 0, 0]]


@pytest.mark.parametrize("seed", range(60))
def test_every_message_fits_and_keeps_every_lead_and_the_total(seed):
    random = np.random.default_rng(seed)
    attributes, classes = int(random.choice([1, 2, 5, 16, 40])), int(random.choice([1, 2, 7, 20]))
    sketch = random_sketch(random, int(random.integers(1, 60)), attributes, classes)
    budget = fitting.smallest_budget(attributes, classes) + int(random.choice([0, 0, 5, 50, 400]))
    payload = fitting.encode_within(sketch, budget).payload
    decoded = sketch_code.decode(payload, attributes, classes)
    assert len(payload) <= budget
    assert set(decoded.counts.argmax(axis=1)) >= set(sketch.counts.argmax(axis=1))
    assert decoded.counts.sum() == pytest.approx(sketch.counts.sum(), rel=0.025)


def test_a_thin_ridge_survives_the_code():
    direction = np.linspace(1, 2, 12)
    covariance = 0.01 * np.outer(direction, direction) + 0.005**2 * np.eye(12)
    sketch = Sketch(np.array([[100.0]]), np.linspace(0.3, 0.6, 12)[None], covariance[None])
    decoded = sketch_code.decode(fitting.encode_within(sketch, 116).payload, 12, 1)
    points = np.random.default_rng(0).multivariate_normal(sketch.mean[0], covariance, 2000)

    def likelihood(mean, spread):
        return multivariate_normal(mean, spread).logpdf(points).mean()

    true = likelihood(sketch.mean[0], covariance)
    lost_without_links = true - likelihood(sketch.mean[0], np.diag(np.diag(covariance)))
    assert true - likelihood(decoded.mean[0], decoded.covariance[0]) < lost_without_links / 20


def test_wide_data_sends_the_attributes_that_tell_classes_apart():
    mean = np.full((2, 200), 0.3)
    mean[1, [17, 150]] = 0.7
    sketch = Sketch(100 * np.eye(2), mean, np.tile(0.01 * np.eye(200), (2, 1, 1)))
    decoded = sketch_code.decode(fitting.encode_within(sketch, 116).payload, 200, 2)
    assert decoded.mean[:, [17, 150]] == pytest.approx(mean[:, [17, 150]], abs=0.03)
    assert (decoded.mean[:, 199] == 0.5).all()
    # Joined with a sketch that has the attribute, it takes that one's overall mean.
    assert Sketch.join([sketch, decoded]).mean[2:, 199] == pytest.approx(0.3)


def test_a_message_of_wire_version_1_keeps_its_meaning():
    sent = line([[64, 0], [0, 16]], [0.25, 0.75], variance=1 / 256)
    decoded = sketch_code.decode(bytes.fromhex("44eea04899899cb4b7"), 1, 2)
    assert decoded.counts == pytest.approx(sent.counts)
    assert decoded.mean == pytest.approx(sent.mean, abs=0.02)
    assert decoded.covariance == pytest.approx(sent.covariance, rel=1e-3)


def test_damaged_bytes_give_an_error_or_a_valid_sketch():
    random, outcomes = np.random.default_rng(0), set()
    payload = fitting.encode_within(random_sketch(random, 30, 5, 3), 232).payload
    damaged = [payload[:length] for length in range(len(payload))] + [b"\x40" + b"\xff" * 200]
    for _ in range(600):
        altered = bytearray(payload)
        altered[random.integers(len(payload))] ^= 1 << random.integers(8)
        damaged.append(bytes(altered))
    for message in damaged:
        try:
            values = sketch_code.decode(message, 5, 3).values_at(random.random((3, 5)))
            assert values.sum(axis=1) == pytest.approx(1)
            outcomes.add("valid")
        except DecodeError:
            outcomes.add("error")
    assert outcomes == {"valid", "error"}


def test_competence_is_count_times_density_also_once_saved():
    random = np.random.default_rng(1)
    sketch, points = random_sketch(random, 6, 2, 3), random.random((50, 2))
    sketch = sketch._replace(covariance=sketch.covariance + 0.01 * np.eye(2))
    density = [
        multivariate_normal(*own).pdf(points) for own in zip(sketch.mean, sketch.covariance, strict=True)
    ]
    votes = np.transpose(density) @ sketch.counts
    expected = votes / votes.sum(axis=1, keepdims=True)
    assert sketch.values_at(points) == pytest.approx(expected)

    space = sketch.space(Domain.of({"a": (10, 30), "b": (0, 1)}), ("x", "y", "z"))
    assert wm.Space.from_dict(space.to_dict()).values_at(points * [20, 1] + [10, 0]) == pytest.approx(
        expected
    )
    (elements,) = space.operands
    assert elements.partition.locate(elements.footprints.mean).tolist() == list(range(6))


def test_competence_asks_the_model_that_has_seen_the_place():
    random, spaces = np.random.default_rng(0), []
    for centre, label in ((2, "dry"), (8, "wet")):
        rows = random.normal(centre, 0.5, (50, 1))
        model = DecisionTreeClassifier().fit(rows, [label] * 50)
        spaces.append(wm.from_sklearn(model, {"a": (0, 10)}, readings=rows))
    merged = wm.merge_all(spaces, weights="competence")
    assert merged.values_at([[1e9]]).sum() == pytest.approx(1)
    assert merged.values_at([[2], [8]]).round(6).tolist() == [[1, 0], [0, 1]]
    assert wm.merge_all(spaces).values_at([[2]]).tolist() == [[0.5, 0.5]]
