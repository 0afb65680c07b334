"""A decision space as the bytes that nodes send, and back."""

from wsnmerge.errors import DecodeError
from wsnmerge.rows import Schema
from wsnmerge.spaces.mixture.mixture import Mixture, flat_spaces_in
from wsnmerge.spaces.sketch import fitting
from wsnmerge.spaces.sketch.sketch import Sketch
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.weights.base import Extent, Weights
from wsnmerge.spaces.wire import cut_code, exact_code, sketch_code


def from_message(payload: bytes, schema: Schema, weights: Weights | None = None) -> Space:
    """The space in a message of `spaces`, `merge`, `footprints` or `forward`. Others raise DecodeError.

    `weights` are those of the strategy, which only an exact merge needs; by default, `extent`.
    """
    domain, form = schema.domain, _form(payload)
    if form == "footprints":
        sketch = sketch_code.decode(bytes(payload), len(domain), len(schema.classes))
        return sketch.space(domain, schema.classes).operands[0]
    if form == "cuts":
        return cut_code.decode(payload, domain, schema.classes)
    return exact_code.decode(payload, domain, schema.classes, weights or Extent())


def to_message(space: Space, like: bytes | None = None) -> bytes:
    """A message in the form of the message `like`; by default, footprints if it has them, else rounded cuts.

    The space must have the ranges and classes of the schema with which it will be read.
    """
    parts = flat_spaces_in(space)
    form = _form(like) if like else "footprints" if all(part.footprints for part in parts) else "cuts"
    if form == "exact":
        return exact_code.encode(space)
    if form == "cuts":
        whole = space.expand() if isinstance(space, Mixture) and space.operator != "merge_all" else space
        return cut_code.encode(whole, support=True)
    sketches = []
    for part, factor in space.parts(lambda each: each.total_support):
        if part.footprints is None:
            raise ValueError("This message needs footprints. Convert the model with `readings=`.")
        counts = factor * part.footprints.count[:, None] * part.values
        sketches.append(Sketch(counts, *part.footprints.tamed(part.domain)).take(counts.sum(axis=1) > 0))
    return fitting.encode(Sketch.join(sketches)).payload


def _form(payload: bytes) -> str:
    forms = {sketch_code.TAG: "footprints", cut_code.TAG: "cuts", exact_code.TAG >> 4: "exact"}
    if not payload or payload[0] >> 4 not in forms:
        raise DecodeError("The message holds no decision space of wire version 1.")
    return forms[payload[0] >> 4]
