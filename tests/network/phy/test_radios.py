import numpy as np
import pytest

from tests.simulation.worlds import line
from wsnmerge.network import NetworkSettings
from wsnmerge.network.phy.radios import Radio, frame_success

# Spreading factors 7 to 12: The Things Network's table, and the SX1301 of ns-3's lorawan module.
NODE_DBM = (-123, -126, -129, -132, -134.5, -137)
GATEWAY_DBM = (-130, -132.5, -135, -137.5, -140, -142.5)


def test_frame_success_is_that_of_ns3():
    expected = [4.95741635e-8, 0.00502203647, 0.310988941, 0.84863647, 0.986967132, 0.999478786]
    assert frame_success(np.arange(-3.0, 3.0), 127) == pytest.approx(expected, rel=1e-8)


def test_one_short_frame_in_a_hundred_is_lost_at_the_sensitivity():
    assert Radio.choose("cc2538").success(np.array([-97.0]), 6 + 20) == pytest.approx(0.99, abs=5e-4)


@pytest.mark.parametrize(
    ("factor", "size", "milliseconds"),
    [(7, 10, 41.216), (8, 10, 72.192), (9, 12, 144.384), (12, 50, 2301.952)],
)
def test_lora_time_on_air(factor, size, milliseconds):
    radio = Radio.choose({"kind": "lora", "spreading_factor": factor})
    assert radio.airtime(size) == pytest.approx(milliseconds / 1000)


def test_a_higher_spreading_factor_hears_weaker_signals():
    for factor, node, gateway in zip(range(7, 13), NODE_DBM, GATEWAY_DBM, strict=True):
        radio = Radio.choose({"kind": "lora", "spreading_factor": factor})
        assert radio.success(np.array([node, node - 0.1]), 20).tolist() == [1, 0]
        assert node - radio.sink_gain() == gateway


@pytest.mark.parametrize(("gain", "up"), [("7 dB", 1), ("none", 0)])
def test_a_lora_gateway_hears_what_a_node_cannot(gain, up):
    channel = {
        "kind": "log-normal",
        "loss": "100 dB",
        "exponent": 2,
        "shadowing": "0 dB",
        "asymmetry": "0 dB",
    }
    network = line(1, channel=channel, radio={"kind": "lora", "gateway_gain": gain}, sink=["-60 m", "0 m"])
    settings = NetworkSettings.model_validate(network)
    links = settings.connect(settings.place(1), 1)  # 13 dBm arrive as -127 dBm over the 100 m.
    assert (links.chance(0, 1, 20), links.chance(1, 0, 20)) == (up, 0)


def test_lora_has_the_frames_and_the_amplifier_of_its_driver():
    assert Radio.choose("lora").frame() == (242, 13, 12)
    radio = Radio.choose({"kind": "lora", "power": "15 dBm"})
    assert radio.send_energy(20, 1.0) / radio.airtime(20) == pytest.approx(82e-3 * 3.3)


@pytest.mark.parametrize(
    ("written", "sleep", "wake_up"),
    [
        ({}, 0, 1.66e-3),
        ({"sleep_mode": "regulator-off"}, 0, 1.66e-3),
        ({"sleep_mode": "power-down"}, 20e-6 * 3, 1.05e-3),
        ({"sleep_mode": "idle"}, 426e-6 * 3, 0.19e-3),
        ({"sleep_mode": "idle", "sleep": "1 mW"}, 1e-3, 0.19e-3),
    ],
)
def test_the_cc2420_wakes_from_the_state_in_which_it_sleeps(written, sleep, wake_up):
    radio = Radio.choose({"kind": "cc2420", **written})
    assert (radio.sleep, radio.wake_up) == pytest.approx((sleep, wake_up))
    assert Radio.choose(radio.dump()) == radio


@pytest.mark.parametrize("draw", ["0 dBm", "14 dBm", "-3 dBW"])
def test_a_draw_in_decibels_is_refused(draw):
    with pytest.raises(ValueError, match="write its `power`"):
        Radio.choose({"kind": "cc2420", "send": draw})


def test_the_first_order_amplifier_changes_law_at_87_7_metres():
    expected = [50e-9 + 10e-12 * 87**2, 50e-9 + 0.0013e-12 * 88**4]
    assert Radio.choose("first-order").send_energy(1, np.array([87.0, 88.0])) / 8 == pytest.approx(
        expected, abs=1e-15
    )


@pytest.mark.parametrize(
    ("changes", "watts"),
    [({}, 57.42e-3), ({"power": "-10 dBm"}, 36.3e-3), ({"power": "9 dBm", "send": "1 W"}, 1)],
)
def test_a_chip_pays_its_draw_for_the_time_on_air(changes, watts):
    radio = Radio.choose({"kind": "cc2420", **changes})
    assert radio.send_energy(125, 10.0) == pytest.approx(watts * 4e-3)
    assert radio.receive_energy(125) == pytest.approx(62e-3 * 4e-3)
