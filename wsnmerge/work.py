"""What a step asks of a node's processor and memory."""

from dataclasses import dataclass

BYTES_A_READING = 2
"""What a mote stores for one attribute of one reading."""
BYTES_A_REAL = 4


@dataclass
class Work:
    """What one step asks of a node's processor, counted and never timed."""

    operations: float = 0
    """Arithmetic operations and comparisons on whole numbers."""
    peak_bytes: int = 0
    """The most memory that readings, models and working space took at once."""
    fused_bits: int = 0
    """Bits of meaningless packets fused, which the first-order radio prices."""
    real_operations: float = 0
    """Operations on real numbers, which a processor without floating point does in software."""
    model_bytes: int = 0
    """The most memory that models alone took."""

    def hold(self, size: int) -> None:
        self.peak_bytes = max(self.peak_bytes, size)

    def hold_models(self, size: int) -> None:
        self.model_bytes = max(self.model_bytes, size)
        self.hold(size)

    def add(self, part: "Work", beside: int = 0) -> None:
        """Count a part of this step, during which `beside` further bytes stay in memory."""
        self.operations += part.operations
        self.real_operations += part.real_operations
        self.fused_bits += part.fused_bits
        self.hold_models(part.model_bytes)
        self.hold(beside + part.peak_bytes)
