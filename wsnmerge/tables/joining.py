"""Joining files, sheets and blocks by the names of their columns."""

import re
from collections import Counter

from wsnmerge.notes import Note
from wsnmerge.tables.layout.grid import Sheet, Texts, stack
from wsnmerge.tables.names import key, some
from wsnmerge.tables.times import zone_in


def join(sheets: list[Sheet], labels: list[str], notes: list[str]) -> dict[str, Texts]:
    """`labels` name the sheets in notes. A serial number or a zone in a name makes no other column."""
    if len(sheets) == 1:
        return dict(zip(sheets[0].names, sheets[0].columns, strict=True))
    spelt: dict[str, str] = {}
    parts = []
    for sheet in sheets:
        plain = [re.sub(r"\s*\([^()]*S/N[^()]*\)", "", name) for name in sheet.names]
        keys = [key(zone_in(name)[0]) for name in plain]
        if max(Counter(keys).values(), default=0) > 1:
            plain, keys = sheet.names, sheet.names
        names = [spelt.setdefault(own, name) for own, name in zip(keys, plain, strict=True)]
        parts.append(dict(zip(names, sheet.columns, strict=True)))
    for name in spelt.values():
        if lacking := [label for label, part in zip(labels, parts, strict=True) if part and name not in part]:
            notes.append(f"The column '{name}' is missing in {some(list(dict.fromkeys(lacking)))}.")
    return stack(parts, [len(sheet.lines) for sheet in sheets])


def said_once(notes: list[list[str]], labels: list[str]) -> list[str]:
    """The notes of each sheet, with its label. What holds for several is said once."""
    files: dict[Note, list[str]] = {}
    for own, label in zip(notes, labels, strict=True):
        for note in own:
            files.setdefault(Note.of(note), []).append(label)
    return [note.about(some(names, 3)) for note, names in files.items()]
