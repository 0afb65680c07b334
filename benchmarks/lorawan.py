"""LoRaWAN frames against one-hop `csma` messages, and ten times the nodes at equal load.

Times are those of a whole `wsnmerge.run`, with set-up and tables, and without imports.
"""

import resource
import statistics
import sys
import time

import wsnmerge as wm

RUNS = 3


def lorawan(nodes, rounds):
    """Frames of 1.319 s on one channel, at a load of 0.66."""
    network = {
        "layout": {"kind": "random", "count": nodes},
        "channel": {"kind": "log-normal", "loss": "94.09 dB", "exponent": 2.08},
        "radio": {"kind": "sx1262", "spreading_factor": 12},
        "mac": {"kind": "lorawan", "channels": 1, "adr": False},
    }
    strategies = {"plain": {"kind": "packets", "size": "7 B", "arrivals": "poisson"}}
    run = {"timing": "continuous", "rounds": rounds, "period": f"{2 * nodes} s"}
    return {**run, "network": network, "strategies": strategies}


def csma(nodes, rounds):
    """Every message goes straight to the sink, and meets few others."""
    network = {
        "layout": {"kind": "random", "count": nodes},
        "channel": {"kind": "disk", "range": "100 m"},
        "radio": "cc2420",
        "mac": {"kind": "csma", "spread": f"{nodes / 10} s"},
        "routing": "direct",
    }
    return {"rounds": rounds, "network": network, "strategies": {"plain": {"kind": "packets", "size": "7 B"}}}


def seconds(scenario):
    start = time.process_time()
    wm.run(scenario)
    return time.process_time() - start


def medians(*scenarios):
    runs = [[seconds(scenario) for scenario in scenarios] for _ in range(RUNS)]
    return [statistics.median(times) for times in zip(*runs, strict=True)]


def main():
    seconds(lorawan(10, 1))
    seconds(csma(10, 1))
    own, other = medians(lorawan(2000, 5), csma(10, 1000))
    print(f"10,000 frames from 2,000 nodes: {own:.2f} s; 10,000 csma messages from 10: {other:.2f} s")
    print(f"  {own / other:.2f} times (target: at most 1)")
    sizes = (1000, 10_000, 100_000)
    times = medians(*(lorawan(nodes, 3) for nodes in sizes))
    for nodes, taken, before in zip(sizes, times, [None, *times], strict=False):
        growth = f", {taken / before:.1f} times (target: at most 13)" if before else ""
        print(f"{nodes:,} nodes for 3 rounds: {taken:.2f} s{growth}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Peak memory: {peak:,.0f} MB (target: 2,000)")


if __name__ == "__main__":
    main()
