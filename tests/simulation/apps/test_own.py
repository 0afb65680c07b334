"""Users' own processes, against hand calculations.

On the line, 108 B are 1,000 bits on air. They take 4 ms, and cost the sender 66 µJ and a relay 50 µJ.
"""

import math
from pathlib import Path

import numpy as np
import pytest
import simpy

import wsnmerge as wm
from tests.simulation.test_invariants import check_balances
from tests.simulation.worlds import Census, line, tracing
from wsnmerge.network import NetworkSettings
from wsnmerge.simulation.apps import own
from wsnmerge.simulation.run import simulate
from wsnmerge.simulation.world import World

pytest_plugins = ["tests.fixtures"]

MOTE = {"kind": "telosb", "clock": "1 kHz", "cycles_per_operation": 1, "sleep": "0 W", "active": "1 mW"}


def play(life, serving=None, rounds=1, strategy=None, trace=None, **network):
    """Rounds of a minute, beside a strategy that sends nothing."""

    class Own(wm.Application):
        kind = "own"

        def run(self, node):
            yield from life(node)

        def serve(self, server):
            yield from serving(server) if serving else ()

    settings = NetworkSettings.model_validate(network)
    world = World(
        1, rounds, 60.0, None, settings, settings.place(1), None, None, applications={"mine": Own()}
    )
    return simulate(world, strategy or Census(sends=False), tracing([] if trace is None else trace))


def rows(record):
    table = record.extras["records"]
    return [(node, round(time, 6), name, value) for _, node, time, name, value in table.to_numpy()]


def hearing(place):
    while True:
        message = yield place.inbox.get()
        place.record(message.sender, len(message.payload))


def test_the_example_of_a_process_and_a_tree(tmp_path, own_plugins, no_figures):
    example = Path(__file__).with_name("open_engine.yaml")
    wm.load_plugin(example.with_suffix(".py"))
    wm.run(example, out=tmp_path / "out")
    result = wm.load_results(tmp_path / "out")
    assert dict(list(result.tree("merged").edges)) == {"a": "sink", "b": "a", "c": "b"}
    assert list(result.records) == ["strategy", "application", "node", "time_s", "name", "value"]
    assert result.records["name"].value_counts().to_dict() == {"battery": 24, "heard": 8}
    assert set(result.records.query("name == 'heard'")["value"]) == {5}


def test_a_crash_interrupts_a_process_and_a_reboot_starts_it_afresh():
    def life(node):
        node.record("boot", len(node.inbox.items))
        try:
            while True:
                yield node.env.timeout(50)
                yield node.send("1" if node.name == "2" else "2", b"")
                node.record("sent", 0)
        except simpy.Interrupt:
            node.record("down", len(node.inbox.items))

    record = play(
        life, rounds=3, **line(2, failures={"kind": "scripted", "nodes": ["1"], "round": 2, "rounds": 1})
    )
    # An empty frame has 17 B. What node 1 was sent at 50 s is gone when it is back.
    assert [row[1:] for row in rows(record) if row[0] == "1"] == [
        (0, "boot", 0),
        (50.000544, "sent", 0),
        (60, "down", 1),
        (120, "boot", 0),
        (170.000544, "sent", 0),
    ]


def test_a_battery_that_empties_in_the_middle_of_a_send():
    def life(node):
        try:
            while True:
                yield node.env.timeout(10)
                node.record("through", (yield node.send(node.parent, bytes(108))))
                node.record("left", round(node.battery * 1e6))
        except simpy.Interrupt:
            node.record("down", node.battery)

    record = play(life, hearing, **line(1, battery="100 µJ"))
    assert sorted(rows(record)) == [
        ("1", 10.004, "left", 34),
        ("1", 10.004, "through", 1),
        ("1", 20.008, "down", 0),
        ("server", 10.004, "1", 108),
    ]
    assert record.summary["application_energy_j"] == record.summary["energy_j"] == pytest.approx(100e-6)
    assert (record.summary["application_messages"], record.summary["application_messages_delivered"]) == (
        2,
        1,
    )


def test_a_process_whose_own_work_empties_the_battery_goes_no_further():
    def life(node):
        yield node.compute(wm.Work(operations=5000))
        node.record("done", 1)

    assert rows(play(life, **line(1, mote=MOTE, battery="4 mJ"))) == []
    assert rows(play(life, **line(1, mote=MOTE, battery="6 mJ"))) == [("1", 5, "done", 1)]


def test_the_processor_takes_one_step_at_a_time_and_is_shared_with_the_strategy():
    def life(node):
        yield node.env.timeout(1)
        yield node.compute(wm.Work(operations=500))
        node.record("done", 1)

    record = play(life, strategy=Census(operations=2000, sends=False), **line(1, mote=MOTE))
    assert rows(record) == [("1", 2.5, "done", 1)]
    assert record.summary["application_energy_j"] == pytest.approx(0.5e-3)


def test_sending_up_is_relayed_and_paid_for_by_all_on_the_way():
    def life(node):
        if node.name == "3":
            node.record(f"{node.position} {node.neighbours}", 0)
            yield node.send_up(bytes(108))

    record = play(life, hearing, **line())
    assert rows(record) == [("3", 0, "(120.0, 0.0) ['2']", 0), ("server", 0.012, "3", 108)]
    assert record.nodes["energy_j"].tolist() == pytest.approx([116e-6, 116e-6, 66e-6])


@pytest.mark.parametrize("mac", ["ideal", "lpl", "tsch", {"kind": "csma", "idle_listening": 1}, "lorawan"])
def test_the_balances_hold_under_every_mac_while_nodes_come_and_go(mac):
    def life(node):
        while True:
            yield node.env.timeout(7)
            yield node.send_up(bytes(150))
            node.record("sent", 1)

    failures = {"kind": "random", "chance": 0.2, "rounds": 1}
    network = line(1 if mac == "lorawan" else 3, mac=mac, failures=failures, battery="1 kJ")
    trace, radio = [], "sx1262" if mac == "lorawan" else "cc2420"
    record = play(life, hearing, 10, Census(40), trace, radio=radio, **network)
    check_balances(record, trace)
    assert 0 < record.summary["application_messages_delivered"] <= record.summary["application_messages"]
    assert sum(row[2] == "sent" for row in rows(record)) > 0.8 * record.summary["application_messages"]


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])
def test_a_node_that_is_not_active_only_relays(mac):
    def life(node):
        yield node.env.timeout(60)
        node.active = node.name != "2"
        yield node.env.timeout(60)
        node.active = True

    census = Census()
    play(life, rounds=3, strategy=census, **line(mac=mac))
    assert census.counted() == [[1, 2, 3], [1, 3], [1, 2, 3]]


def test_a_reading_is_paid_for_and_never_comes_from_the_future(tmp_path):
    class Look(wm.Application):
        kind = "look"

        def run(self, node):
            yield node.env.timeout(150)
            node.record("heat", (yield node.sense())["heat"])

    log = "".join(f"2025-07-01 00:{minute:02},a,{minute},{minute % 2}\n" for minute in range(20))
    (tmp_path / "log.csv").write_text("time,node,heat,state\n" + log)
    data = {
        "kind": "file",
        "path": str(tmp_path / "log.csv"),
        "node": "node",
        "label": "state",
        "split": "time",
        "attributes": ["heat"],
    }
    network = line(1, mote={"kind": "telosb", "sense": "1 mJ"})
    scenario = {
        "rounds": 1,
        "period": "10 min",
        "data": data,
        "network": network,
        "strategies": {"it": "local"},
    }
    result = wm.run(scenario | {"applications": {"look": Look()}})
    assert result.records["value"].tolist() == [2]
    assert result.summary["application_energy_j"][0] == pytest.approx(1e-3)


def test_a_process_that_another_has_started_ends_with_its_node():
    def helper(node):
        while True:
            yield node.env.timeout(45)
            node.record("tick", 1)

    def life(node):
        yield node.env.process(helper(node))

    record = play(life, rounds=3, **line(1, failures={"kind": "scripted", "nodes": ["1"], "round": 2}))
    assert rows(record) == [("1", 45, "tick", 1)]


def test_a_process_may_catch_the_error_of_one_that_it_waits_for():
    def helper(node):
        yield node.env.timeout(1)
        raise KeyError

    def life(node):
        try:
            yield node.env.process(helper(node))
        except KeyError:
            node.record("caught", 1)

    assert rows(play(life, **line(1))) == [("1", 1, "caught", 1)]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda node: 1 / 0, "ZeroDivisionError"),
        (lambda node: node.send("snik", b""), "'snik', which is no other node. Did you mean 'sink'"),
        (lambda node: node.send_up("text"), "Only bytes cross a link"),
        (lambda node: node.compute(5), "takes a Work"),
        (lambda node: node.record("list", [1]), "a number or a text"),
        (lambda node: node.env.timeout(-1), "Negative delay"),
        (lambda node: 5, "yielded 5, which is no event"),
        (lambda node: node.send("2", b""), "sleeps between rounds"),
    ],
)
def test_a_mistake_names_the_application_the_node_and_the_time(step, message):
    def life(node):
        yield node.env.timeout(12.5)
        yield step(node)

    with pytest.raises(wm.InputError, match=f"(?s)'mine' failed on node '1' at 12.5 s.*{message}"):
        play(life, **line(2, mac="tdma"))


def spins_on_timeouts(node):
    while True:
        yield node.env.timeout(0)


def spins_on_no_work(node):
    nothing = wm.Work()
    while True:
        yield node.compute(nothing)


def spins_without_yielding(node):
    while True:
        try:
            if node.parent is None:
                yield node.env.timeout(1)
        except Exception:
            continue


def spins_on_the_time(node):
    env = node.env
    while env.now < 5:
        pass
    yield env.timeout(1)


def spins_on_one_event(node):
    event = node.env.timeout(1)
    while True:
        yield event


def spins_on_records(node):
    while node:
        node.record("again", 1)
    yield


@pytest.mark.parametrize(
    "life",
    [
        spins_on_timeouts,
        spins_on_no_work,
        spins_without_yielding,
        spins_on_the_time,
        spins_on_one_event,
        spins_on_records,
    ],
)
def test_a_loop_that_lets_no_time_pass_ends_in_an_error(life, monkeypatch):
    monkeypatch.setattr(own, "STEPS_AT_ONCE", 1000)
    with pytest.raises(wm.InputError, match=r"'mine' failed on node .* without letting time pass"):
        play(life, **line(2))


def test_a_wrong_application_is_refused_at_its_class():
    with pytest.raises(TypeError, match="must be a generator"):

        class Plain(wm.Application, kind="plain"):
            def run(self, node):
                node.record("once", 1)

    with pytest.raises(TypeError, match=r"takes \(self, node\)"):

        class Bare(wm.Application, kind="bare"):
            def run(self):
                yield


def test_an_inactive_leaf_leaves_its_radio_off():
    def rest(node):
        node.active = False
        yield from ()

    record = play(rest, strategy=Census(), **line(1, mac="csma", radio="cc2420"), rounds=3)
    assert record.rounds["energy_j"].tolist()[1:] == [0, 0]


def test_nothing_outlives_its_node_by_catching_the_interrupt():
    def ghost(node):
        yield node.env.timeout(1)
        node.record("ghost", 0)

    def life(node):
        while True:
            try:
                yield node.env.timeout(25)
                node.record("tick", 0)
            except simpy.Interrupt:
                node.env.process(ghost(node))

    crash = {"kind": "scripted", "nodes": ["1"], "round": 2, "rounds": 1}
    # It is down from 60 s to 120 s.
    assert [row[1] for row in rows(play(life, rounds=3, **line(1, failures=crash)))] == [25, 50, 145, 170]


def test_an_interrupt_of_ones_own_reaches_who_waits_and_else_is_a_mistake():
    def sleeping(node):
        yield node.env.timeout(100)

    def life(node, waits=True):
        sleeper = node.env.process(sleeping(node))
        yield node.env.timeout(1)
        sleeper.interrupt("wake")
        try:
            yield sleeper if waits else node.env.timeout(1)
        except simpy.Interrupt as interrupt:
            node.record(interrupt.cause, 0)

    assert rows(play(life, **line(1))) == [("1", 1, "wake", 0)]
    with pytest.raises(wm.InputError, match=r"on node '1' at 1 s\. Interrupt"):
        play(lambda node: life(node, waits=False), **line(1))


def test_a_delay_may_be_a_short_numpy_number_or_endless():
    def life(node):
        yield node.env.timeout(np.int32(30)) | node.env.timeout(math.inf)
        node.record("woke", 0)

    assert rows(play(life, **line(1))) == [("1", 30, "woke", 0)]


def test_a_mistake_in_a_process_that_the_node_starts_is_named():
    def failing(node):
        yield node.env.timeout(5)
        raise KeyError("x")

    def life(node):
        node.start(failing(node))
        yield node.env.timeout(9)

    with pytest.raises(wm.InputError, match=r"'mine' failed on node '1' at 5 s\. KeyError"):
        play(life, **line(1))
