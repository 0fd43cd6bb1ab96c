"""The few settings that were chosen on real rigs. tests/benchmarks/new_machine.py chooses them again."""

from dataclasses import dataclass

# Sound bearings show the inner race's lines most readily, and a ball's hardly at all.
_PART_OFFSETS_DB = {"outer": 0, "inner": 3, "ball": -3}


@dataclass(frozen=True)
class Tuning:
    loading_bits: int = 4  # more whitens more fully
    blemish_db: float = -26  # outer race lines that modulate the envelope less than this are healthy
    doubt: float = 1  # the log odds by which a fault must beat `normal`
    weight_decay: float = 0.7  # strong, so that the network does not learn the simulator's habits
    machines: int = 12_000  # that are simulated

    @property
    def blemishes_db(self) -> dict[str, float]:
        return {part: self.blemish_db + offset for part, offset in _PART_OFFSETS_DB.items()}
