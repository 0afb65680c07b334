"""The C library against the simulator, built for this machine."""

import subprocess
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from tests.firmware.builds import CXX, STRICT, Library, Node, compile_c, pointer, write_library
from tests.firmware.relays import binary_tree, in_c, line, simulated, world_of
from wsnmerge.domain import Domain, tame
from wsnmerge.errors import DecodeError, InputError
from wsnmerge.firmware.library import Config
from wsnmerge.rows import Attribute, Rows, Schema
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.wire import sketch_code
from wsnmerge.strategies.base import Strategy
from wsnmerge.work import Work

MALFORMED, OTHER_SCHEMA, FULL, BAD_LABEL, OUT_OF_ORDER = -1, -2, -3, -4, -5
BOUNDED = {"kind": "merge", "max_elements": 66}


@pytest.fixture(scope="module")
def fire():
    return world_of("mote-merging-pays", ["data.readings_per_round=200"])


@pytest.fixture(scope="module")
def library(fire, tmp_path_factory):
    return Library(Config(fire.feed.schema), tmp_path_factory.mktemp("float"))


@pytest.fixture(scope="module")
def network(fire):
    return simulated(fire, BOUNDED, binary_tree(31), rounds=2)


def generated(kind):
    return world_of("mote-merging-pays", [f"data={{kind: {kind}, readings_per_round: 60}}"])


@pytest.mark.parametrize(
    ("data", "config"),
    [
        ("fire", {}),
        ("fire", {"budget": 22, "max_elements": 12, "schema_mark": True}),  # The least budget.
        ("waveform", {"budget": 50, "by_class": True}),  # Attributes are left out, and filled in.
        ("led", {"budget": 116}),  # Ten classes and nominal attributes.
    ],
)
def test_in_double_it_gives_the_simulator_s_bytes_from_the_same_footprints(data, config, fire, tmp_path):
    world = fire if data == "fire" else generated(data)
    config = Config(world.feed.schema, **config)
    settings = {"kind": "footprints" if config.by_class else "merge", "budget": f"{config.budget} B"}
    settings |= {"max_elements": config.max_elements, "schema_mark": config.schema_mark}
    library = Library(config, tmp_path, double=True)
    nodes = defaultdict(lambda: Node(library))
    for turn in simulated(world, settings, binary_tree(15), rounds=2)[1]:
        node = nodes[turn.node].begin()
        node.hold(turn.own)
        assert all(0 < node.merge(message) <= config.max_elements for message in turn.heard)
        assert node.encode() == turn.sent and len(turn.sent) <= config.budget


def accuracy(fire, sent):
    """The mean over the relays' messages, since that of any one varies by 2 points with its pooling."""
    sink, rows, scores = Strategy.choose("merge").deploy(fire.deployment), fire.feed.test(2), []
    for relay in range(15):
        sink.absorb([sent[relay]])
        scores.append(np.mean(sink.predictors()[0](rows.x).argmax(axis=1) == rows.y))
    return np.mean(scores)


def last_sent(turns):
    return {turn.node: turn.sent for turn in turns}


def test_a_network_of_float_nodes_is_within_a_point(fire, library, network):
    expected = accuracy(fire, last_sent(network[1]))
    assert accuracy(fire, in_c(library, network[1])) == pytest.approx(expected, abs=0.01)


def test_the_bound_costs_less_than_a_point(fire, network):
    unbounded = simulated(fire, "merge", binary_tree(31), rounds=2)[1]
    assert accuracy(fire, last_sent(network[1])) > accuracy(fire, last_sent(unbounded)) - 0.01


@pytest.mark.parametrize("votes", ["gaussian", "student"])
def test_it_classifies_wire_bytes_as_the_sink_does(votes, fire, library, network, tmp_path):
    if votes == "student":
        library = Library(replace(library.config, student=True), tmp_path)
    message, x, node = network[1][-1].sent, fire.feed.test(2).x, Node(library)
    sink = Strategy.choose({"kind": "merge", "votes": votes}).deploy(fire.deployment)
    sink.absorb([message])
    node.merge(message)
    (labels, shares), expected = node.classify(x), sink.predictors()[0](x)
    assert np.mean(labels == expected.argmax(axis=1)) >= 0.995
    assert np.abs(shares - expected).mean() < 0.002


@pytest.mark.parametrize("by_class", [False, True])
def test_its_footprints_are_the_simulator_s_where_the_tree_is_plain(by_class, tmp_path):
    schema = Schema(
        (Attribute("a", 0, 1), Attribute("b", 0, 1), Attribute("c", values=("p", "q"))), ("x", "y")
    )
    random = np.random.default_rng(1)
    x = np.column_stack([random.integers(0, 4097, (120, 2)) / 4096, random.integers(2, size=120)])
    y = (x[:, 0] > 0.3).astype(int) ^ (np.arange(120) == 0)  # One reading is in the other class's leaf.
    node = Node(Library(Config(schema, leaves=2, by_class=by_class), tmp_path))
    node.summarise(Rows(x, y))
    leaf = (x[:, 0] > 0.3) * 2 + by_class * y
    expected = Sketch.measure(schema.numeric(x), y, leaf, np.ones(2), schema.indicators, halve=True)
    for found, wanted in zip(
        *(each.take(each.mean[:, 1].argsort()) for each in (node.sketch, expected)), strict=True
    ):
        assert found == pytest.approx(wanted, abs=1e-5)


def test_taming_follows_the_simulator_into_the_tails(fire, library):
    domain = Domain.of(fire.feed.schema.ranges)
    x = domain.low + domain.span * np.array(
        [[-1e9, -3, -0.01, 0], [0.4, 1, 1.2, 500], [np.inf, -np.inf, 0, 0]]
    )
    assert library.tamed(x) / 4096 == pytest.approx(tame(x, domain.low, domain.span), abs=3e-4)


def test_a_broken_message_is_refused_and_loses_nothing(library, network):
    turn, node = network[1][-1], Node(library)
    node.summarise(turn.rows)
    node.merge(turn.heard[0])  # The next one needs room to be made.
    before, message = node.sketch, turn.heard[1]
    for broken in (
        b"",
        b"\x00",
        message[:1],
        message[: len(message) // 2],
        b"\x50" + message[1:],
        bytes(9000),
    ):
        assert node.merge(broken) == MALFORMED
    assert node.merge(b"\x80\x00" + message) == OTHER_SCHEMA
    assert all(map(np.array_equal, node.sketch, before))


def test_it_accepts_what_the_simulator_accepts_of_altered_messages(library, network):
    random, message, node = np.random.default_rng(2), network[1][-1].sent, Node(library)
    accepted = 0
    for _ in range(300):
        altered = bytearray(message)
        altered[random.integers(len(altered))] ^= 1 << random.integers(8)
        found = node.begin().merge(bytes(altered))
        try:
            expected = sketch_code.decode(bytes(altered), 4, 3)
        except DecodeError:
            assert found < 0
        else:
            if found > 0:
                accepted += 1
                assert node.sketch.counts == pytest.approx(expected.counts, rel=1e-3)
    assert accepted > 30


def test_calls_out_of_order_and_beyond_the_sizes_are_errors(library, network):
    node, c, reading = Node(library), library.c, pointer(np.zeros(4, np.int16))
    assert node.encode() == b"" and c.wsnmerge_summarise(node.at) == OUT_OF_ORDER
    assert node.begin().classify(np.zeros((1, 4)))[0] == [-1]
    assert [c.wsnmerge_add_reading(node.at, reading, label) for label in (-1, 3)] == [BAD_LABEL] * 2
    assert [c.wsnmerge_add_reading(node.at, reading, 1) for _ in range(201)][-2:] == [200, FULL]
    assert node.merge(network[1][0].sent) == OUT_OF_ORDER  # It would overwrite the readings.
    assert c.wsnmerge_summarise(node.at) == 1 and sketch_code.decode(node.encode(), 4, 3).size == 1


HOSTILE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "wsnmerge.c"

static uint32_t seed = 1;
static uint32_t draw(uint32_t below) { return ((seed = seed * 1664525u + 1013904223u) >> 8) % below; }

int main(void)
{
    uint8_t valid[WSNMERGE_BUDGET], *out = malloc(WSNMERGE_BUDGET);
    size_t valid_length = fread(valid, 1, sizeof valid, stdin);
    wsnmerge_node *node = malloc(sizeof *node);
    wsnmerge_model *model = malloc(sizeof *model);
    int accepted = 0, refused = 0;

    wsnmerge_init(node);
    for (int round = 0; round < 500; round++) {
        int16_t x[ATTRIBUTES] = {0};
        uint16_t shares[CLASSES];

        wsnmerge_begin(node);
        for (int rows = round % 20 ? 0 : (int)draw(220), spread = 1 << draw(17); rows > 0; rows--) {
            for (int i = 0; i < ATTRIBUTES; i++) x[i] = (int16_t)((int)draw(spread) - spread / 2);
            wsnmerge_add_reading(node, x, (int)draw(CLASSES));
        }
        wsnmerge_summarise(node);
        for (int child = 0; child < 4; child++) {
            /* Cut short, altered, random, and random after a good start. Each ends where its memory ends. */
            size_t length = child == 1 ? valid_length : 1 + draw(valid_length);
            uint8_t *message = memcpy(malloc(length), valid, length);
            if (child == 1) message[draw(length)] ^= 1 << draw(8);
            for (size_t at = child == 2 ? 0 : draw(20); child >= 2 && at < length; at++)
                message[at] = draw(256);
            if (child == 2) message[0] = 0x40 | draw(8);
            if (wsnmerge_merge(node, message, length) < 0) refused++;
            else accepted++;
            free(message);
        }
        wsnmerge_prepare(model, node);
        for (int i = 0; i < ATTRIBUTES; i++) x[i] = (int16_t)((int)draw(65536) - 32768);
        if (wsnmerge_classify(model, x, shares) >= CLASSES || wsnmerge_encode(node, out) < 0) return 1;
    }
    printf("%d %d", accepted, refused);
    free(out), free(node), free(model);
    return 0;
}
"""


@pytest.mark.parametrize("double", [0, 1])
def test_hostile_messages_pass_the_sanitizers(double, library, network, tmp_path):
    write_library(library.config, tmp_path)
    (tmp_path / "hostile.c").write_text(HOSTILE)
    checks = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    try:
        compile_c(
            *checks, f"-DWSNMERGE_DOUBLE={double}", tmp_path / "hostile.c", "-o", tmp_path / "hostile", "-lm"
        )
    except AssertionError as error:
        if "asan" not in str(error).lower():
            raise
        pytest.skip("This machine's C compiler has no address sanitizer.")
    done = subprocess.run(
        [tmp_path / "hostile"],
        input=network[1][-1].sent,
        capture_output=True,
        env={"ASAN_OPTIONS": "detect_leaks=0"},
    )
    assert done.returncode == 0, done.stderr.decode()[:2000]
    assert min(map(int, done.stdout.split())) > 80


def test_the_example_compiles_and_the_header_suits_cpp(library, tmp_path):
    write_library(library.config, tmp_path)
    compile_c("-std=c99", *STRICT, "-c", tmp_path / "node.c", "-o", tmp_path / "node.o")
    compile_c("-x", "c++", *STRICT, "-c", tmp_path / "node.c", "-o", tmp_path / "node.o", compiler=CXX)


def test_a_marked_message_is_refused_by_a_node_with_other_ranges(fire):
    marked = {"kind": "merge", "schema_mark": True}
    message, plain = (simulated(fire, settings, line(1))[1][0].sent for settings in (marked, "merge"))
    assert message[0] >> 4 == 0b1000 and message[2:] == plain
    schema = fire.feed.schema
    other = replace(schema, attributes=(replace(schema.attributes[0], high=61), *schema.attributes[1:]))
    stranger = Strategy.choose(marked).deploy(replace(fire.deployment, schema=other))
    stranger.absorb([plain])  # Version 1 still decodes.
    with pytest.raises(DecodeError, match="other attributes"):
        stranger.compose(0, None, [message], Work())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_elements": 8}, "Write 9 or more"),
        ({"scheme": "chain"}, "has no `scheme`"),
        ({"growth": 0.5}, "has no `growth`"),
        ({"weights": "extent"}, "needs the weights"),
        ({"budget": "none"}, "needs a `budget`"),
    ],
)
def test_a_bound_that_cannot_be_kept_is_refused(settings, cause, fire):
    with pytest.raises(InputError, match=cause):
        Strategy.choose(BOUNDED | settings).deploy(fire.deployment)
