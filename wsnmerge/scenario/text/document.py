"""A scenario as written, with the place that each value came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wsnmerge.errors import InputError
from wsnmerge.scenario.text.yaml_text import Key


@dataclass(frozen=True)
class Document:
    values: dict[str, Any]
    folder: Path
    """What relative paths start from."""
    file: Path | None = None
    origins: Mapping[Key, int | str] = field(default_factory=dict)
    """Each key's line in the file, or how the user set it from outside."""

    def origin(self, key: Key) -> int | str | None:
        """That of `key`, or of the nearest block around it that the user wrote."""
        around = (key[:length] for length in range(len(key), 0, -1))
        return next((self.origins[place] for place in around if place in self.origins), None)

    def error(self, message: str, key: Key) -> InputError:
        dotted, origin = ".".join(key) or None, self.origin(key)
        if isinstance(origin, str):
            return InputError(message, origin, key=dotted)
        inside = (own for place, own in self.origins.items() if place[: len(key)] == key)
        if origin and (changes := dict.fromkeys(own for own in inside if isinstance(own, str))):
            message += f" (After {', '.join(changes)}.)"
        lines = (own for own in self.origins.values() if isinstance(own, int))
        return InputError(message, self.file, origin or min(lines, default=None), dotted)

    def place(self, error: InputError) -> InputError:
        """An error from deeper down, with the line of its key."""
        if error.key is None or error.line is not None or error.file in self.origins.values():
            return error
        about = f"{error.file}: " if error.file and error.file != self.file else ""
        return self.error(about + error.message, tuple(error.key.split(".")))
