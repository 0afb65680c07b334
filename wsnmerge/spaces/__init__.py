"""Decision spaces and their algebra. Importing this registers the schemes and the weights."""

from wsnmerge.spaces.algebra import schemes
from wsnmerge.spaces.weights import competence

__all__ = ["competence", "schemes"]
