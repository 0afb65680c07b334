"""The table of nodes, and the warnings that a run has earned."""

from collections.abc import Sequence

import pandas as pd

from wsnmerge.network.energy.ledger import CAUSES
from wsnmerge.network.network import Network
from wsnmerge.network.routing.tree import NO_PARENT, Tree
from wsnmerge.simulation.apps.collect import Node

NOTABLE_LOSS = 0.05
REMEDIES = {
    "collision": "collided or found the channel busy. Raise network.mac.spread, or use tdma",
    "queue": "met a full queue. Raise network.mac.queue",
    "late": "came after their parent's deadline. Raise network.mac.wait or the period",
    "unsent": "were still queued when their round ended. Raise the period, or send less",
}


def node_table(network: Network, nodes: Sequence[Node], tree: Tree) -> pd.DataFrame:
    ledger, field = network.ledger, network.field
    return pd.DataFrame(
        {
            "node": field.names,
            "energy_j": ledger.spent.sum(axis=0),
            **{f"{cause}_j": joules for cause, joules in zip(CAUSES, ledger.spent, strict=True)},
            "remaining_j": ledger.remaining(),
            "battery_j": ledger.capacities,
            "harvested_j": ledger.harvested,
            "death_round": pd.array(network.death_rounds, dtype="Int64"),
            "peak_memory_bytes": [node.peak_bytes for node in nodes],
            "x_m": field.positions[:, 0],
            "y_m": field.positions[:, 1],
            "parent": [
                "" if each == NO_PARENT else network.traffic.names[each] for each in tree.parents[:-1]
            ],
            "hops": pd.array([hops or None for hops in tree.hops[:-1]], dtype="Int64"),
        }
    )


def warnings(network: Network, nodes: Sequence[Node]) -> list[str]:
    traffic = network.traffic
    notes = network.notes + [
        f"{traffic.lost[cause] / traffic.messages:.0%} of the messages {remedy}."
        for cause, remedy in REMEDIES.items()
        if traffic.lost[cause] > NOTABLE_LOSS * traffic.messages
    ]
    if mote := network.settings.mote:
        if over := [node.peak_bytes for node in nodes if node.peak_bytes > mote.ram]:
            notes.append(
                f"{len(over)} of {len(nodes)} nodes need more memory than the mote's {mote.ram:,} B: "
                f"up to {max(over):,} B."
            )
        if (longest := max(node.longest_step for node in nodes)) > network.period:
            notes.append(f"A node computes for {longest:,.0f} s in a round, which is longer than the period.")
    return notes
