"""The few settings that were chosen on real rigs. tests/benchmarks/new_machine.py chooses them again."""

from dataclasses import dataclass

# Healthy bearings show the inner race's lines most readily, and a ball's hardly at all.
_PART_OFFSETS_DB = {"outer": 0, "inner": 3, "ball": -3}


@dataclass(frozen=True)
class Hyperparameters:
    loading_bits: int = 4  # more whitens more fully
    healthy_depth_db: float = -26  # outer race lines that modulate the envelope less than this are healthy
    margin: float = 1  # the log odds by which a fault must beat `normal`
    weight_decay: float = 0.7  # strong, so that the network does not learn the simulator's habits
    machines: int = 12_000  # that are simulated

    @property
    def healthy_depths_db(self) -> dict[str, float]:
        return {part: self.healthy_depth_db + offset for part, offset in _PART_OFFSETS_DB.items()}
