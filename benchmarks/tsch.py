"""The CPU time of `tsch` beside that of `tdma`, and how it grows with the nodes.

Nodes stand on a square grid, hear four neighbours, and send 50 B a minute, each at a fresh time.
"""

import math
import statistics
import time

from wsnmerge.network import NetworkSettings
from wsnmerge.simulation.run import simulate
from wsnmerge.simulation.world import World
from wsnmerge.strategies.packets import Packets

PACKETS = Packets.choose({"kind": "packets", "size": "50 B", "arrivals": "uniform"})
MACS = {"tdma": "tdma", "minimal": "tsch", "orchestra": {"kind": "tsch", "schedule": "orchestra"}}
RUNS = 3


def seconds(mac, count, sinks, minutes):
    side = f"{40 * math.sqrt(count)} m"
    layout = {"kind": "grid", "count": count, "area": [side, side]}
    channel = {"kind": "disk", "range": "45 m"}
    network = {"layout": layout, "sinks": sinks, "channel": channel, "radio": "nrf52840", "mac": mac}
    settings = NetworkSettings.model_validate(network)
    world = World(1, minutes, 60.0, None, settings, settings.place(1), None, None, "continuous")
    start = time.process_time()
    simulate(world, PACKETS)
    return time.process_time() - start


def sinks_in_blocks(side):
    """One in the middle of each block of 5 by 5 nodes, so that the load on each stays the same."""
    return [str(row * side + column + 1) for row in range(2, side, 5) for column in range(2, side, 5)]


def main():
    seconds("tsch", 100, ["1"], 1)
    runs = [{name: seconds(mac, 100, ["1"], 60) for name, mac in MACS.items()} for _ in range(RUNS)]
    print("An hour of 100 nodes, with the sink in a corner:")
    for name in MACS:
        ratio = statistics.median(run[name] / run["tdma"] for run in runs)
        print(f"  {name:10} {statistics.median(run[name] for run in runs):5.2f} s  {ratio:4.2f} times tdma")
    print("Twenty minutes, with a sink for every 25 nodes:")
    for name, mac in {"minimal": "tsch", "lpl": "lpl"}.items():
        few, many = (seconds(mac, side**2, sinks_in_blocks(side), 20) for side in (15, 50))
        print(
            f"  {name:10} 225 nodes {few:5.2f} s, 2,500 nodes {many:5.2f} s: {many / few:.1f} times for 11.1"
        )


if __name__ == "__main__":
    main()
