"""`timing: continuous`, `duration` and `arrivals`, against hand calculations."""

from collections import Counter

import numpy as np
import pytest

import wsnmerge as wm
from tests.simulation.test_invariants import check_balances
from tests.simulation.worlds import Census, both_ways, events, line, linked, run
from wsnmerge.network import NetworkSettings
from wsnmerge.network.environment import Clock
from wsnmerge.network.messages import ALARM, BROADCAST, COLLECT, GOSSIP, Message
from wsnmerge.network.network import Network
from wsnmerge.strategies.packets import Packets

HOP = 125 * 32e-6
"""A payload of 108 B on air."""
ALWAYS_ON = {"kind": "csma", "idle_listening": 1}
every_mac = pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])


def mote(**changes):
    """An operation takes a millisecond."""
    return {"kind": "telosb", "clock": "1 kHz", "cycles_per_operation": 1, "sleep": "0 W", **changes}


def continuous(strategy, *arguments, **settings):
    return run(strategy, *arguments, timing="continuous", **settings)


class Composing(Census):
    def compose(self, node, own, received, work):
        work.operations += 3000
        return super().compose(node, own, received, work)


def test_computing_takes_its_time():
    # All train for 2 s side by side. Then each of three levels composes for 3 s, and sends.
    network = line(mote=mote())
    summary = continuous(Composing(108, 2000), **network).summary
    assert summary["latency_s"] == pytest.approx(2 + 3 * (3 + HOP))


@pytest.mark.parametrize("mac", ["tdma", "csma"])
def test_parents_wait_while_their_children_compute(mac):
    census = Composing(108, 2000)
    continuous(census, **line(mote=mote(), mac=mac))
    assert census.counted() == [[1, 2, 3]]


def test_a_node_that_still_computes_sits_a_round_out():
    census = Census(108, 90_000)
    record = continuous(census, 4, **line(1, mote=mote()))
    assert census.at_sink == [[], [(1, 1)], [], [(1, 3)]]
    assert record.rounds["delivery_ratio"].tolist() == [1, 0, 1, 0]
    assert record.summary["latency_s"] == pytest.approx(90 + HOP)
    assert "longer than the period" in record.notes[0]


@every_mac
def test_a_queue_outlives_its_round(mac):
    # The one message of 30 full frames takes over 0.12 s, which is more than a round.
    class Once(Census):
        def compose(self, node, own, received, work):
            return super().compose(node, own, received, work) if own[0][1] == 1 else None

    network = line(1, mac=mac)
    assert run(Once(30 * 116), 6, 0.1, **network).summary["lost_unsent"] == 1
    record = continuous(Once(30 * 116), 6, 0.1, **network)
    assert record.summary["messages_delivered"] == record.rounds["delivery_ratio"][0] == 1
    assert record.summary["latency_s"] >= 30 * 133 * 32e-6 - 1e-12


def test_what_is_under_way_at_the_end_is_unsent():
    summary = continuous(Census(30 * 116), 1, 0.1, **line(1)).summary
    assert (summary["messages"], summary["lost_unsent"]) == (1, 1)


def test_a_node_dies_at_the_moment_that_its_battery_empties():
    # 1 mW of sleep, and 66 µJ for each message. The second of 60 s each leaves 29.868 mJ.
    trace, network = [], line(1, mote=mote(sleep="1 mW"), battery="90 mJ")
    record = continuous(Census(108), 3, trace=trace, **network)
    assert [each["time_s"] for each in events(trace, "empty")] == pytest.approx([89.868])
    assert record.nodes["sleep_j"][0] == pytest.approx(89.868e-3)


def test_a_node_that_sleep_has_emptied_does_not_send_later_in_the_round():
    packets = Packets.choose({"kind": "packets", "arrivals": "uniform"})
    network = line(1, mote=mote(sleep="1 W"), battery="1 mJ")
    assert continuous(packets, **network).summary["messages"] == 0


def test_sunlight_within_a_round_pays_for_what_the_battery_could_not():
    harvest = {"kind": "solar", "peak": "1 W", "daylight": "24 h"}
    trace, network = [], line(1, mote=mote(sleep="1 mW"), battery="1 J", harvest=harvest)
    record = continuous(Census(108), 2, 86_400.0, trace=trace, **network)
    assert record.summary["messages_delivered"] == 2
    check_balances(record, trace)


@every_mac
def test_the_downlink_takes_its_time_and_comes_before_the_training(mac):
    class Noting(Census):
        def train(self, node, round_, rows, work):
            assert round_ == 1 or node + 1 in self.heard
            return super().train(node, round_, rows, work)

    trace, census = [], Noting(108, back=108)
    continuous(census, 2, trace=trace, **line(mac=mac))
    arrivals = [each["time_s"] for each in events(trace, "deliver") if each.get("port") == "downlink"]
    assert census.heard == [1, 2, 3]
    assert min(np.diff([60, *arrivals])) >= HOP - 1e-9
    assert census.counted() == [[1, 2, 3]] * 2


def test_the_downlink_contends():
    # Two hidden parents pass it on, and each one's frames reach the other's child too.
    links = both_ways(("a", "sink"), ("b", "sink"), ("c", "a"), ("d", "b"))
    links |= {("a", "d"): 0.05, ("b", "c"): 0.05}
    mac = {"kind": "csma", "retries": 0}
    trace = []
    continuous(Census(back=1160), 20, trace=trace, **linked(links, mac=mac))
    assert "collision" in {each["cause"] for each in events(trace, "lose") if each.get("port") == "downlink"}


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma", ALWAYS_ON])
def test_uniform_arrivals_send_once_a_period_and_count_from_their_birth(mac):
    trace, packets = [], Packets.choose({"kind": "packets", "size": "108 B", "arrivals": "uniform"})
    summary = continuous(packets, 200, trace=trace, **line(mac=mac)).summary
    composed = events(trace, "compose")
    assert set(Counter((each["round"], each["node"]) for each in composed).values()) == {1}
    assert np.mean([each["time_s"] % 60 for each in composed]) == pytest.approx(30, abs=2.5)
    assert summary["delivery_ratio"] == 1
    assert 2 * HOP - 1e-9 <= summary["latency_s"] <= (2.01 if mac == "ideal" else 12) * HOP


def test_poisson_arrivals_have_exponential_gaps():
    trace, packets = [], Packets.choose({"kind": "packets", "arrivals": "poisson"})
    continuous(packets, 2000, trace=trace, **line(1))
    gaps = np.diff([each["time_s"] for each in events(trace, "compose")])
    assert (gaps.mean(), gaps.std()) == pytest.approx((60, 60), rel=0.1)


def network_of(period, **settings):
    settings = NetworkSettings.model_validate(settings)
    network = Network(settings, settings.place(1), Clock(period), 1)
    network.begin_round()
    return network


def play(network, seconds):
    while True:
        network.clock.play()
        network.end_round()
        if network.env.now >= seconds:
            return
        network.begin_round()


@pytest.mark.parametrize("mac", ["ideal", "tdma", {**ALWAYS_ON, "retries": 1}])
def test_moving_the_borders_of_rounds_changes_no_delivery(mac):
    def arrivals(period):
        links = both_ways(("a", "sink"), ("b", "sink"), ratio=0.8)
        network, times = network_of(period, **linked(links, mac=mac)), []
        network.traffic.receivers[COLLECT] = lambda *_: times.append(network.env.now)

        def tick(node):
            network.send_up(node, Message(node, bytes(300)))
            network.env.after(0.05 + node / 77, tick, node)

        tick(0)
        tick(1)
        play(network, 8)
        return times

    whole = arrivals(8)
    assert len(whole) > 50
    assert arrivals(1 / 64) == pytest.approx(whole, abs=1e-9)


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])
def test_an_alarm_overtakes_a_long_message(mac):
    network, order = network_of(60, **line(1, mac=mac)), []
    for port in (COLLECT, ALARM):
        network.traffic.receivers[port] = lambda node, sender, message: order.append(message.port)
    for port, size in [(COLLECT, 1000), (COLLECT, 10), (ALARM, 8)]:
        network.send_up(0, Message(0, bytes(size), port, urgent=port == ALARM))
    play(network, 60)
    assert order == [ALARM, COLLECT, COLLECT]


@pytest.mark.parametrize("mac", ["ideal", ALWAYS_ON])
def test_a_broadcast_is_sent_once_and_reaches_all_neighbours(mac):
    network, heard = network_of(60, **line(4, mac=mac)), []
    network.traffic.receivers[GOSSIP] = lambda node, sender, message: heard.append((sender, node))
    network.mac.send(1, BROADCAST, Message(1, bytes(200), GOSSIP))
    play(network, 60)
    assert (heard, network.traffic.on_air.transmissions) == ([(1, 0), (1, 2)], 2)


@pytest.mark.parametrize("timing", ["rounds", "continuous"])
def test_the_balances_hold_three_years_in(timing):
    trace, harvest = [], {"kind": "solar", "peak": "60 µW"}
    network = line(2, mac="csma", radio="cc2420", mote="telosb", battery="5 J", harvest=harvest)
    record = run(Census(300, 1000, back=20), 400, 3 * 86_400.0, trace=trace, timing=timing, **network)
    check_balances(record, trace)
    assert events(trace, "deliver", "sink")[-1]["time_s"] > 3 * 365.25 * 86_400


def test_a_duration_is_rounded_up_to_whole_rounds():
    scenario = {"duration": "2.5 h", "network": line(1), "strategies": {"plain": "packets"}}
    assert wm.run(scenario).summary["rounds_run"][0] == 3
    assert wm.run(scenario, {"duration": "1 year", "period": "6.25 d"}).summary["rounds_run"][0] == 59
    with pytest.raises(wm.InputError, match="Leave one of them out"):
        wm.run(scenario, {"rounds": 5})
    with pytest.raises(wm.InputError, match="above the limit"):
        wm.run(scenario, {"duration": "200 years"})
