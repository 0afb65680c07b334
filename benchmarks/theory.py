"""The `theory` strategy on the four fleets, beside `local` and `readings` with the same learner."""

from pathlib import Path

import wsnmerge as wm

FLEETS = Path(__file__).resolve().parents[2] / "shared" / "fleets"
LEARNERS = ("nb", "ib1", "tree")
KINDS = ("local", "theory", "readings")


def main():
    if not FLEETS.is_dir():
        raise SystemExit("The fleets in ../shared are absent.")
    strategies = {f"{kind} {own}": {"kind": kind, "learner": own} for own in LEARNERS for kind in KINDS}
    print(
        f"{'fleet':<10}{'learner':<8}{'local':>8}{'theory':>8}{'readings':>10}{'largest B':>11}{'radio':>8}"
    )
    for fleet in ("intel", "room", "waveform", "weather"):
        summary = wm.run(FLEETS / fleet / "scenario.yaml", {"strategies": strategies}).summary
        for own in LEARNERS:
            local, theory, readings = (summary.set_index("strategy").loc[f"{kind} {own}"] for kind in KINDS)
            print(
                f"{fleet:<10}{own:<8}{local.accuracy:>8.1%}{theory.accuracy:>8.1%}{readings.accuracy:>10.1%}"
                f"{theory.max_message_bytes:>11,.0f}{theory.radio_energy_j / readings.radio_energy_j:>8.1%}"
            )


if __name__ == "__main__":
    main()
