"""A scenario as written, with the place that each value came from."""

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
    lines: dict[Key, int] = field(default_factory=dict)
    overrides: dict[Key, str] = field(default_factory=dict)
    """The keys that were set from outside the file, each with how the user wrote it."""

    def error(self, message: str, key: Key) -> InputError:
        """An error at `key`, or at the nearest block around it that the user wrote."""
        dotted = ".".join(key) or None
        for length in range(len(key), 0, -1):
            place = key[:length]
            if place in self.overrides:
                return InputError(message, self.overrides[place], key=dotted)
            if place in self.lines:
                inside = [text for changed, text in self.overrides.items() if changed[: len(key)] == key]
                after = f" (After {', '.join(dict.fromkeys(inside))}.)" if inside else ""
                return InputError(message + after, self.file, self.lines[place], dotted)
        return InputError(message, self.file, min(self.lines.values(), default=None), dotted)

    def place(self, error: InputError) -> InputError:
        """An error from deeper down, with the line of its key."""
        if error.key is None or error.line is not None or error.file in self.overrides.values():
            return error
        about = f"{error.file}: " if error.file and error.file != self.file else ""
        return self.error(about + error.message, tuple(error.key.split(".")))
