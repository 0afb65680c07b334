import pytest

from tests.simulation.worlds import Census, Counting, line, run
from wsnmerge.kinds import FAMILIES, meanings
from wsnmerge.network.energy.motes import Mote
from wsnmerge.network.phy.radios import Radio


@pytest.mark.parametrize(
    ("written", "volts", "sending", "listening"),
    [
        ({"kind": "nrf52840"}, 3, 6.4, 6.26),
        ({"kind": "nrf52840", "power": "8 dBm"}, 3, 16.4, 6.26),
        ({"kind": "cc2652", "power": "5 dBm"}, 3, 9.2, 6.9),
        ({"kind": "sx1262"}, 3.3, 90, 4.6),
        ({"kind": "sx1262", "power": "22 dBm"}, 3.3, 118, 4.6),
        ({"kind": "custom", "send": "30 mW", "listen": "40 mW", "power": "20 dBm"}, 1, 30, 40),
    ],
)
def test_a_radio_draws_the_milliamperes_of_its_data_sheet(written, volts, sending, listening):
    radio = Radio.choose(written)
    watts = [radio.send_energy(50, 1.0) / radio.airtime(50), radio.receive_energy(50) / radio.airtime(50)]
    assert watts == pytest.approx([volts * sending / 1000, volts * listening / 1000])
    assert radio.peak_draw() == pytest.approx(max(watts))
    assert Radio.choose(radio.dump()) == radio


@pytest.mark.parametrize(
    ("name", "microamperes", "milliamperes"),
    [("nrf52840", 3.16, 3.3), ("cc2652", 0.94, 3.39), ("stm32wl", 1.07, 3.45)],
)
def test_a_mote_draws_the_currents_of_its_data_sheet(name, microamperes, milliamperes):
    nodes = run(Census(operations=1e6, sends=False), feed=Counting(1), **line(1, mote=name)).nodes
    assert nodes["sleep_j"][0] == pytest.approx(3e-6 * microamperes * 60)
    mote = Mote.choose(name)
    assert nodes["compute_j"][0] == pytest.approx(
        3e-3 * milliamperes * 1e6 * mote.cycles_per_whole_operation / mote.clock
    )


def test_the_sht11_takes_the_longest_times_of_its_data_sheet():
    assert Mote.choose("telosb").reading_energy() == pytest.approx((0.32 + 0.08) * 0.55e-3 * 3)


def test_sensors_add_their_readings_and_their_sleep():
    wind = {"kind": "custom", "name": "anemometer", "reading": "2 J", "sleep": "10 µW"}
    mote = {"kind": "cc2652", "sleep": "0 W", "sense": "1 J", "sensors": ["scd41", "sps30", wind]}
    nodes = run(Census(sends=False), feed=Counting(3), **line(1, mote=mote)).nodes
    assert nodes["sense_j"][0] == pytest.approx(3 * (1 + 0.243 + 8.3 + 2))
    assert nodes["sleep_j"][0] == pytest.approx(60 * (3.3 * 0.15e-3 + 5 * 38e-6 + 10e-6))
    assert Mote.choose(Mote.choose(mote).dump()) == Mote.choose(mote)


def test_without_data_named_sensors_take_a_reading_a_round():
    mote = {"kind": "cc2652", "sensors": "scd41"}
    assert run(Census(), 4, **line(1, mote=mote)).nodes["sense_j"][0] == pytest.approx(4 * 0.243)


@pytest.mark.parametrize(
    ("family", "missing"), [("radio", "listen"), ("mote", "active"), ("sensor", "reading")]
)
def test_a_described_part_borrows_no_figures(family, missing):
    with pytest.raises(ValueError, match=f"{missing}\n  Field required"):
        FAMILIES[family]["custom"].model_validate({})


def test_every_named_part_has_a_source_and_describes_its_settings():
    for family in ("radio", "mote", "sensor", "cell"):
        for name, part in FAMILIES[family].items():
            if part.__module__.startswith("wsnmerge."):
                assert name == "custom" or "provenance" in vars(part)
                assert all(meanings(part).values())
