"""What every integer operator has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ballpass.codegen.errors import InputError

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1
_STORAGE = tuple(np.iinfo(name) for name in ("uint8", "int8", "int16", "int32", "uint32"))


class GraphError(InputError):
    """Operators do not fit together, or one could overflow."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise GraphError(problem)


@dataclass(frozen=True)
class Tensor:
    """A row-major shape, and the range that its values keep to for every possible input."""

    shape: tuple[int, ...]
    low: int
    high: int

    def __post_init__(self) -> None:
        require(min(self.shape) > 0, f"the shape {self.shape} is empty")
        require(
            self.low <= self.high and self._storage(), f"the range {self.low} to {self.high} exceeds 32 bits"
        )

    def _storage(self) -> list[np.dtype[Any]]:
        return [kind.dtype for kind in _STORAGE if kind.min <= self.low and self.high <= kind.max]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest type that holds the range; C stores the tensor in it."""
        return self._storage()[0]

    @property
    def c_type(self) -> str:
        return f"{self.dtype.name}_t"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.size * self.dtype.itemsize

    @property
    def peak(self) -> int:
        return max(-self.low, self.high)


FLAG = Tensor((1,), 0, 1)


class Operator(ABC):
    """Subclasses are frozen dataclasses, and the model file stores their names and fields.

    A field is an integer, a string, None, a tuple of those, or an integer array. Renaming a class or a
    field, or changing what `evaluate` returns, breaks stored models.
    """

    is_view: ClassVar[bool] = False  # the output is the input's own bytes

    @property
    @abstractmethod
    def output(self) -> Callable[..., Tensor]:
        """A method from the input tensors to the output's. It raises GraphError on any possible overflow."""

    @property
    @abstractmethod
    def evaluate(self) -> Callable[..., Integers]:
        """A method from input arrays to the output array, each with a leading axis of windows.

        Inputs arrive in their tensor's narrow type, so widen them before any arithmetic.
        """


def round_shift(values: Integers, bits: int) -> Integers:
    """Divides by a power of two, with halves rounded up."""
    return (values + ((1 << bits) >> 1)) >> bits


@dataclass(frozen=True, eq=False)
class Reshape(Operator):
    is_view: ClassVar[bool] = True
    shape: tuple[int, ...]

    def output(self, source: Tensor) -> Tensor:
        require(math.prod(self.shape) == source.size, f"{source.shape} cannot become {self.shape}")
        return Tensor(self.shape, source.low, source.high)

    def evaluate(self, values: Integers) -> Integers:
        return values.reshape(len(values), *self.shape)
