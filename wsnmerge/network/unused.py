"""Notes on settings of the network that are valid, but change nothing in a run."""

from collections.abc import Iterator

from wsnmerge.kinds import changed
from wsnmerge.network.field.failures import Region, Scripted
from wsnmerge.network.field.layouts import Placement
from wsnmerge.network.mac.ideal import Ideal
from wsnmerge.network.mac.lorawan import notes as lorawan
from wsnmerge.network.mac.lorawan.settings import ClassA
from wsnmerge.network.phy.channels import LogNormal
from wsnmerge.network.phy.lora import LoRa
from wsnmerge.network.phy.radios import CC2420, FirstOrder
from wsnmerge.network.settings import NetworkSettings
from wsnmerge.notes import Note, no_effect


def unused_settings(network: NetworkSettings, field: Placement, rounds: int) -> list[str]:
    return [*_failures(network, field, rounds), *_radio(network), *_star(network)]


def _failures(network: NetworkSettings, field: Placement, rounds: int) -> Iterator[str]:
    for number, failure in enumerate(network.failures):
        key = f"network.failures.{number}"
        if isinstance(failure, Scripted | Region) and failure.round > rounds:
            late = f"A failure strikes in round {failure.round:,}, and the last is {rounds:,}"
            yield Note("late-failure", f"{late}, so it counts only toward the nodes' life.")
        elif isinstance(failure, Region) and (nearest := failure.distances(field).min()) > failure.radius:
            yield no_effect(key, f"it holds no node: the nearest is {nearest:,.1f} m from its centre")
        elif isinstance(failure, Scripted) and not failure.nodes:
            yield no_effect(key, "it names no node")


def _radio(network: NetworkSettings) -> Iterator[str]:
    radio = network.radio
    own = set(changed(radio))
    if isinstance(radio, CC2420):
        usual = CC2420.model_validate({"sleep_mode": radio.sleep_mode})
        if radio.wake_up == usual.wake_up:
            own.discard("wake_up")
        elif "sleep_mode" in own and radio.sleep != usual.sleep:
            yield no_effect("network.radio.sleep_mode", "`sleep` and `wake_up` are written too")
    if isinstance(network.mac, Ideal):
        # A chip receives at the draw of listening, so there the setting does count.
        for name in sorted(own & ({"listen", "wake_up"} if isinstance(radio, FirstOrder) else {"wake_up"})):
            yield no_effect(f"network.radio.{name}", "the ideal MAC charges only frames")


def _star(network: NetworkSettings) -> Iterator[str]:
    if network.mac.star and network.collectors != "all":
        yield no_effect("network.collectors", "in a star no message passes another node")
    if isinstance(network.mac, ClassA) and isinstance(network.radio, LoRa):
        yield from lorawan.unused_settings(network.mac, network.radio, isinstance(network.channel, LogNormal))
