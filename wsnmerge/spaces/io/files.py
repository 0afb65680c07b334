"""Spaces from files: saved JSON, GeoJSON, rule text and PMML."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from wsnmerge.domain import Domain, Ranges
from wsnmerge.errors import InputError
from wsnmerge.files import decode
from wsnmerge.notes import no_effect
from wsnmerge.spaces.convert.dialects import Listing, placed
from wsnmerge.spaces.convert.geojson import from_geojson
from wsnmerge.spaces.convert.listings import read_model, shared_domain, space_of
from wsnmerge.spaces.io.from_json import from_dict
from wsnmerge.spaces.space import Space

MAX_FILE_BYTES = 500_000_000


def load_space(
    path: Path | str, ranges: Ranges | None = None, class_property: str | Sequence[str] | None = None
) -> Space:
    """The space in a file: saved JSON, rules or PMML (over `ranges`), or GeoJSON (by `class_property`)."""
    return load_spaces([Path(path)], ranges or {}, class_property)[0]


def load_spaces(
    paths: Sequence[Path], ranges: Ranges, class_property: str | Sequence[str] | None
) -> list[Space]:
    """Files to be merged. Rule texts share their ranges: those given, else those of the other files."""
    models = []
    for path in paths:
        with placed(file=path):
            models.append(_read(path, class_property))
    listings = [model for model in models if isinstance(model, Listing)]
    if not listings:
        if ranges:
            logging.getLogger("wsnmerge").warning(no_effect("ranges", "only rules and PMML take them"))
        return [model for model in models if isinstance(model, Space)]
    known = Domain.checked(ranges).ranges if ranges else {}
    if others := [model.domain for model in models if isinstance(model, Space)]:
        known |= {name: ends for name, ends in Domain.union(others).ranges.items() if name not in known}
    with placed(file=paths[models.index(listings[0])] if len(listings) == 1 else None):
        domain = shared_domain(listings, known)
    spaces = []
    for path, model in zip(paths, models, strict=True):
        with placed(file=path):
            spaces.append(space_of(model, domain) if isinstance(model, Listing) else model)
    return spaces


def _read(path: Path, class_property: str | Sequence[str] | None) -> Space | Listing:
    text = _text(path)
    if not re.match(r"\s*[{\[]", text) and path.suffix.lower() not in (".json", ".geojson"):
        return read_model(text)
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"This is not valid JSON: {error.msg}.", line=error.lineno) from None
    except RecursionError:
        raise InputError("The JSON is nested too deeply.") from None
    except ValueError as error:
        raise InputError(str(error)) from None
    if isinstance(data, Mapping) and "type" in data:
        return from_geojson(data, class_property)
    return from_dict(data)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise InputError(f"The key '{key}' appears twice in one object. Remove one.")
        found[key] = value
    return found


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = b"" if path.stat().st_size > MAX_FILE_BYTES else file.read(MAX_FILE_BYTES)
            if file.read(1):
                raise InputError(f"The file is larger than {MAX_FILE_BYTES // 10**6} MB.")
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from None
    if "\0" not in (text := decode(content)):
        return text
    raise InputError(
        "This is not a text file. Give a saved space, GeoJSON, PMML or rules; convert a pickled model in "
        "Python, by `from_sklearn(model, ranges).save(path)`."
    )
