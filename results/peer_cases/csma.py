"""`csma` beside ns-3.44's lr-wpan, whose means over five seeds are in csma.csv.

Every sender has one 50 B message a round for the sink, one hop away, and starts within a window.
"""

import math
from pathlib import Path

import pandas as pd

import wsnmerge as wm

CASES = pd.read_csv(Path(__file__).with_suffix(".csv"))
MESSAGES = 2000


def place(geometry, senders, number):
    if geometry == "hidden":
        return [80 * (number % 2) - 40, number // 2]
    radius, angle = 10, 2 * math.pi * number / senders
    if geometry == "spiral":
        radius, angle = 20 * math.sqrt((number + 0.5) / senders), 2.4 * number
    return [radius * math.cos(angle), radius * math.sin(angle)]


def ours(case, messages=MESSAGES):
    """The row of summary.csv."""
    numbers = range(case.senders)
    positions = [place(case.geometry, case.senders, number) for number in numbers]
    fading = {
        "kind": "log-normal",
        "loss": "46.68 dB",
        "exponent": 3,
        "shadowing": "0 dB",
        "asymmetry": "0 dB",
    }
    rules = {"pause": "0 s", "on_busy": "drop", "capture": True, "interframe_spaces": True}
    network = {
        "layout": {"kind": "points", "names": [f"n{number}" for number in numbers], "positions": positions},
        "sink": ["0 m", "0 m"],
        "channel": fading if case.geometry == "spiral" else {"kind": "disk", "range": "50 m"},
        "radio": {"kind": "cc2420", "sensitivity": "-106.58 dBm"},
        "routing": "direct",
        "mac": {"kind": "csma", "spread": f"{case.window_s} s", **rules},
    }
    strategies = {"plain": {"kind": "packets", "size": "50 B"}}
    scenario = {
        "rounds": messages // case.senders,
        "period": "4 s",
        "network": network,
        "strategies": strategies,
    }
    return wm.run(scenario).summary.iloc[0]


def compare():
    rows = [
        (
            f"{case.geometry}, {case.senders} senders, {case.window_s:g} s",
            case.delivery,
            ours(case).delivery_ratio,
        )
        for case in CASES.itertuples()
    ]
    table = pd.DataFrame(rows, columns=["case", "theirs", "ours"])
    return table.assign(peer="ns-3", measure="delivery", tolerance=0.05)
