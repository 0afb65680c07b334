"""How long `check` takes on 100,000 nodes; and the time that `check` guesses for a run, against the truth."""

import resource
import time

import wsnmerge as wm
from wsnmerge.scenario.load import load

PACKETS = {
    "data": "none",
    "strategies": {"sent": "packets"},
    "network.layout": {"kind": "grid", "count": 2000},
}
CASES = {
    "every strategy": ("fire", {"rounds": 2}),
    "300 nodes that merge": (
        "fire",
        {"rounds": 2, "network.layout.count": 300, "strategies": {"merged": "merge"}},
    ),
    "forests at the nodes": ("fire", {"rounds": 1, "learner": "forest", "strategies": {"merged": "merge"}}),
    "2,000 nodes that relay": ("fire", PACKETS | {"network.channel.range": "5 m", "network.sink": "none"}),
    "motes": ("mote-merging-pays", {"rounds": 2}),
    "histories": ("decay", {}),
}

if __name__ == "__main__":
    for side in (200, 6000):
        start = time.process_time()
        wm.check("fire", {"network.layout": {"kind": "random", "count": 100_000, "area": [f"{side} m"] * 2}})
        taken, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"check, 100,000 nodes on {side:,} m square: {taken:.1f} s, {peak:.0f} MB so far")
    for name, (scenario, changes) in CASES.items():
        settings = load(scenario, changes)
        if name in ("every strategy", "forests at the nodes"):
            wm.run(settings, {"rounds": 1, "network.layout.count": 2, "network.channel.range": "1 km"})
        start = time.process_time()
        wm.run(settings)
        taken, guessed = time.process_time() - start, wm.check(settings).seconds
        print(
            f"{name:<24} guessed {guessed:5.1f} s, took {taken:5.1f} s: {taken / guessed:.2f} times as long"
        )
