"""Joining files, sheets and blocks by the names of their columns."""

import re

from wsnmerge.notes import Note
from wsnmerge.tables.layout.grid import Sheet, Texts, stack
from wsnmerge.tables.names import key, some
from wsnmerge.tables.times import zone_in


def join(sheets: list[Sheet], labels: list[str]) -> tuple[dict[str, Texts], list[str]]:
    """The cells, and the sheets' notes under their `labels`. What holds for several is said once."""
    said: dict[Note, list[str]] = {}
    for sheet, label in zip(sheets, labels, strict=True):
        for note in sheet.notes:
            said.setdefault(Note.of(note), []).append(label)
    notes: list[str] = [note.about(some(names, 3)) for note, names in said.items()]
    if len(sheets) == 1:
        return dict(sheets[0].cells), notes
    spelt: dict[str, str] = {}
    parts = []
    for sheet in sheets:
        # A serial number, a zone or a final dot in a name makes no other column.
        plain = [re.sub(r"\s*\([^()]*S/N[^()]*\)", "", name) for name in sheet.cells]
        keys = [key(zone_in(name)[0]).rstrip(".") for name in plain]
        if len(set(keys)) < len(keys):
            plain = keys = list(sheet.cells)
        parts.append(dict(zip(map(spelt.setdefault, keys, plain), sheet.cells.values(), strict=True)))
    for name in spelt.values():
        if lacking := [label for label, part in zip(labels, parts, strict=True) if part and name not in part]:
            notes.append(f"The column '{name}' is missing in {some(list(dict.fromkeys(lacking)))}.")
    return stack(parts, [len(sheet.lines) for sheet in sheets]), notes
