import math
from itertools import combinations, groupby, pairwise

import pytest

from tests.simulation.worlds import Census, both_ways, events, line, linked, run
from wsnmerge.network import NetworkSettings
from wsnmerge.network.environment import Clock
from wsnmerge.network.mac.tdma import assign_slots
from wsnmerge.network.network import Network
from wsnmerge.strategies.packets import Packets

BYTE = 32e-6
both_macs = pytest.mark.parametrize("mac", ["tdma", "csma"])


@pytest.mark.parametrize(("aggregate", "sent", "received"), [(False, 6, 3), (True, 3, 2)])
def test_the_ideal_mac_charges_each_hop_once(aggregate, sent, received):
    summary = run(
        Packets.choose({"kind": "packets", "size": "200 B", "aggregate": aggregate}), **line()
    ).summary
    assert summary["radio_energy_j"] == pytest.approx(1872 * (sent * 66e-9 + received * 50e-9), rel=1e-12)
    assert summary["energy_j"] - summary["radio_energy_j"] == pytest.approx(aggregate * 4 * 1600 * 5e-9)
    assert (summary["bytes_sent"], summary["max_message_bytes"]) == (234 * sent, 200)


def test_latency_is_the_mean_over_contributions():
    assert run(Census(108), **line()).summary["latency_s"] == pytest.approx(3 * 125 * BYTE)
    # The nearest node sends its own message after the two that it relays: 3, 4 and 4 + 1 frames.
    assert run(Census(108, combines=False), **line()).summary["latency_s"] == pytest.approx(
        3 * 125 * BYTE + 125 * BYTE
    )


@both_macs
@pytest.mark.parametrize("fragments", [1, 3])
def test_one_lossy_link_matches_the_closed_form(mac, fragments):
    there, back, tries, rounds = 0.6, 0.7, 4, 1500
    trace, census = [], Census(116 * fragments)
    ratios = {("a", "sink"): there, ("sink", "a"): back}
    summary = run(census, rounds, trace=trace, **linked(ratios, mac=mac)).summary
    confirmed, arrives = 1 - (1 - there * back) ** tries, 1 - (1 - there) ** tries
    attempts = confirmed / (there * back) * sum(confirmed**earlier for earlier in range(fragments))
    assert summary["delivery_ratio"] == pytest.approx(confirmed ** (fragments - 1) * arrives, abs=0.025)
    frames = [each for each in events(trace, "send", "a") if each["bytes"] == 133]
    assert len(frames) / rounds == pytest.approx(attempts, rel=0.04)
    assert summary["lost_channel"] == rounds - summary["messages_delivered"]
    assert max(map(len, census.at_sink)) == 1  # Lost acknowledgements cause no duplicates.


def test_the_ideal_mac_loses_a_message_with_any_of_its_frames():
    summary = run(Census(232), 1500, **linked({("a", "sink"): 0.7})).summary
    assert summary["delivery_ratio"] == pytest.approx(0.49, abs=0.035)


def second_round(strategy, **network):
    """Each node's joules in a round without routing traffic."""
    first, both = (run(strategy, rounds, **network).nodes.set_index("node") for rounds in (1, 2))
    causes = ["send_j", "receive_j", "listen_j", "sleep_j"]
    return both[causes] - first[causes]


def test_tdma_energy_by_hand():
    spent = second_round(Census(108), **line(2, mac="tdma", radio="cc2420"))
    frame, ack, turnaround, wake_up, guard = 125 * BYTE, 11 * BYTE, 6 * BYTE, 1.66e-3, 1e-3
    leaf = [57.42e-3 * frame, 62e-3 * ack, 62e-3 * (wake_up + turnaround), 0]
    receiving = [57.42e-3 * ack, 62e-3 * frame, 62e-3 * (wake_up + guard + turnaround), 0]
    assert spent.loc["2"].tolist() == pytest.approx(leaf)
    assert (spent.loc["1"] - leaf).tolist() == pytest.approx(receiving)


def test_csma_energy_by_hand():
    mac = {"kind": "csma", "min_exponent": 0, "spread": "0 s"}
    spent = second_round(Census(108), **line(1, mac=mac, radio="cc2420"))
    listening = 1.66e-3 + 128e-6 + 192e-6 + 192e-6  # Waking, assessing, and turning around twice.
    assert spent.loc["1"].tolist()[:3] == pytest.approx(
        [57.42e-3 * 125 * BYTE, 62e-3 * 11 * BYTE, 62e-3 * listening]
    )


def test_a_csma_parent_listens_until_its_deadline_for_a_silent_child():
    mac = {"kind": "csma", "wait": "5 s"}
    spent = second_round(Census(sends_on_change=True), **line(2, mac=mac, radio="cc2420"))
    assert spent["listen_j"].tolist() == pytest.approx([62e-3 * (5 + 1.66e-3), 0])


def test_a_tdma_parent_wakes_for_each_slot_of_a_silent_child():
    slot = 1.66e-3 + 1e-3 + (133 + 27) * BYTE
    spent = second_round(
        Census(sends_on_change=True), **line(2, mac={"kind": "tdma", "wait": "1 s"}, radio="cc2420")
    )
    # The child has the first slot of each cycle since the start. The parent waits from 60 s to 61 s.
    slots = math.ceil(61 / (2 * slot)) - math.ceil(60 / (2 * slot))
    assert spent["listen_j"].tolist() == pytest.approx([slots * 2.66e-3 * 62e-3, 0])


@both_macs
def test_a_radio_that_always_listens_is_on_for_exactly_the_period(mac):
    radio = {"kind": "cc2420", "send": "62 mW"}
    spent = second_round(
        Census(300, combines=False), **line(4, mac={"kind": mac, "idle_listening": 1}, radio=radio)
    )
    assert spent.drop(columns="sleep_j").sum(axis=1).tolist() == pytest.approx([62e-3 * 60] * 4)


def test_hidden_terminals_collide_and_others_mostly_defer():
    def delivery(*links):
        mac = {"kind": "csma", "retries": 0, "spread": "0 s"}
        return run(Census(116), 400, **linked(both_ways(*links), mac=mac)).summary["delivery_ratio"]

    # Frames of 13 slots start within 8 slots of each other. In earshot, only equal draws collide.
    assert delivery(("a", "sink"), ("b", "sink")) == 0
    assert delivery(("a", "sink"), ("b", "sink"), ("a", "b")) == pytest.approx(7 / 8, abs=0.07)


@pytest.mark.parametrize(
    "channel", [{"kind": "disk", "range": "40 m"}, {"kind": "log-normal", "exponent": 3}]
)
def test_links_that_share_a_tdma_slot_cannot_hear_each_other(channel):
    layout = {
        "kind": "random",
        "count": 80,
        "area": ["220 m", "220 m"] if "range" in channel else ["120 m"] * 2,
    }
    settings = NetworkSettings.model_validate({"layout": layout, "channel": channel, "mac": "tdma"})
    net = Network(settings, settings.place(1), Clock(60), 1)
    slots, parents = assign_slots(net.tree, net.links), net.tree.parents
    hears = {(node, other) for node in range(81) for other in [node, *net.links.hearers(node)]}
    sharing = [(a, b) for a, b in combinations(net.tree.order, 2) if slots[a] == slots[b]]
    assert sharing
    for a, b in sharing:
        ends = [(one, other) for one in (a, parents[a]) for other in (b, parents[b])]
        assert not any(pair in hears or pair[::-1] in hears for pair in ends)


def test_a_full_queue_drops_messages():
    star = both_ways(("hub", "sink"), *((leaf, "hub") for leaf in "abcde"))
    record = run(Census(combines=False), **linked(star, mac={"kind": "tdma", "queue": 2}))
    # All five leaves, and then the hub itself, fill the queue before the hub's first slot.
    assert (record.summary["messages_delivered"], record.summary["lost_queue"]) == (2, 4)
    assert "network.mac.queue" in record.notes[0]


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])
def test_a_late_message_is_counted_and_never_merged(mac):
    census = Census(116)
    summary = run(census, rounds=3, **line(2, mac={"kind": mac, "wait": "1 µs"})).summary
    assert census.at_sink == [[(1, 1)], [(1, 2)], [(1, 3)]]
    assert summary["lost_late"] == 3


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])
def test_lora_keeps_its_duty_cycle_across_rounds(mac):
    trace = []
    summary = run(Census(220), rounds=100, period=11.0, trace=trace, **line(1, radio="lora", mac=mac)).summary
    times = [each["time_s"] for each in events(trace, "send", "1") if each["bytes"] == 233]
    airtime = 0.368896  # 12.25 + 8 + 68 * 5 symbols of 1.024 ms
    assert min(later - earlier for earlier, later in pairwise(times)) >= 100 * airtime - 1e-6
    assert 20 <= summary["messages_delivered"] == 100 - summary["lost_unsent"]


@pytest.mark.parametrize("mac", ["ideal", "tdma", "csma"])
def test_an_hourly_credit_lets_frames_go_in_a_burst_and_keeps_the_duty_cycle(mac):
    def summary(rounds, period):
        radio = {"kind": "lora", "duty_window": "1 h"}
        timing = {"kind": mac, **({"spread": "0 s"} if mac == "csma" else {})}
        return run(Census(724), rounds, period, **line(1, radio=radio, mac=timing)).summary

    airtime = 0.399616  # 12.25 + 8 + 74 * 5 symbols of 1.024 ms
    assert 2.9 * airtime < summary(1, 600.0)["latency_s"] < 5 * airtime
    # In an hour a node earns 36 s on air, and it starts with as much.
    assert summary(120, 30.0)["bytes_sent"] / 255 * airtime == pytest.approx(72, rel=0.06)


def test_a_lora_hop_by_hand():
    spent = second_round(
        Census(36), **line(1, mac="tdma", radio={"kind": "lora", "duty_cycle": 1, "spreading_factor": 12})
    )
    # An acknowledgement has no CRC, so it takes 991 ms and not 1,155. Waking and turning take 1 ms each.
    assert spent.loc["1"].tolist()[:3] == pytest.approx(
        [95.7e-3 * 2.301952, 37.95e-3 * 0.991232, 37.95e-3 * 2e-3]
    )


def test_a_csma_retry_pauses_and_sleeps_meanwhile():
    mac = {"kind": "csma", "min_exponent": 0, "spread": "0 s", "pause": "1 s"}
    network = linked({("a", "sink"): 0.5, ("sink", "a"): 1}, mac=mac, radio="cc2420")
    trace = []
    record = run(Census(116), 300, trace=trace, **network)
    times = [each["time_s"] for each in events(trace, "send", "a") if each["bytes"] == 133]
    rounds = [list(group) for _, group in groupby(times, lambda time: time // 60)]
    for retry in (1, 2):  # The n-th retry waits up to n² seconds.
        gaps = [each[retry] - each[retry - 1] for each in rounds if len(each) > retry]
        assert sum(gaps) / len(gaps) == pytest.approx(retry**2 / 2, rel=0.2)
    # An attempt wakes, assesses and turns around, and then waits 192 µs for an answer or 864 µs in vain.
    answered = record.summary["messages_delivered"]
    seconds = len(times) * (1.66e-3 + 320e-6) + answered * 192e-6 + (len(times) - answered) * 864e-6
    assert record.nodes["listen_j"][0] == pytest.approx(62e-3 * seconds, rel=0.01)


def test_the_downlink_is_one_charged_broadcast_for_each_parent():
    plain, census = run(Census(), 2, **line()), Census(back=108)
    record = run(census, 2, **line())
    assert census.heard == [1, 2, 3]
    assert record.summary["energy_j"] - plain.summary["energy_j"] == pytest.approx(
        1000 * (2 * 66e-9 + 3 * 50e-9)
    )
    assert record.summary["bytes_sent"] - plain.summary["bytes_sent"] == 3 * 125


@pytest.mark.parametrize(("mac", "share"), [("ideal", 0.5), ("tdma", 1 - 0.5**4)])
def test_the_downlink_is_retried_like_any_frame(mac, share):
    census = Census(back=10)
    run(census, 800, **linked({("a", "sink"): 1, ("sink", "a"): 0.5}, mac=mac))
    assert len(census.heard) / 800 == pytest.approx(share, abs=0.045)


def test_under_the_ideal_mac_each_arrival_moves_the_deadline():
    # A hop takes 4.3 ms. Node 1 waits 9 ms, and hears 4, then 3 by way of 2, and 2 itself after 12.8 ms.
    census = Census(116)
    links = both_ways(("1", "sink"), ("2", "1"), ("3", "2"), ("4", "1"))
    run(census, **linked(links, mac={"kind": "ideal", "wait": "4.5 ms"}, collectors=["1"]))
    assert census.counted() == [[1, 2, 3, 4]]
