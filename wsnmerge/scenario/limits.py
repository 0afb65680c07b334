"""What a scenario may ask for: well above real use, and low enough to refuse a slip of the finger at once."""

MAX_ROUNDS = 1_000_000
MAX_STRATEGIES = 100
MAX_CANDIDATES = 2_500
MAX_PLANNED_LINKS = 4_000_000
"""Nodes times candidates."""

MAX_SCENARIO_BYTES = 1_000_000
MAX_NESTING = 30
MAX_ALIASED_VALUES = 100_000
"""The values that a scenario's aliases may expand to."""
