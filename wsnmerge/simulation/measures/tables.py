"""The table of nodes, and the warnings that a run has earned."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wsnmerge.arrays import Floats
from wsnmerge.data.globe import to_degrees
from wsnmerge.network.energy.ledger import CAUSES
from wsnmerge.network.messages import COLLECT, DOWNLINK, GOSSIP
from wsnmerge.network.network import Network
from wsnmerge.network.routing.tree import NO_PARENT, RoutingTree
from wsnmerge.notes import Note
from wsnmerge.simulation.host import Host

NOTABLE_LOSS = 0.05
REMEDIES = {
    "collision": ("collided or found the channel busy", "Raise network.mac.spread, or use tdma."),
    "queue": ("met a full queue", "Raise network.mac.queue."),
    "late": ("came after their parent's deadline", "Raise network.mac.wait or the period."),
    "unsent": ("were still queued when their round, or the run, ended", "Raise the period, or send less."),
}


def node_table(
    network: Network, nodes: Sequence[Host], tree: RoutingTree, centre: tuple[float, float] | None
) -> pd.DataFrame:
    ledger, field, names = network.ledger, network.field, network.traffic.names
    causes = {f"{cause}_j": joules for cause, joules in zip(CAUSES, ledger.spent, strict=True)}
    if not network.leak.any():
        del causes["self_discharge_j"]
    columns = {
        "node": field.names,
        "energy_j": ledger.spent.sum(axis=0),
        **causes,
        "remaining_j": ledger.remaining(),
        "battery_j": ledger.capacities,
        "harvested_j": ledger.harvested,
        "death_round": pd.array(network.death_rounds, dtype="Int64"),
        "peak_memory_bytes": [node.peak_bytes for node in nodes],
        "x_m": field.positions[:, 0],
        "y_m": field.positions[:, 1],
        "parent": ["" if each == NO_PARENT else names[each] for each in tree.parents[: network.count]],
        "hops": pd.array([hops or None for hops in tree.hops[: network.count]], dtype="Int64"),
        "duty_cycle": network.duty_cycles(),
        **_link_columns(network, tree),
        **({"only_sink": network.only_sinks} if len(field.sinks) > 1 else {}),
        **network.mac.node_columns(),
    }
    if centre:
        columns["latitude"], columns["longitude"] = to_degrees(field.positions, centre).T
    return pd.DataFrame(columns)


def _link_columns(network: Network, tree: RoutingTree) -> dict[str, Floats]:
    """How good each node's link to its parent is, if nothing else is on air and nothing has moved."""
    senders, links = np.array(tree.order, dtype=int), network.links
    parents, (chances, up, down) = np.array(tree.parents)[senders], np.full((3, network.count), np.nan)
    if not links.have_moved:
        chances[senders] = links.success(senders, parents, network.mac.payload + network.mac.overhead)
        up[senders], down[senders] = network.mac.margins(senders, parents)
    margins = {"link_margin_db": np.minimum(up, down), "uplink_margin_db": up, "downlink_margin_db": down}
    return {"link_delivery": chances, **margins}


def warnings(network: Network, nodes: Sequence[Host]) -> list[str]:
    tallies = network.traffic.tallies
    tally = tallies[GOSSIP] if tallies[GOSSIP].messages else tallies[COLLECT]
    notes = network.notes + [
        Note(f"lost-{cause}", f"{tally.lost[cause] / tally.messages:.0%} of the messages {fate}.", advice)
        for cause, (fate, advice) in {**REMEDIES, **network.mac.remedies}.items()
        if tally.lost[cause] > NOTABLE_LOSS * tally.messages
    ]
    notes += network.mac.notes()
    down = tallies[DOWNLINK]
    if (lost := down.messages - down.delivered) > NOTABLE_LOSS * down.messages:
        fact = f"{lost / down.messages:.0%} of the downlinks never reached their node."
        notes.append(Note("lost-downlinks", fact))
    if mote := network.settings.mote:
        if over := [node.peak_bytes for node in nodes if node.peak_bytes > mote.ram]:
            fact = f"{len(over)} of {len(nodes)} nodes need more memory than the mote's {mote.ram:,} B"
            notes.append(Note("memory", f"{fact}: up to {max(over):,} B."))
        if (longest := max(node.longest_step for node in nodes)) > network.clock.period:
            fact = f"A node computes for {longest:,.0f} s in a round, which is longer than the period."
            notes.append(Note("slow-node", fact))
    return notes
