"""A run's replay as it is stored, and the spaces in it. docs/results.md describes the data."""

import gzip
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wsnmerge.errors import InputError, suggest
from wsnmerge.results.files import FORMAT_VERSION, check_version, reading

if TYPE_CHECKING:
    from wsnmerge.spaces.space import Space

REPLAY_DATA, REPLAY_PAGE = "replay.json.gz", "replay.html"


@dataclass(frozen=True)
class Carried:
    """A message."""

    origin: str
    round: int
    """When it was made. A collector reuses an old one while its origin is silent."""
    bytes: int
    space: "Space | None"
    """What its bytes decode to; None if that is no space, or was thinned out of the replay."""


@dataclass(frozen=True)
class Turn:
    """What one node, or the sink, did in one round."""

    received: tuple[Carried, ...]
    own: "Space | None"
    own_bytes: int | None
    """The memory that its own space takes."""
    sent: tuple[Carried, ...]
    merged: "Space | None"
    """The space that it sent, or the sink's merge of this round."""
    model: "Space | None"
    """At a sink, the model that was scored: `merged`, with earlier rounds where there is a `history`."""


@dataclass(frozen=True, repr=False)
class Replay:
    packed: bytes
    """The content of its file, which is opened only when it is needed."""
    path: Path = Path(REPLAY_DATA)

    @staticmethod
    def of(data: dict[str, Any]) -> "Replay":
        text = json.dumps({"format_version": FORMAT_VERSION, **data}, separators=(",", ":"), allow_nan=False)
        return Replay(gzip.compress(text.encode(), compresslevel=3, mtime=0))

    @cached_property
    def data(self) -> dict[str, Any]:
        with reading(self.path):
            data: dict[str, Any] = json.loads(gzip.decompress(self.packed))
            check_version(data, self.path)
        return data

    def __repr__(self) -> str:
        return f"<Replay of {', '.join(self.data['strategies'])}, with {self.data['nodes']:,} nodes>"

    @property
    def nodes(self) -> list[str]:
        """The names of the nodes that it shows, and then of the sinks."""
        return list(self.data["names"])

    def rounds(self, strategy: str) -> list[int]:
        """The rounds that it shows of a strategy."""
        return [saved["round"] for saved in self._strategy(strategy)["rounds"]]

    def at(self, strategy: str, round: int, node: str) -> Turn:
        """What a node received, learned and sent in a round. Several sinks all give the same."""
        from wsnmerge.spaces.space import Space

        own, rounds, names = self._strategy(strategy), self.rounds(strategy), self.nodes
        if round not in rounds:
            raise InputError(f"The replay has no round {round!r}. It has: {', '.join(map(str, rounds))}.")
        if str(node) not in names:
            raise InputError(f"The replay has no node '{node}'. {suggest(str(node), names)}")
        saved, index = own["rounds"][rounds.index(round)], min(names.index(str(node)), self.data["nodes"])
        part = saved["parts"].get(str(index), {})

        def space(holder: dict[str, Any], key: str) -> Space | None:
            return Space.from_dict(own["spaces"][holder[key]]) if key in holder else None

        def carried(key: str) -> tuple[Carried, ...]:
            messages = [saved["messages"][number] for number in part.get(key, ())]
            return tuple(
                Carried(each["origin"], each["round"], each["bytes"], space(each, "space"))
                for each in messages
            )

        sent, at_sink = carried("sent"), space(part, "merged")
        merged = at_sink or next((each.space for each in sent if each.space), None)
        model = space(part, "model") or at_sink
        return Turn(carried("received"), space(part, "own"), part.get("own_bytes"), sent, merged, model)

    def _strategy(self, name: str) -> dict[str, Any]:
        strategies: dict[str, dict[str, Any]] = self.data["strategies"]
        if name not in strategies:
            raise InputError(f"The replay has no strategy '{name}'. {suggest(str(name), strategies)}")
        return strategies[name]
