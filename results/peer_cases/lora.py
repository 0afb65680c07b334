"""`lorawan` beside LoRaSim, whose means over five seeds are in lora.csv, and beside two closed forms.

Nodes fill a disc around one gateway, and send frames of 20 B on one channel at Poisson times.
"""

import math
from pathlib import Path

import pandas as pd

import wsnmerge as wm

CASES = pd.read_csv(Path(__file__).with_suffix(".csv"))
FRAMES = 10_000


def ours(case, frames=FRAMES):
    """The share of frames delivered."""
    angles = [2 * math.pi * corner / 64 for corner in range(64)]
    disc = [[f"{case.radius_m * part(angle):.2f} m" for part in (math.cos, math.sin)] for angle in angles]
    radio = {"kind": "sx1262", "duty_cycle": 1}
    mac = {"kind": "lorawan", "channels": 1, "capture": bool(case.capture), "adr": False}
    if case.setting == "min-airtime":
        # ADR takes factor 7 where factor 8 has 3 dB to spare: here from LoRaSim's -120.75 dBm on.
        radio |= {"bandwidth": "500 kHz", "sensitivity": "-121.27 dBm"}
        mac |= {"adr": True, "margin": "0 dB", "nb_trans": 1}  # LoRaSim repeats nothing.
    else:
        radio["spreading_factor"] = int(case.setting.removeprefix("SF"))
    channel = {"loss": "94.09 dB", "exponent": 2.08, "shadowing": "0 dB", "asymmetry": "0 dB"}
    network = {
        "layout": {"kind": "polygon", "count": case.nodes, "corners": disc},
        "sink": ["0 m", "0 m"],
        "channel": {"kind": "log-normal", **channel},
        "radio": radio,
        "mac": mac,
    }
    scenario = {
        "timing": "continuous",
        "rounds": frames // case.nodes,
        "period": f"{case.mean_gap_s + case.airtime_ms / 1000} s",
        "network": network,
        "strategies": {"plain": {"kind": "packets", "size": "7 B", "arrivals": "poisson"}},
    }
    return wm.run(scenario).summary["delivery_ratio"].iloc[0]


def closed_form(case):
    """Pure ALOHA's exp(-2G), or with capture its mean over the disc, which needs one spreading factor."""
    if not case.capture:
        return case.aloha
    if case.setting == "min-airtime":
        return None
    airtime, symbol = case.airtime_ms / 1000, 2 ** int(case.setting.removeprefix("SF")) / 125e3
    load = case.nodes * (airtime - 3 * symbol) / (case.mean_gap_s + airtime)
    # A frame from distance d is harmed by the share min(1, k d² / R²) of the nodes.
    k, alone = 10 ** (2 * 6 / 20.8), math.exp(-2 * load)
    return (1 - alone) / (2 * load * k) + (1 - 1 / k) * alone


def compare():
    rows = []
    for case in CASES.itertuples():
        name = f"{case.setting}, {case.nodes} nodes, {case.mean_gap_s} s{', capture' * case.capture}"
        delivery = ours(case)
        rows.append(("LoRaSim", name, case.delivery, delivery))
        if (expected := closed_form(case)) is not None:
            rows.append(("LoRa's closed forms", name, expected, delivery))
    table = pd.DataFrame(rows, columns=["peer", "case", "theirs", "ours"])
    return table.assign(measure="delivery", tolerance=0.02)
