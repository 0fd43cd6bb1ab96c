"""Adam in the eigenbasis of each matrix's gradients (the SOAP method).

Vibration is far from white, so neighbouring taps get nearly the same gradient and plain Adam crawls
along the differences between them. These matrices are so small that the rotation costs almost nothing.
"""

import math

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.9, 0.99
_STEPS_BETWEEN_BASES = 20


class Soap:
    def __init__(self, matrix: Tensor, weight_decay: float) -> None:
        self.matrix = matrix
        self.weight_decay = weight_decay
        self.steps = 0
        self.momentum = torch.zeros_like(matrix)
        self.power = torch.zeros_like(matrix)  # of the rotated gradient
        self.row_covariance, self.column_covariance = (torch.zeros(size, size) for size in matrix.shape)
        self.row_basis, self.column_basis = (torch.eye(size) for size in matrix.shape)

    def step(self, learning_rate: float) -> None:
        gradient = self.matrix.grad
        assert gradient is not None
        self.steps += 1
        self.row_covariance.addmm_(gradient, gradient.T, beta=_MEMORY)
        self.column_covariance.addmm_(gradient.T, gradient, beta=_MEMORY)
        # Large bases take long to find, so they are renewed less often.
        if self.steps < 10 or self.steps % max(_STEPS_BETWEEN_BASES, self.matrix.shape[1] // 8) == 1:
            self._renew_bases()
        self.momentum.lerp_(gradient, 1 - _MOMENTUM)
        self.power.lerp_(self._rotate(gradient).square(), 1 - _MEMORY)
        self.matrix.detach().addmm_(
            self.row_basis @ (self._rotate(self.momentum) / (self.power.sqrt() + 1e-8)),
            self.column_basis.T,
            beta=1 - learning_rate * self.weight_decay,
            alpha=-learning_rate * math.sqrt(1 - _MEMORY**self.steps) / (1 - _MOMENTUM**self.steps),
        )

    def _rotate(self, values: Tensor) -> Tensor:
        return self.row_basis.T @ values @ self.column_basis

    def _renew_bases(self) -> None:
        rows, columns = _eigenvectors(self.row_covariance), _eigenvectors(self.column_covariance)
        self.power = (
            (rows.T @ self.row_basis).square() @ self.power @ (self.column_basis.T @ columns).square()
        )
        self.row_basis, self.column_basis = rows, columns


def _eigenvectors(covariance: Tensor) -> Tensor:
    # In single precision the solver can fail to converge on the repeated zeros that a dead channel leaves.
    return torch.linalg.eigh(covariance.double()).eigenvectors.float()
