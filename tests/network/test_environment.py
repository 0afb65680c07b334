import pytest

from wsnmerge.errors import InputError
from wsnmerge.network.environment import Clock, Environment, cancel


def play(clock, rounds):
    for _ in range(rounds):
        clock.next_round()
        clock.play()


def test_steps_at_one_time_run_in_the_order_in_which_they_were_set():
    clock, taken = Clock(10), []
    for delay, name in [(12, "a"), (3, "b"), (12, "c"), (3, "d")]:
        clock.env.after(delay, taken.append, name)
    cancel(clock.env.after(5, taken.append, "cancelled"))
    play(clock, 1)
    clock.env.after(2, taken.append, "e")
    play(clock, 1)
    assert taken == ["b", "d", "a", "c", "e"]


def test_what_falls_on_a_border_belongs_to_the_later_round():
    clock, rounds = Clock(10), []
    clock.env.after(20, lambda _: rounds.append(clock.round))
    play(clock, 3)
    assert rounds == [3]


def test_a_microsecond_is_exact_in_the_tenth_year():
    env = Environment()

    def story():
        yield env.timeout(10 * 365 * 86_400)
        start = env.ticks
        for _ in range(1000):
            yield env.timeout(1e-6)
        return env.since(start)

    assert env.run(env.start(story())) == 1e-3


def test_a_leap_moves_the_time_and_keeps_what_is_pending_as_far_ahead():
    clock, times = Clock(10), []
    clock.env.after(13, lambda _: times.append(clock.env.now))
    play(clock, 1)
    clock.leap(5)
    play(clock, 1)
    assert (clock.round, times) == (7, [63])


def test_time_never_runs_backward():
    with pytest.raises(ValueError, match="Negative delay"):
        Environment().after(-1, print)


def test_an_error_in_a_process_keeps_its_key():
    def story():
        yield env.timeout(1)
        raise InputError("Wrong.", key="network.mac")

    env = Environment()
    env.start(story())
    with pytest.raises(InputError, match=r"network\.mac: Wrong"):
        env.run()
