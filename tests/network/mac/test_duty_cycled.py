"""`lpl` and `tsch`, against hand calculations."""

import math

import numpy as np
import pytest

import wsnmerge as wm
from tests.simulation.test_continuous import network_of, play
from tests.simulation.worlds import Census, both_ways, events, line, linked, run
from wsnmerge.network.energy.ledger import SEND
from wsnmerge.network.mac import sixlowpan
from wsnmerge.network.messages import BROADCAST, GOSSIP, Message
from wsnmerge.strategies.packets import Packets

BYTE = 32e-6
RADIO = {"kind": "cc2420", "wake_up": "0.256 ms"}
PACKETS = Packets.choose({"kind": "packets", "size": "50 B", "arrivals": "uniform"})


class Silent(Census):
    def compose(self, node, own, received, work):
        return None


def idle(mac):
    """The second round of a network in which nothing is sent."""
    first, both = (run(Silent(), n, timing="continuous", **line(mac=mac, radio=RADIO)) for n in (1, 2))
    share = 2 * both.summary["duty_cycle"] - first.summary["duty_cycle"]
    return share, both.nodes.drop(columns=["node", "parent"]) - first.nodes.drop(columns=["node", "parent"])


def test_idle_low_power_listening_is_one_check_in_each_interval():
    share, spent = idle({"kind": "lpl", "interval": "250 ms"})
    assert share == pytest.approx((0.256 + 0.744) / 250)
    assert spent["listen_j"].tolist() == pytest.approx([240 * 1e-3 * 62e-3] * 3)


@pytest.mark.parametrize(
    ("schedule", "cells"), [("minimal", 1 / 7), ("orchestra", 1 - 396 / 397 * 16 / 17 * 30 / 31)]
)
def test_idle_tsch_listens_in_its_cells_and_sends_beacons(schedule, cells):
    share, spent = idle({"kind": "tsch", "schedule": schedule, "beacons": "15 s", "keep_alive": "none"})
    assert share == pytest.approx(cells * 0.22 + 43 * BYTE / 15)
    assert spent["send_j"].tolist() == pytest.approx([4 * 43 * BYTE * 57.42e-3] * 3)


def test_keep_alives_cost_an_empty_frame_and_an_acknowledgement():
    _, spent = idle({"kind": "tsch", "beacons": "none", "keep_alive": "12 s"})
    assert spent["send_j"].tolist() == pytest.approx([5 * (28 + 25) * BYTE * 57.42e-3] * 3)


def test_without_phase_lock_each_hop_to_a_sleeping_node_waits_half_an_interval():
    # A hop assesses for 3.988 ms, and ends with a frame of 2.144 ms. Before that a sleeping receiver wakes,
    # half an interval on, and hears half a copy go by. Of 1, 2 and 3 hops, the last is to the sink.
    hop, asleep = 3.988e-3 + 67 * BYTE, 0.125 / 2 + (67 * BYTE + 0.4e-3) / 2
    network = line(mac={"kind": "lpl", "phase_lock": False}, radio=RADIO)
    runs = [run(PACKETS, 10, seed=seed, timing="continuous", **network).summary for seed in range(80)]
    # A relay first lets the time for its own acknowledgement pass, which is 0.864 ms.
    assert np.mean([each["latency_s"] for each in runs]) == pytest.approx(
        2 * hop + asleep + 0.864e-3, rel=0.07
    )


def test_phase_lock_shortens_the_strobes_to_the_guard():
    def copies(lock):
        network = linked(both_ways(("a", "sink"), ("b", "a")), mac={"kind": "lpl", "phase_lock": lock})
        return run(PACKETS, 300, timing="continuous", **network).summary["transmissions"] / 300 - 2

    each = 67 * BYTE + 0.4e-3
    assert copies(True) == pytest.approx(math.ceil(16e-3 / each) + 1, rel=0.03)
    assert copies(False) == pytest.approx(0.125 / 2 / each + 1.5, rel=0.1)


def test_a_long_message_needs_one_wake_up():
    trace = []
    run(Census(5 * 116), trace=trace, **line(2, mac="lpl", radio=RADIO))
    times = [each["time_s"] for each in events(trace, "receive", "1") if each["bytes"] == 133]
    assert np.diff(times).tolist() == pytest.approx([(133 + 6 + 11) * BYTE + 0.4e-3] * 4)


def test_a_broadcast_under_low_power_listening_takes_a_whole_interval():
    network = network_of(60, **line(2, mac="lpl", radio=RADIO))
    network.mac.send(0, BROADCAST, Message(0, bytes(108), GOSSIP))
    before = network.ledger.open_spending()[SEND, 0]
    play(network, 60)
    copies = math.ceil(0.125 / (125 * BYTE + 0.4e-3)) + 1
    assert network.ledger.spent[SEND, 0] - before == pytest.approx(copies * 125 * BYTE * 57.42e-3)


@pytest.mark.parametrize(("schedule", "relaying", "frame"), [("minimal", 7, 7), ("orchestra", 16, 17)])
def test_tsch_takes_a_fixed_number_of_slots_for_each_hop(schedule, relaying, frame):
    # Half a slotframe to the first cell, and the frame's end 2.12 + 2.5 ms into the last.
    mac = {"kind": "tsch", "schedule": schedule, "beacons": "none"}
    summary = run(PACKETS, 400, timing="continuous", **line(5, mac=mac)).summary
    assert summary["latency_s"] == pytest.approx((frame / 2 + 2 * relaying + 0.462) / 100, rel=0.04)


def test_tsch_repeats_a_frame_until_it_and_its_acknowledgement_have_crossed():
    summary = run(PACKETS, 2000, timing="continuous", **linked({("a", "sink"): 0.5}, mac="tsch")).summary
    assert summary["transmissions"] / 2000 == pytest.approx((1 - 0.75**8) / 0.25, rel=0.05)


@pytest.mark.parametrize(
    ("size", "frames"), [(81, [133]), (82, [29 + 4 + 96, 29 + 5 + 9]), (232, [129, 130, 29 + 5 + 63])]
)
@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma", "lpl", "tsch"])
def test_6lowpan_adds_its_headers_and_fragments(mac, size, frames):
    assert sixlowpan.frames(size) == frames
    trace, packets = [], Packets.choose({"kind": "packets", "size": f"{size} B"})
    quiet = {"beacons": "none"} if mac == "tsch" else {}
    run(packets, 2, trace=trace, **line(1, mac={"kind": mac, "headers": "6lowpan", **quiet}))
    sent = [each["bytes"] for each in events(trace, "send", "1") if each["round"] == 2]
    assert sum(sent) == sum(max(frame, 49 * (mac == "lpl")) for frame in frames)


@pytest.mark.parametrize(
    ("network", "advice"),
    [
        ({"mac": "tsch", "radio": "lora"}, "needs an IEEE 802.15.4 radio"),
        ({"mac": "lpl", "radio": {"kind": "cc2420", "duty_cycle": 0.01}}, "duty_cycle"),
        ({"mac": "tsch", "radio": {"kind": "first-order", "bitrate": "50 kbit/s"}}, "has room for 4.3 ms"),
        ({"mac": {"kind": "csma", "headers": "6lowpan", "payload": "50 B"}}, "Leave out mac.payload"),
        ({"mac": {"kind": "csma", "capture": True}, "radio": "lora"}, "error curve"),
        ({"mac": {"kind": "lpl", "interval": "10 ms"}}, "no longer than the interval"),
        ({"channel": {"kind": "disk", "range": "50 m", "interference": "40 m"}}, "no longer than"),
    ],
)
def test_what_cannot_work_is_refused(network, advice):
    with pytest.raises(wm.InputError, match=advice):
        wm.run({"network": network, "strategies": {"plain": "packets"}})


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma", "lpl", "tsch"])
@pytest.mark.parametrize(("buffers", "largest"), [(8, 7 * 96 - 23), (64, 1280 - 48)])
def test_6lowpan_sends_no_message_that_outgrows_its_buffers(mac, buffers, largest):
    network = line(1, mac={"kind": mac, "headers": "6lowpan", "buffers": buffers})
    fits, too_large = (
        run(Packets.choose({"kind": "packets", "size": f"{size} B"}), **network)
        for size in (largest, largest + 1)
    )
    assert (fits.summary["messages_delivered"], too_large.summary["lost_queue"]) == (1, 1)
    assert f"over {largest:,} B" in " ".join(too_large.notes)


def test_a_6lowpan_relay_drops_what_its_buffers_cannot_hold():
    network = network_of(60, **line(2, mac={"kind": "tsch", "headers": "6lowpan"}))
    for _ in range(3):  # Three fragments each, and one buffer to spare: 4 of 8, then 7, then 10.
        network.send_up(0, Message(1, bytes(232)))
    assert network.traffic.tallies[0].lost["queue"] == 1


def test_lpl_repeats_a_frame_seven_times():
    network = linked({("a", "sink"): 0.2, ("sink", "a"): 1}, mac="lpl", battery="1 kJ")
    summary = run(PACKETS, 600, 600.0, timing="continuous", **network).summary
    assert summary["delivery_ratio"] == pytest.approx(1 - 0.8**8, abs=0.05)


def test_a_tsch_node_receives_nothing_while_it_sends():
    # Under `minimal` both use the next cell. Only the sink hears node 1, and node 1 alone hears node 2.
    links = both_ways(("a", "sink"), ("b", "a"))
    network = network_of(60, **linked(links, mac={"kind": "tsch", "beacons": "none", "retries": 0}))
    heard = []
    network.traffic.receivers[GOSSIP] = lambda node, sender, _: heard.append((sender, node))
    for node in (0, 1):
        network.send_up(node, Message(node, bytes(10), GOSSIP))
    play(network, 60)
    assert heard == [(0, 2)]


def test_after_a_failure_tsch_lets_up_to_three_cells_pass():
    trace, mac = [], {"kind": "tsch", "beacons": "none", "retries": 1, "max_exponent": 2}
    run(PACKETS, 200, trace=trace, **linked({("a", "sink"): 0.2, ("sink", "a"): 1}, mac=mac))
    gaps = np.diff([each["time_s"] for each in events(trace, "send", "a") if each["time_s"] > 0])
    assert set(np.round(gaps[gaps < 0.5] / 0.07).tolist()) == {1, 2, 3, 4}


def test_the_ideal_mac_pays_for_each_fragment_by_its_own_size():
    network = line(1, mac={"kind": "ideal", "headers": "6lowpan"}, radio=RADIO)
    assert run(Census(232), **network).nodes["send_j"][0] == pytest.approx((129 + 130 + 97) * BYTE * 57.42e-3)
