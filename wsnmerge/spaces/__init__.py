"""Decision spaces and their algebra. Importing this registers the schemes and the weights."""

from wsnmerge.spaces.algebra import schemes
from wsnmerge.spaces.io.from_json import from_dict
from wsnmerge.spaces.space import Space
from wsnmerge.spaces.weights import competence

Space.from_dict = staticmethod(from_dict)

__all__ = ["competence", "schemes"]
