"""A scenario as written: from YAML 1.2 to plain values with the place that each came from, and back."""

import io
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from wsnmerge.errors import InputError
from wsnmerge.files import decode

Key: TypeAlias = tuple[str, ...]
"""The way from the root to a value. A place in a list is its index as text."""

MAX_SCENARIO_BYTES = 1_000_000
MAX_NESTING = 30
MAX_ALIASED_VALUES = 100_000
_TAG = "tag:yaml.org,2002:"
_CONSTRUCTED = {_TAG + name for name in ("int", "float", "bool", "null")}
_PLAIN = _CONSTRUCTED | {_TAG + name for name in ("str", "map", "seq", "timestamp", "merge", "value")}
"""The tags that YAML gives to text without any."""
_TOO_DEEP = f"A scenario nests at most {MAX_NESTING} levels deep, and its aliases cannot hold themselves."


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


def read_text(file: Path) -> str:
    """A scenario file, in whichever encoding an editor saved it."""
    try:
        with file.open("rb") as stream:
            raw = stream.read(MAX_SCENARIO_BYTES + 1)
    except OSError as error:
        raise InputError(f"The file cannot be read: {error.strerror}.", file) from None
    if len(raw) > MAX_SCENARIO_BYTES:
        advice = "Keep tables in files of their own."
        raise InputError(f"A scenario has at most {MAX_SCENARIO_BYTES:,} bytes. {advice}", file)
    return decode(raw)


def cleaned(text: str) -> str:
    """Text pasted from a web page or a PDF is indented with no-break spaces."""
    return re.sub(r"\r\n?", "\n", text).replace("\u00a0", " ")


def parse(
    text: str, file: Path | str | None = None, repeats: list[InputError] | None = None
) -> tuple[Any, dict[Key, int]]:
    """The value of a document, and the line of every key and list item in it.

    A repeated key is raised, unless `repeats` is there to gather such errors.
    """
    text = cleaned(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            root = YAML(typ="safe", pure=True).compose(text)
            builder = _Builder(file, repeats)
            return (None if root is None else builder.value(root, ())), builder.lines
    except RecursionError:
        raise InputError(_TOO_DEEP, file, 1) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError("This is not text. Save the scenario as UTF-8.", file, line) from None
    except MarkedYAMLError as error:
        raise _explain(error, text, file) from None
    except (YAMLError, AssertionError, KeyError) as error:  # ruamel fails so on an unknown %YAML version.
        raise InputError(f"This is not valid YAML: {error}.", file, 1) from None


def write(value: Any) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda _: True
    yaml.default_flow_style = None
    yaml.width = 110
    stream = io.StringIO()
    yaml.dump(value, stream)
    return stream.getvalue()


def one_line(value: Any) -> str:
    """A value for people to read, in YAML's brackets but without quotes."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {one_line(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(one_line, value)) + "]"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _explain(error: MarkedYAMLError, text: str, file: Path | str | None) -> InputError:
    problem, context = error.problem or "", error.context or ""
    # A bracket, quote or colon left out is noticed later than where it belongs.
    unclosed = any(word in context for word in ("flow", "quoted", "simple key")) and "node" not in context
    mark = (error.context_mark if unclosed else None) or error.problem_mark or error.context_mark
    lines = text.split("\n")
    if "'\\t'" in problem or re.match(r" *\t", lines[min(mark.line, len(lines) - 1)]):
        advice = "YAML does not allow a tab here. Write spaces instead."
    elif "'`'" in problem:
        advice = "A backtick cannot start YAML. Remove it, and the ``` lines of a copied example."
    elif "escape" in problem:
        advice = "A backslash in double quotes starts an escape. Write the text in 'single quotes'."
    elif "another document" in problem:
        advice = "A scenario is one document. Remove this `---` and what follows it."
    elif "alias" in problem or "alias" in context:
        advice = f"This is not valid YAML: {problem}. Put text that starts with * in quotes."
    elif "simple key" in context:
        advice = "This line has no colon. Write `key: value`, with a space after the colon."
    elif unclosed:
        advice = f"This is not valid YAML: {problem}. Check the brackets, commas and quotes from here on."
    else:
        advice = f"This is not valid YAML: {problem}. Write `key: value`, and indent a block's keys alike."
    return InputError(advice, file, mark.line + 1)


class _Builder:
    """Builds values from nodes. Keys stay text as written, so that the node `007` is not the number 7."""

    def __init__(self, file: Path | str | None, repeats: list[InputError] | None) -> None:
        self.file = file
        self.repeats = repeats
        self.lines: dict[Key, int] = {}
        self.seen: set[int] = set()
        self.aliased = 0
        self.constructor = YAML(typ="safe", pure=True).constructor

    def value(self, node: Node, key: Key) -> Any:
        self.visit(node, len(key))
        if isinstance(node, MappingNode):
            built = {}
            for name, (line, child) in self.entries(node, key, len(key)).items():
                self.lines[*key, name] = line
                built[name] = self.value(child, (*key, name))
            return built
        if isinstance(node, SequenceNode):
            self.lines.update({(*key, str(i)): item.start_mark.line + 1 for i, item in enumerate(node.value)})
            return [self.value(item, (*key, str(i))) for i, item in enumerate(node.value)]
        try:
            return self.constructor.construct_object(node) if node.tag in _CONSTRUCTED else node.value
        except (ValueError, KeyError, IndexError):
            raise self.error(f"{node.value[:40]!r} cannot be read. Put text in quotes.", node, key) from None

    def entries(self, node: MappingNode, key: Key, depth: int) -> dict[str, tuple[int, Node]]:
        """A mapping's own entries, over those that `<<` merges in."""
        merged: dict[str, tuple[int, Node]] = {}
        own: dict[str, tuple[int, Node]] = {}
        for name, child in node.value:
            if not isinstance(name, ScalarNode):
                raise self.error("A key is a plain word. Remove the extra brackets.", name, key)
            if name.tag == _TAG + "merge":
                for source in child.value if isinstance(child, SequenceNode) else [child]:
                    if not isinstance(source, MappingNode):
                        raise self.error("`<<` takes the alias of a block, as in `<<: *base`.", name, key)
                    self.visit(source, depth + 1)
                    merged = self.entries(source, key, depth + 1) | merged
            elif name.value in own:
                advice = f"This key is already set on line {own[name.value][0]}. Keep one of the two."
                error = self.error(advice, name, (*key, name.value))
                if self.repeats is None:
                    raise error
                self.repeats.append(error)
            else:
                self.visit(name, depth)
                own[name.value] = (name.start_mark.line + 1, child)
        return merged | own

    def visit(self, node: Node, depth: int) -> None:
        self.aliased += id(node) in self.seen
        self.seen.add(id(node))
        if depth > MAX_NESTING:
            raise self.error(_TOO_DEEP, node)
        if node.tag not in _PLAIN:
            tag = str(node.tag).replace(_TAG, "!!")
            raise self.error(f"A scenario holds only plain values. Remove the tag {tag}.", node)
        if self.aliased > MAX_ALIASED_VALUES:
            raise self.error(f"Aliases may expand to at most {MAX_ALIASED_VALUES:,} values.", node)

    def error(self, message: str, node: Node, key: Key = ()) -> InputError:
        return InputError(message, self.file, node.start_mark.line + 1, ".".join(key) or None)
