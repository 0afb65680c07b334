"""The regions against LoRaMac-node's tables, on the channel of test_layer.py."""

import pytest

from tests.network.mac.lorawan.test_layer import Bench, star
from wsnmerge.network.mac.lorawan.layer import LoRaWan
from wsnmerge.network.mac.lorawan.regions import REGIONS, window_rates
from wsnmerge.network.phy.radios import SX1262


@pytest.mark.parametrize(
    ("mac", "payloads"),
    [
        ({"region": "EU868"}, [242, 242, 115, 51, 51, 51]),
        ({"region": "IN865"}, [242, 242, 115, 51, 51, 51]),
        # These follow from the dwell time.
        ({"region": "US915"}, [242, 125, 53, 11]),
        ({"region": "AU915"}, [242, 125, 53, 11]),
        ({"region": "AS923"}, [242, 125, 53, 11]),
        ({"region": "AU915", "dwell_time": False}, [242, 242, 115, 51, 51, 51]),
        ({"region": "AS923", "dwell_time": False}, [242, 242, 115, 115, 51, 51]),
    ],
)
def test_no_frame_is_larger_than_its_rate_allows(mac, payloads):
    assert [rate.payload for rate in LoRaWan(**mac).rates(SX1262()).values()] == payloads
    slowest = {"spreading_factor": 6 + len(payloads)}
    bench = Bench(star(10, radio=slowest, payload="242 B", **mac)).up(0, size=2 * payloads[-1] + 1)
    assert bench.play() == [0]
    assert bench.sent("1", "bytes") == [payloads[-1] + 13] * 2 + [14]


def test_empty_windows_are_those_of_loramac_node():
    windows = [window_rates(REGIONS["EU868"], SX1262(), factor)[0].window(0.01) for factor in range(7, 13)]
    assert [round(1000 * window) for window in windows] == [25, 29, 37, 57, 98, 197]


@pytest.mark.parametrize(
    ("region", "channels", "first", "second"),
    [
        ("EU868", 3, (9, 125), (12, 125)),
        ("US915", 8, (9, 500), (12, 500)),
        ("AU915", 8, (9, 500), (12, 500)),
        ("AS923", 2, (9, 125), (10, 125)),
        ("IN865", 3, (9, 125), (10, 125)),
    ],
)
def test_channels_and_the_rates_of_the_windows(region, channels, first, second):
    assert LoRaWan(region=region).plan.channels == channels
    rates = window_rates(REGIONS[region], SX1262(), 9)
    assert [(rate.factor, round(2**rate.factor / rate.symbol / 1000)) for rate in rates] == [first, second]


@pytest.mark.parametrize(("region", "in_an_hour"), [("AS923", 97), ("AU915", 110), ("IN865", 110)])
def test_the_duty_cycle(region, in_an_hour):
    # 36 s hold 97 frames of 370.688 ms.
    bench = Bench(star(10, region=region, payload="11 B", radio={"spreading_factor": 10})).up(0, size=1210)
    assert bench.play() == [0]
    assert sum(time < 3600 for time in bench.sent("1", "time_s")) == in_an_hour
