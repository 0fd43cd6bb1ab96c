"""The few settings that were chosen on real rigs. tests/benchmarks/new_machine.py chooses them again."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    loading_bits: int = 5  # more whitens more fully
    blemish_db: float = -25  # a race's lines that modulate the envelope less than this are healthy
    doubt: float = 2  # the log odds by which a fault must beat `normal`
    weight_decay: float = 2  # strong, so that the network does not learn the simulator's habits
    machines: int = 10_000  # that are simulated
