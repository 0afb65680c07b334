import pytest

from wsnmerge.network.clock import Clock, Instant


def play(clock, rounds):
    for _ in range(rounds):
        clock.run()
        clock.next_round()


def started(period, timing):
    clock = Clock(period, timing)
    clock.next_round()
    return clock


def test_steps_at_one_time_run_in_the_order_in_which_they_were_set():
    clock, taken = started(10, "continuous"), []
    for delay, name in [(12, "a"), (3, "b"), (12, "c"), (3, "d")]:
        clock.after(delay, taken.append, name)
    play(clock, 1)
    clock.after(2, taken.append, "e")
    play(clock, 1)
    assert taken == ["b", "d", "a", "c", "e"]


@pytest.mark.parametrize(("timing", "expected"), [("rounds", ["timer"]), ("continuous", ["step", "timer"])])
def test_only_timers_outlive_a_round_unless_the_clock_is_continuous(timing, expected):
    clock, taken = started(10, timing), []
    clock.after(10, taken.append, "step")
    clock.timer(25, taken.append, "timer")
    clock.timer(15, taken.append, "cancelled").cancel()
    play(clock, 3)
    assert taken == expected


def test_a_periodic_timer_keeps_its_phase_to_the_microsecond_for_three_years():
    clock, times = started(3600, "continuous"), []

    def tick(_):
        times.append(clock.since(Instant(1, 0.0)))
        clock.after(86_400.000_001, tick)

    tick(None)
    play(clock, 3 * 365 * 24 + 1)
    assert len(times) == 3 * 365 + 1
    assert times[-1] - 3 * 365 * 86_400 == pytest.approx(3 * 365 * 1e-6, abs=1e-7)
