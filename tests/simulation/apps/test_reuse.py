"""The census never finds a message worth sending again, so every repeat here is forced."""

import pytest

from tests.simulation.worlds import Census, both_ways, events, line, linked, run


def senders(trace, round_):
    return sorted(each["node"] for each in events(trace, "compose") if each["round"] == round_)


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])
@pytest.mark.parametrize("combines", [True, False])
def test_silent_nodes_are_reused_and_count_as_delivered(mac, combines):
    census = Census(sends_on_change=True, combines=combines)
    summary = run(census, 4, **line(mac=mac)).summary
    assert census.counted() == [[1, 2, 3]] * 4
    assert (summary["messages"], summary["delivery_ratio"]) == (3, 1)


def test_a_change_is_merged_with_what_the_silent_children_last_sent():
    census = Census(sends_on_change=True, differs=lambda last, new, work: new[0] == 1)
    run(census, 3, **line())
    assert census.at_sink[2] == [(1, 3), (2, 1), (3, 1)]


def test_silence_is_bounded():
    trace = []
    run(Census(sends_on_change=True), 7, trace=trace, **line(1, max_silence=2))
    assert [each["round"] for each in events(trace, "compose")] == [1, 4, 7]


def test_a_node_repeats_until_it_is_acknowledged():
    trace, ratios = [], {("a", "sink"): 1, ("sink", "a"): 0.15}
    run(
        Census(sends_on_change=True),
        20,
        seed=2,
        trace=trace,
        **linked(ratios, mac={"kind": "tdma", "retries": 0}),
    )
    rounds = [each["round"] for each in events(trace, "compose")]
    assert 1 < len(rounds) < 20 and rounds == list(range(1, len(rounds) + 1))


def test_after_a_repair_the_dead_are_dropped_and_the_moved_are_counted_once():
    ratios = both_ways(("a", "sink"), ("b", "sink"), ("c", "a"), ("d", "c"), ("e", "sink"))
    ratios |= both_ways(("d", "b"), ratio=0.3)
    trace, census = [], Census(sends_on_change=True)
    crash = {"kind": "scripted", "nodes": ["c"], "round": 2}
    run(census, 20, trace=trace, **linked(ratios, routing="etx", failures=crash))
    assert census.counted()[0] == [1, 2, 3, 4, 5]
    assert senders(trace, 2) == ["a", "b", "d"]
    assert all(nodes in ([1, 2, 5], [1, 2, 4, 5]) for nodes in census.counted()[1:])


def test_a_dead_child_is_forgotten_even_if_the_tree_is_never_repaired():
    census, crash = Census(sends_on_change=True), {"kind": "scripted", "nodes": ["1"], "round": 2}
    run(
        census,
        5,
        **line(1, mac="tdma", routing={"kind": "direct", "repair": "1 year"}, max_silence=2, failures=crash),
    )
    assert census.counted() == [[1], [1], [1], [], []]


@pytest.mark.parametrize("collectors", ["all", "none"])
def test_every_part_of_a_silent_nodes_message_is_reused(collectors):
    class InParts(Census):
        def compose(self, node, own, received, work):
            whole = super().compose(node, own, received, work)
            return [whole[:2] + b"\1\0", whole[:2] + b"\2\0" + whole[4:]]

    census = InParts(sends_on_change=True)
    summary = run(census, 2, **line(2, collectors=collectors)).summary
    assert [sorted(entries) for entries in census.at_sink] == [[(1, 1), (1, 2), (2, 1), (2, 2)]] * 2
    assert (summary["messages"], summary["delivery_ratio"]) == (4, 1)


def test_the_server_keeps_the_silent_nodes_of_one_sink_while_another_is_down():
    census, crash = Census(sends_on_change=True), {"kind": "scripted", "nodes": ["sink 1"], "round": 2}
    sinks = [["-500 m", "0 m"], ["0 m", "0 m"]]
    run(census, 3, **line(2, sink=None, sinks=sinks, failures=crash))
    assert census.counted() == [[1, 2]] * 3
