"""The blocks of a scenario."""

from wsnmerge.scenario.settings import weather

__all__ = ["weather"]
