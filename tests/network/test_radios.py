import numpy as np
import pytest

from wsnmerge.network.radios import Radio, frame_success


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
    signals = np.array([-122.0, -124.0, -136.0])
    assert Radio.choose("lora").success(signals, 20).tolist() == [1, 0, 0]
    assert Radio.choose({"kind": "lora", "spreading_factor": 12}).success(signals, 20).tolist() == [1, 1, 0]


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
