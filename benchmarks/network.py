"""Hops simulated in a CPU second, beside WsnSimPy on the same field and tree.

Every node sends 100 B to the sink, 0.25 s after the one before it. Relays pass messages on unchanged.
Set-up is timed on neither side, and only wsnmerge accounts energy.
"""

import math
import statistics
import time

from wsnsimpy import wsnsimpy

from wsnmerge.network.environment import Clock
from wsnmerge.network.messages import COLLECT, Message
from wsnmerge.network.network import Network
from wsnmerge.network.settings import NetworkSettings

RANGE, DEGREE, PAYLOAD, GAP, RUNS = 50, 10, 100, 0.25, 5


def network(count, mac):
    side = f"{RANGE * math.sqrt(math.pi * count / DEGREE)} m"
    settings = NetworkSettings.model_validate(
        {
            "layout": {"kind": "random", "count": count, "area": [side, side]},
            "channel": {"kind": "disk", "range": f"{RANGE} m"},
            "mac": mac,
        }
    )
    return Network(settings, settings.place(seed=1), Clock(GAP * count + 10), seed=1)


def ours(count, mac, rounds):
    net = network(count, mac)
    hops = 0

    def receive(node, sender, message):
        nonlocal hops
        hops += 1
        if node < count:
            net.send_up(node, message)

    def source(node):
        if not net.tree.children[node]:
            net.mac.stagger(node, net.tree.depth, PAYLOAD)
        net.send_up(node, Message(node, bytes(PAYLOAD)))

    net.traffic.receivers[COLLECT] = receive
    net.begin_round()  # Announces the tree, which is set-up.
    net.clock.play()
    net.end_round()
    start = time.process_time()
    for _ in range(rounds):
        net.begin_round()
        for node in net.tree.order:
            net.mac.expect(node, [net.tree.parents[node], *net.tree.children[node]])
            net.env.after(GAP * node, source, node)
        net.clock.play()
        net.end_round()
    return hops / (time.process_time() - start)


def theirs(count, base, rounds):
    net = network(count, "ideal")
    hops = 0

    class Relay(base):
        tx_range = RANGE

        def run(self):
            if net.tree.hops[self.id]:
                yield self.timeout(GAP * self.id)
                for _ in range(rounds):
                    self.forward()
                    yield self.timeout(net.clock.period)

        def on_receive(self, sender, **_):
            nonlocal hops
            hops += 1
            if self.id < count:
                self.forward()

        def forward(self):
            # WsnSimPy compares ids with `is`, so it needs the parent's own id object.
            self.send(self.sim.nodes[net.tree.parents[self.id]].id, nbits=8 * PAYLOAD)

    simulator = wsnsimpy.Simulator(until=rounds * net.clock.period, timescale=0)
    # The neighbours in range are filled in directly: add_node takes a minute for 1,000 nodes.
    nodes = simulator.nodes = [Relay(simulator, *each) for each in enumerate(net.field.points.tolist())]
    for node in nodes:
        near = [nodes[other] for other in net.links.hearers(node.id)]
        node.neighbor_distance_list = sorted((math.dist(node.pos, other.pos), other) for other in near)
    start = time.process_time()
    simulator.run()
    return hops / (time.process_time() - start)


def main():
    print(
        f"{'MAC':6} {'nodes':>6} {'wsnmerge':>9} {'WsnSimPy':>9} {'ratio':>6} {'target':>6}   (hops a second)"
    )
    cases = [("ideal", wsnsimpy.Node, 2.5), ({"kind": "csma", "spread": "0 s"}, wsnsimpy.LayeredNode, 15)]
    for name, (mac, base, target) in zip(("ideal", "csma"), cases, strict=True):
        for count in (100, 1000):
            rounds = max((3000 if name == "ideal" else 300) // count, 1)
            runs = [(ours(count, mac, rounds), theirs(count, base, rounds)) for _ in range(1 + RUNS)][1:]
            own, peer = map(statistics.median, zip(*runs, strict=True))
            print(f"{name:6} {count:6,} {own:9,.0f} {peer:9,.0f} {own / peer:5.1f}x {target:5}x", flush=True)


if __name__ == "__main__":
    main()
