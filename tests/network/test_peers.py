"""Some of the cases that results/peers.py compares with ns-3, TSCH-Sim and LoRaSim."""

import pytest

from results.peer_cases import csma, lora, rpl, tsch


def named(cases):
    return pytest.mark.parametrize(
        "case", list(cases.itertuples(index=False)), ids=lambda case: str(case[:4])
    )


@named(csma.CASES.query("window_s == 0 and senders <= 20"))
def test_csma_delivers_what_ns3_does(case):
    assert csma.ours(case, 1000).delivery_ratio == pytest.approx(case.delivery, abs=0.05)


@named(tsch.CASES.query("topology == 'grid5x5' and (link_ratio == 1) == (period_s == 60)"))
def test_tsch_agrees_with_tsch_sim(case):
    for measure, theirs, ours, tolerance in tsch.measures(case, tsch.ours(case, seeds=1)):
        assert ours == pytest.approx(theirs, abs=tolerance), measure


@named(lora.CASES.query("nodes == 500 and (setting == 'SF12' or (capture and mean_gap_s == 100))"))
def test_lorawan_delivers_what_lorasim_and_the_closed_forms_do(case):
    delivery = lora.ours(case)
    assert [delivery, delivery] == pytest.approx([case.delivery, lora.closed_form(case)], abs=0.02)


@named(rpl.CASES.query("topology == 'star10'"))
def test_rpl_sends_about_the_control_frames_that_tsch_sim_does(case):
    found = rpl.ours(case, seeds=1)
    assert 1 / 1.5 < found.control_per_h / case.control_per_h < 1.5
    assert (found.latency_s, found.duty_pct) == pytest.approx((case.latency_s, case.duty_pct), rel=0.15)
