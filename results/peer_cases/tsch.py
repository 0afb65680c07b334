"""`tsch` on fixed trees beside TSCH-Sim, whose means over five seeds are in tsch.csv.

Every node sends 50 B once in each period, at a fresh time. The sink is node 1.
"""

from pathlib import Path

import pandas as pd

import wsnmerge as wm

CASES = pd.read_csv(Path(__file__).with_suffix(".csv"))


def links(topology):
    """The pairs that hear each other, and the positions, which decide between paths of equal hops."""
    if topology == "line5":
        return [(n, n + 1) for n in range(1, 6)], [[n, 0] for n in range(6)]
    if topology == "star10":
        return [(1, n) for n in range(2, 12)], [[n, 0] for n in range(11)]
    pairs = [(n, n + 1) for n in range(1, 26) if n % 5] + [(n, n + 5) for n in range(1, 21)]
    # Columns fan out, so that each node's parent is to its left, or above it in the first column.
    return pairs, [[n % 5, n // 5 * (1 + n % 5 / 100)] for n in range(25)]


def ours(case, seeds=5, seconds=None):
    """The means of summary.csv over the seeds."""
    pairs, positions = links(case.topology)
    senders, receivers = zip(*pairs, strict=True)
    network = {
        "layout": {"kind": "points", "names": [*range(1, len(positions) + 1)], "positions": positions},
        "sink": "1",
        "channel": {
            "kind": "links",
            "senders": senders,
            "receivers": receivers,
            "ratios": [case.link_ratio] * len(pairs),
        },
        "radio": "nrf52840",
        "mac": {"kind": "tsch", "schedule": case.schedule, "least_backoff": 1},
    }
    scenario = {
        "timing": "continuous",
        "duration": f"{seconds or (3600 if case.period_s == 60 else 1800)} s",
        "period": f"{case.period_s} s",
        "network": network,
        "strategies": {"plain": {"kind": "packets", "size": "50 B", "arrivals": "uniform"}},
    }
    runs = pd.concat(wm.run(scenario, {"seed": seed}).summary for seed in range(1, seeds + 1))
    # The peer lets its queues drain at the end, so what is still under way counts neither way.
    runs["delivery"] = runs["messages_delivered"] / (runs["messages"] - runs["lost_unsent"])
    return runs[["delivery", "latency_s", "duty_cycle"]].mean()


def measures(case, found):
    """Each measure with the peer's figure, ours, and the tolerance."""
    return [
        ("duty cycle, %", case.duty_pct, 100 * found.duty_cycle, 0.1 * case.duty_pct),
        ("latency, s", case.latency_s, found.latency_s, 0.15 * case.latency_s),
        ("delivery", case.delivery, found.delivery, 0.03 if case.delivery < 0.95 else 0.01),
    ]


def compare():
    rows = [
        (f"{case.schedule}, {case.topology}, {case.link_ratio:.0%}, {case.period_s} s", *measure)
        for case in CASES.itertuples()
        for measure in measures(case, ours(case))
    ]
    return pd.DataFrame(rows, columns=["case", "measure", "theirs", "ours", "tolerance"]).assign(
        peer="TSCH-Sim"
    )
