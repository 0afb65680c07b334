"""LoRaWAN class A against hand calculations.

The loss is 100 dB + 20 log10(d / 1 m), so at 14 dBm a node at 10 m is heard with -106 dBm, and one at 100 m
with -126 dBm. A gateway takes -130 dBm at spreading factor 7, and 2.5 dB less at each step.
"""

import random
from collections import Counter

import numpy as np
import pytest

import wsnmerge as wm
from tests.simulation.test_continuous import network_of, play
from tests.simulation.test_invariants import check_balances
from tests.simulation.worlds import Census, Counting, both_ways, events, linked, run
from wsnmerge.network import NetworkSettings
from wsnmerge.network.mac.lorawan.adr import Setting
from wsnmerge.network.messages import ALARM, COLLECT, DOWNLINK, Message
from wsnmerge.results.deployment import weak_links
from wsnmerge.simulation.trace import trace as trace_events
from wsnmerge.strategies.packets import Packets

SEND, LISTEN, WAKE = 0.297, 15.18e-3, 3e-3
SF7_20B, SF12_20B, SF12_64B = 56.576e-3, 1.318912, 2.793472
RX1, RX2 = 24 * 1.024e-3, 6 * 32.768e-3


def star(*distances, gateways=(0,), radio=None, **mac):
    return {
        "layout": {
            "kind": "points",
            "names": [str(number + 1) for number in range(len(distances))],
            "positions": [[x, 0] for x in distances],
        },
        "sinks": [[f"{x} m", "0 m"] for x in gateways],
        "channel": {
            "kind": "log-normal",
            "loss": "100 dB",
            "exponent": 2,
            "shadowing": "0 dB",
            "asymmetry": "0 dB",
        },
        "radio": {"kind": "sx1262", **(radio or {})},
        "mac": {"kind": "lorawan", "adr": False, "channels": 1, "alarm_spread": "0 s", **mac},
    }


def packets(size):
    return Packets.choose({"kind": "packets", "size": f"{size} B"})


class Bench:
    """A network whose nodes send when a test says so."""

    def __init__(self, settings, period=10_000):
        self.network, self.arrivals, self.trace = network_of(period, **settings), [], []
        trace_events(self.network, self.trace.append)
        for port in (COLLECT, DOWNLINK, ALARM):
            self.network.traffic.receivers[port] = self.note

    def note(self, node, sender, message):
        self.arrivals.append((message.tag, self.network.env.now))

    def up(self, node, at=0.0, size=7, port=COLLECT, tag=None):
        message = Message(node, bytes(size), port, port == ALARM, node if tag is None else tag)
        self.network.env.after(at, lambda _: self.network.send_up(node, message))
        return self

    def down(self, node, size=7, tag="down", at=0.0):
        sink = self.network.count
        message = Message(sink, bytes(size), DOWNLINK, tag=tag)
        self.network.env.after(at, lambda _: self.network.mac.send(sink, node, message))
        return self

    def play(self, seconds=1):
        play(self.network, seconds)
        return [tag for tag, _ in self.arrivals]

    def sent(self, name, key):
        return [each[key] for each in events(self.trace, "send", name)]

    def losses(self):
        return [each["cause"] for each in events(self.trace, "lose")]


@pytest.mark.parametrize("timing", ["rounds", "continuous"])
def test_an_uplink_pays_for_its_frame_and_two_empty_windows(timing):
    record = run(packets(7), timing=timing, **star(10))
    node = record.nodes.iloc[0]
    assert node["send_j"] == pytest.approx(SEND * SF7_20B)
    assert node["listen_j"] == pytest.approx(LISTEN * (RX1 + RX2 + 3 * WAKE))
    assert node["duty_cycle"] == pytest.approx((SF7_20B + RX1 + RX2 + 3 * WAKE) / 60)
    assert record.summary["latency_s"] == pytest.approx(SF7_20B)


def test_an_acknowledgement_in_the_first_window_spares_the_second():
    node = run(packets(7), **star(10, confirmed=True)).nodes.iloc[0]
    # 12 B without a CRC are 12.25 + 28 symbols.
    assert node["receive_j"] == pytest.approx(LISTEN * 40.25 * 1.024e-3)
    assert node["listen_j"] == pytest.approx(LISTEN * 2 * WAKE)


def test_a_long_message_is_split_and_waits_for_the_windows():
    bench = Bench(star(10, radio={"spreading_factor": 12})).up(0, size=109)
    assert bench.play() == [0]
    assert bench.sent("1", "bytes") == [64, 64, 20]
    assert bench.arrivals[0][1] == pytest.approx(2 * (SF12_64B + 2 + RX2) + SF12_20B)


def test_us915_keeps_to_the_dwell_time_and_answers_at_500_khz():
    bench = Bench(star(10, region="US915", confirmed=True, radio={"spreading_factor": 10})).up(0, size=25)
    bench.down(0, size=200).play()
    assert bench.sent("1", "bytes") == [24, 24, 16]
    assert bench.sent("sink", "bytes") == [213, 12, 12]
    # 24 B take 370.688 ms. 213 B without a CRC are 12.25 + 223 symbols of 2.048 ms.
    assert bench.arrivals[0] == ("down", pytest.approx(0.370688 + 1 + 235.25 * 2.048e-3))


@pytest.mark.parametrize("period", [10_000, 700])
@pytest.mark.parametrize(
    ("channels", "duty_cycle", "in_an_hour"), [(3, 0.01, 12), (8, 0.01, 24), (3, 0.02, 25), (3, 1, 30)]
)
def test_the_credit_of_each_band_lasts_an_hour(channels, duty_cycle, in_an_hour, period):
    # 36 s hold 12 frames of 2.79 s.
    radio = {"spreading_factor": 12, "duty_cycle": duty_cycle}
    bench = Bench(star(10, channels=channels, radio=radio), period).up(0, size=30 * 51)
    assert bench.play(8000) == [0]
    times = bench.sent("1", "time_s")
    assert sum(time < 3600 for time in times) == in_an_hour
    assert in_an_hour == 30 or times[in_an_hour] == pytest.approx(3600)


@pytest.mark.parametrize(
    ("distances", "gap", "capture", "arrivals"),
    [
        ((10, 21), 0.01, True, [0]),  # 6.4 dB apart
        ((21, 10), 0.01, True, [1]),
        ((10, 19), 0.01, True, []),  # 5.6 dB
        ((10, 21), 0.01, False, []),
        ((10, 10), SF7_20B - 0.003, True, [0, 1]),  # Three symbols are 3.072 ms.
        ((10, 10), SF7_20B - 0.0031, True, []),
        ((10, 10), SF7_20B - 0.003, False, []),
        ((10, 10), SF7_20B + 1e-6, False, [0, 1]),
    ],
)
def test_capture(distances, gap, capture, arrivals):
    bench = Bench(star(*distances, capture=capture)).up(0).up(1, gap)
    assert bench.play() == arrivals
    assert bench.losses() == ["collision"] * (2 - len(arrivals))


@pytest.mark.parametrize(
    ("near", "capture", "survives"),
    [((1.35,), True, True), ((1.3,), True, False), ((1.3,), False, True), ((1.7, 1.7), True, False)],
)
def test_spreading_factor_12_survives_36_db_more_energy_at_factor_7(near, capture, survives):
    # A frame at factor 7 lasts 13.7 dB less, so it may be 49.7 dB stronger: 305 times nearer than 400 m.
    bench = Bench(star(400, *near, radio={"spreading_factor": 12}, capture=capture)).up(0)
    for node in range(1, len(near) + 1):
        bench.network.mac.adr.settings[node] = Setting(0, 0, 1)
        bench.up(node, 0.5 * node)
    assert (0 in bench.play()) == survives


def test_a_gateway_hears_as_far_as_its_sensitivity():
    # -130 dBm are reached at 158.5 m.
    record = run(packets(7), **star(158, 159))
    assert record.nodes["parent"].tolist() == ["sink", ""]


def test_a_gateway_has_only_so_many_demodulators():
    bench = Bench(star(10, 10, 10, radio={"spreading_factor": 9}, demodulators=2))
    bench.network.mac.adr.settings = [Setting(rate, 0, 1) for rate in (2, 1, 0)]
    assert sorted(bench.up(0).up(1, 0.01).up(2, 0.02).play()) == [0, 1]
    assert (
        "33% of the uplinks were missed because a gateway had no demodulator free."
        in bench.network.mac.notes()
    )


@pytest.mark.parametrize("start", [1.04, 1.07])
@pytest.mark.parametrize(("gateways", "arrivals"), [((0,), [0, "down"]), ((0, 100), [0, "down", 1])])
def test_a_gateway_that_sends_hears_nothing(start, gateways, arrivals):
    # The downlink is on air from 1.057 to 1.108 s.
    bench = Bench(star(10, 20, gateways=gateways)).down(0).up(0).up(1, start)
    assert Counter(bench.play()) == Counter(arrivals)


def test_each_gateway_captures_its_own_and_duplicates_count_once():
    bench = Bench(star(10, 90, 50, gateways=(0, 100))).up(0).up(1, 0.01).up(2, 5)
    assert bench.play() == [0, 1, 2]


def test_downlinks_of_two_gateways_collide():
    settings = star(30, 70, gateways=(0, 100))
    assert Bench(settings).down(0).down(1).up(0).up(1).play() == [0, 1, "down", "down"]
    # The first node hears the other gateway within 2 dB of its own.
    bench = Bench(star(40, 90, gateways=(0, 90), retries=0)).down(0).down(1).up(0).up(1)
    assert Counter(bench.play()) == {0: 1, 1: 1, "down": 1}
    assert bench.losses() == ["collision"]


def test_a_downlink_waits_for_an_uplink_and_a_newer_one_replaces_it():
    bench = Bench(star(10, 20)).down(0, tag="old").down(1).down(0, tag="new", at=50).up(0, 100)
    assert bench.play() == [0, "new"]
    assert bench.arrivals[1][1] == pytest.approx(100 + SF7_20B + 1 + 50.25 * 1.024e-3)
    assert bench.losses() == ["late"]


def test_a_node_fetches_the_rest_of_a_long_downlink_with_empty_uplinks():
    bench = Bench(star(10)).down(0, size=500).up(0).down(0, tag="next", at=2)
    assert bench.play() == [0, "down", "next"]
    assert bench.sent("1", "bytes") == [20, 12, 12, 12]
    assert bench.sent("sink", "bytes") == [255, 255, 29, 20]


def test_a_gateway_turns_to_the_second_window_and_then_falls_silent():
    # A downlink of 64 B takes 2.793 s. The first window's 36 s hold 12, and the second's 360 s hold 128.
    bench = Bench(star(*[10] * 150, radio={"spreading_factor": 12}))
    for node in range(150):
        bench.down(node, size=51).up(node, 10 * node)
    assert bench.play().count("down") == 140
    assert Counter(bench.sent("sink", "channel")) == {0: 12, 8: 128}
    assert any("7% of the uplinks went without their reply" in note for note in bench.network.mac.notes())


@pytest.mark.parametrize("timing", ["rounds", "continuous"])
def test_a_strategys_downlink_comes_with_the_next_rounds_uplink(timing):
    trace, census = [], Census(8, back=20)
    record = run(census, 3, trace=trace, timing=timing, **star(10))
    assert [each["round"] for each in events(trace, "deliver", "1")] == [2, 3]
    assert any("waits for its node's next uplink" in note for note in record.notes)


def test_confirmed_uplinks_match_the_closed_form():
    # Frame and acknowledgement each cross with 0.5, and there are three attempts.
    mac = {"kind": "lorawan", "confirmed": True, "retries": 2}
    summary = run(
        packets(7), 3000, **linked(both_ways(("a", "sink"), ratio=0.5), radio="sx1262", mac=mac)
    ).summary
    assert summary["delivery_ratio"] == pytest.approx(1 - 0.5**3, abs=0.02)
    assert summary["transmissions"] / 3000 == pytest.approx(1 + 0.75 + 0.75**2, abs=0.05)


def test_a_confirmed_uplink_is_repeated_1_to_3_s_after_its_second_window():
    bench = Bench(star(10, confirmed=True, retries=40, gateway_power="-50 dBm")).up(0)
    assert bench.play() == [0]
    pauses = np.diff(bench.sent("1", "time_s")) - (SF7_20B + 2 + RX2)
    assert len(pauses) == 40 and 1 <= pauses.min() < 1.3 and 2.7 < pauses.max() <= 3


@pytest.mark.parametrize(
    ("mac", "frames"), [({}, 1), ({"nb_trans": 3}, 3), ({"nb_trans": 3, "retries": 1}, 2)]
)
def test_a_confirmed_uplink_goes_by_nb_trans_unless_retries_are_written(mac, frames):
    bench = Bench(star(10, confirmed=True, gateway_power="-50 dBm", **mac)).up(0)
    assert bench.play() == [0] and len(bench.sent("1", "bytes")) == frames


def test_unconfirmed_repeats_follow_the_windows_at_once_and_end_with_a_downlink():
    bench = Bench(star(10, nb_trans=3)).up(0).down(0, at=50).up(0, 100, tag="next")
    assert bench.play() == [0, "next", "down"]
    turn = SF7_20B + 2 + RX2
    assert bench.sent("1", "time_s") == pytest.approx([0, turn, 2 * turn, 100])


@pytest.mark.parametrize(
    ("mac", "arrives"), [({}, True), ({"rx2_power": "16 dBm"}, False), ({"gateway_power": "16 dBm"}, False)]
)
def test_the_second_window_has_a_power_of_its_own(mac, arrives):
    # The gateway is busy in the first window of the node at 600 m, which hears 29 dBm but needs 18.6.
    bench = Bench(star(10, 600, radio={"spreading_factor": 12}, channels=8, **mac))
    assert ("far" in bench.down(0).down(1, tag="far").up(0).up(1, 0.5).play()) == arrives


@pytest.mark.parametrize(
    ("mac", "delay", "listening"),
    [
        ({"server": "things-stack"}, 5, RX1 + 9 * 4.096e-3),
        ({"rx1_delay": "3 s", "rx2_spreading_factor": 10}, 3, RX1 + 7 * 8.192e-3),
        ({"rx_error": "20 ms"}, 1, 44 * 1.024e-3 + RX2),
    ],
)
def test_the_windows_can_be_set(mac, delay, listening):
    assert run(packets(7), **star(10, **mac)).nodes["listen_j"][0] == pytest.approx(
        LISTEN * (listening + 3 * WAKE)
    )
    bench = Bench(star(10, **mac)).down(0).up(0)
    bench.play()
    assert bench.sent("sink", "time_s") == pytest.approx([SF7_20B + delay])


@pytest.mark.parametrize(
    ("power", "down", "words"), [(14, -1.74, "never hears its"), (16, 0.26, "barely hears")]
)
def test_a_node_that_is_heard_but_cannot_hear_has_a_weak_link(power, down, words):
    # At 7.2 km the loss is 152.74 dB. A gateway takes -142.5 dBm, and a node -137 dBm.
    network = star(1000, 7200, adr=True, gateway_power=f"{power} dBm")
    network["channel"] |= {"loss": "7.7 dB", "exponent": 3.76}
    record = run(packets(7), **network)
    margins = record.nodes.loc[1, ["uplink_margin_db", "downlink_margin_db", "link_margin_db"]]
    assert margins.tolist() == pytest.approx([3.76, down, down], abs=0.11)
    assert weak_links(record.nodes).tolist() == [False, True]
    assert [note for note in record.notes if words in note and ": 2 (" in note]


def test_an_alarm_goes_between_the_frames_of_a_message_and_is_confirmed_alone():
    bench = Bench(star(10, confirmed="alarms")).up(0, size=600).up(0, 0.1, port=ALARM, tag="alarm")
    assert bench.play() == ["alarm", 0]
    assert (bench.sent("1", "bytes"), bench.sent("sink", "bytes")) == ([255, 20, 255, 129], [12])
    paid = SEND * SF7_20B + LISTEN * (2 * WAKE + 40.25 * 1.024e-3)
    assert bench.network.ledger.paid_for(ALARM).sum() == pytest.approx(paid)


def test_alarms_of_one_moment_are_spread():
    bench = Bench(star(10, 10, alarm_spread="none"))
    for minute in range(150):
        bench.up(0, 60 * minute, port=ALARM).up(1, 60 * minute, port=ALARM)
    assert len(bench.play()) / 300 == pytest.approx(0.9, abs=0.06)


def test_a_wave_is_spread_so_that_a_hundredth_collides():
    summary = run(packets(7), 30, 3600.0, **star(*[10] * 200, capture=False)).summary
    assert summary["delivery_ratio"] == pytest.approx(0.99, abs=0.005)


def test_fair_use_is_noted():
    # 24 frames of 1.319 s a day, each with an acknowledgement.
    record = run(packets(7), 24, 3600.0, **star(10, confirmed=True, radio={"spreading_factor": 12}))
    assert record.nodes["airtime_s_per_day"][0] == pytest.approx(24 * SF12_20B)
    assert [note for note in record.notes if "30 s of uplink" in note and "31.7" in note]
    assert [note for note in record.notes if "10 downlinks" in note and "24" in note]
    assert not run(packets(7), 24, 3600.0, **star(10)).notes


def test_projected_rounds_count_toward_the_time_on_air():
    strategies = {"plain": {"kind": "packets", "size": "7 B"}}
    result = wm.run({"duration": "30 d", "skip": "auto", "network": star(10), "strategies": strategies})
    assert result.summary["rounds_projected"][0] > 600
    assert result.tables["nodes"]["airtime_s_per_day"][0] == pytest.approx(24 * SF7_20B)


def test_gossip_is_refused():
    with pytest.raises(wm.InputError, match="reach each other"):
        wm.run({"data": "fire", "network": star(10, 20), "strategies": {"chat": "gossip"}})


def test_the_finding_says_that_nothing_merges_on_the_way():
    network = {"layout": {"kind": "random", "count": 4}, "radio": "lora", "mac": "lorawan"}
    scenario = {"rounds": 2, "data": "fire", "network": network, "strategies": {"averages": "averages"}}
    assert "nothing is merged on the way" in wm.run(scenario).finding
    assert "nothing is merged on the way" in wm.sweep(scenario | {"sweep": {"replications": 1}}).finding
    assert "star" not in wm.run(scenario | {"strategies": {"plain": "packets"}}).finding


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"radio": "cc2420"}, "needs a LoRa radio"),
        ({"routing": "etx"}, "is a star.*direct"),
        ({"routing": "leach"}, "is a star.*direct"),
        (star(10, channels=9), "at most 8 channels"),
        (star(10, region="US915", radio={"spreading_factor": 11}), "400 ms.*up to 10"),
        (star(10, region="US915", channels=9, radio={"bandwidth": "500 kHz"}), "8 channels of 500 kHz"),
        (star(10, region="US915", dwell_time=False), "no dwell time that a server may lift"),
        (star(10, headers="6lowpan"), "802.15.4"),
    ],
)
def test_what_cannot_work_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        NetworkSettings.model_validate(star(10) | changes)


@pytest.mark.parametrize(
    ("network", "note"),
    [
        (star(10, adr=True) | {"channel": "disk"}, "no signal strengths"),
        (star(10, adr=True, radio={"spreading_factor": 9}), "ADR chooses"),
        (star(10, margin="5 dB"), "margin` has no effect"),
        (star(10, confirmed=True), "is sent once"),
        (star(10, wait="5 s"), "wait` has no effect"),
        (star(10, radio={"power": "20 dBm"}), "EU868 allows 16 dBm"),
        (star(10, radio={"bandwidth": "500 kHz"}), "not data rates of EU868"),
        (star(10) | {"collectors": "none"}, "collectors` has no effect"),
    ],
)
def test_settings_without_effect_are_noted(network, note):
    result = wm.run({"rounds": 1, "network": network, "strategies": {"plain": "packets"}})
    assert [each for each in result.notes if note in each]


def random_star(seed, timing):
    pick = random.Random(seed).choice
    bursts = pick(["none", {"good": "20 s", "bad": "10 s"}])
    network = {
        "layout": {"kind": "random", "count": pick([1, 6, 25]), "area": ["1 km", "1 km"]},
        "sinks": [["500 m", "500 m"], ["0 m", "0 m"], ["900 m", "100 m"]][: pick([1, 2, 3])],
        "channel": pick([{"kind": "disk", "range": "710 m"}, {"kind": "log-normal", "exponent": 3}])
        | {"bursts": bursts},
        "radio": {"kind": pick(["lora", "sx1262"]), "spreading_factor": pick([7, 10])}
        | {"duty_cycle": pick([0.01, 1e-4, 1])},
        "mac": {"kind": "lorawan", "region": pick(["EU868", "US915"]), "channels": pick([1, 8])}
        | {key: pick([True, False]) for key in ("capture", "adr", "settled", "confirmed")}
        | {"retries": pick([0, 2]), "queue": pick([1, 64]), "demodulators": pick([1, 8])},
        "mobility": pick(["none", "none", "waypoints"]),
        "mote": pick(["none", "stm32wl"]),
        "battery": {"capacity": f"{pick([0.1, 1, 100])} J", "spread": 0.9},
        "harvest": pick(["none", {"kind": "solar", "peak": "200 mW", "daylight": "24 h", "shade": 1}]),
        "failures": pick(["none", {"kind": "random", "chance": 0.1, "rounds": pick([1, "none"])}]),
    }
    trace, silent = [], pick([False, False, True])
    census = Census(pick([0, 40, 300]), 1000, back=pick([None, 0, 20, 300]), sends_on_change=silent)
    record = run(census, 8, pick([0.7, 4.0, 600.0]), None, seed, Counting(2), trace, timing, **network)
    return record, census, trace


@pytest.mark.parametrize("timing", ["rounds", "continuous"])
@pytest.mark.parametrize("seed", range(25))
def test_the_balances_hold(seed, timing):
    record, census, trace = random_star(seed, timing)
    check_balances(record, trace)
    entries = [entry for each in census.at_sink for entry in each]
    assert census.sends_on_change or len(set(entries)) == len(entries)
