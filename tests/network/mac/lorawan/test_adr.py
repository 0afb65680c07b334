"""ADR against hand calculations, on the channel of test_layer.py, and against ChirpStack's rule.

chirpstack.csv holds the decisions of a restatement in Python of chirpstack/src/adr/default.rs (d77207cd).
ChirpStack itself was not run. Each case hears frames at one signal, and has lost some between them.
"""

from pathlib import Path

import pandas as pd
import pytest

import wsnmerge as wm
from tests.network.mac.lorawan.test_layer import SF7_20B, Bench, packets, star
from tests.simulation.worlds import events, run
from wsnmerge.network.mac.lorawan.adr import Adr, Setting
from wsnmerge.network.mac.lorawan.layer import LoRaWan
from wsnmerge.network.phy.radios import SX1262


def adr_at(setting, **mac):
    adr = Adr(LoRaWan(**mac), SX1262(power="16 dBm"), 1, on=True)
    adr.settings[0] = setting
    return adr


def advice(adr, signal, heard, lost):
    for counter in (0, *range(lost + 1, lost + heard)):
        adr.server_hears(0, counter, signal)
    return adr.commands.get(0, adr.settings[0])


def test_the_server_decides_as_chirpstack_does():
    cases = pd.read_csv(Path(__file__).with_name("chirpstack.csv"))
    assert len(cases) == 240
    for case in cases.itertuples():
        adr = adr_at(Setting(case.spreading_factor - 7, case.power_index, 1))
        expected = (case.peer_spreading_factor - 7, case.peer_power_index, case.peer_nb_trans)
        assert advice(adr, case.signal_dbm, case.uplinks_heard, case.uplinks_lost) == expected, case


@pytest.mark.parametrize(
    ("server", "before", "heard", "lost", "after"),
    [
        ("chirpstack", 3, 20, 0, 2),
        ("chirpstack", 2, 20, 1, 2),
        ("chirpstack", 2, 20, 2, 3),
        ("things-stack", 1, 9, 9, 1),
        ("things-stack", 1, 10, 2, 2),
        ("things-stack", 1, 10, 5, 3),
        ("things-stack", 2, 10, 0, 1),
    ],
)
def test_repeats_follow_the_losses(server, before, heard, lost, after):
    assert advice(adr_at(Setting(5, 0, before), server=server), -140, heard, lost).nb_trans == after


def test_written_repeats_stay():
    assert advice(adr_at(Setting(5, 0, 1), nb_trans=1), -140, 20, 10).nb_trans == 1


def test_a_node_repeats_once_the_server_has_seen_its_losses():
    # Four uplinks collide, so the server has 20 after 24, and has lost a fifth.
    bench = Bench(star(50, 50, adr=True))
    for number in range(26):
        bench.up(0, 100 * number)
    for number in (3, 4, 5, 6):
        bench.up(1, 100 * number)
    bench.play()
    assert [time // 100 for time in bench.sent("1", "time_s")][22:] == [22, 23, 24, 24, 25, 25]


def test_the_things_stack_keeps_15_db_and_more_until_it_has_20_uplinks():
    # At 30 m and factor 12, 11.96 dB are left. Less 2.5, that is three steps of 2.5; and later one more.
    bench = Bench(star(30, adr=True, settled=False, server="things-stack", radio={"spreading_factor": 12}))
    for number in range(45):
        bench.up(0, 200 * number)
    bench.play()
    assert bench.sent("1", "spreading_factor") == [12] + [9] * 20 + [8] * 24


@pytest.mark.parametrize(
    ("heard", "signal", "power"), [(20, -116.5, 4), (20, -111, 7), (5, -114, 5), (5, -116, 3)]
)
def test_the_things_stack_moves_the_power_in_steps_of_2_db(heard, signal, power):
    # Factor 7 with its margin needs -115 dBm, and 2.5 dB more from a short history.
    assert advice(adr_at(Setting(0, 5, 1), server="things-stack"), signal, heard, 0).power == power


def test_adr_starts_where_it_would_settle():
    # At 10 m there are 14 dB to spare at factor 7. At 100 m there are 6.5 at factor 12, and 1.5 at 10.
    nodes = run(packets(7), **star(10, 100, 600, adr=True)).nodes
    assert nodes["spreading_factor"].tolist() == [7, 10, 12]
    assert nodes["power_dbm"].tolist() == [2, 14, 14]
    assert nodes["send_j"][0] == pytest.approx(3.3 * 41.5e-3 * SF7_20B)


def test_the_server_speeds_a_node_up_after_its_first_uplink():
    bench = Bench(star(100, adr=True, settled=False, radio={"spreading_factor": 12}))
    for number in range(45):
        bench.up(0, 200 * number)
    bench.play()
    assert bench.sent("1", "spreading_factor") == [12] + [10] * 44
    assert (bench.sent("sink", "bytes"), bench.sent("1", "bytes")[:3]) == ([17], [20, 22, 20])


def test_a_node_that_is_never_answered_slows_down():
    # -134 dBm need factor 9.
    bench = Bench(star(250, adr=True, settled=False))
    for number in range(170):
        bench.up(0, 50 * number)
    assert not bench.network.mac.is_settled()
    assert len(bench.play()) == 10
    assert bench.sent("1", "spreading_factor") == [7] * 128 + [8] * 32 + [9] * 10


@pytest.mark.parametrize(("distance", "factor"), [(50, 7), (300, 12)])
def test_a_node_asks_for_a_downlink_after_64_uplinks_at_any_rate(distance, factor):
    trace = []
    run(
        packets(7),
        130,
        600.0,
        trace=trace,
        **star(distance, adr=True, settled=False, radio={"spreading_factor": factor}),
    )
    assert [each["round"] for each in events(trace, "send", "sink")] == [65, 130]


def test_a_node_backs_off_to_a_farther_gateway_and_skipping_waits_for_that():
    # The other gateway, 190 m away, hears -131.6 dBm: factor 8 at full power, from the 129th uplink on.
    failure = {"kind": "scripted", "nodes": ["sink 1"], "round": 1}
    network = star(50, gateways=(0, 240), adr=True, settled=False) | {"failures": failure}
    for skip in ("none", "auto"):
        result = wm.run({"rounds": 400, "skip": skip, "network": network, "strategies": {"plain": "packets"}})
        assert result.summary["lost_no_route"][0] == 128
    assert result.summary["rounds_projected"][0] > 0
    notes = run(packets(7), **star(50, gateways=(0, 300), adr=True)).notes
    assert [note for note in notes if "1 of 1 nodes in reach of a single gateway" in note]
