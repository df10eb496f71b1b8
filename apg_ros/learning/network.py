"""A small smooth network and its optimiser.

The networks here have a few thousand weights, and run a few rows at a time inside a control tick. At that size a
tensor library's cost per call is most of the work, so they are plain NumPy; the tests check them against torch.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np


@dataclass(eq=False)
class Network:
    """Two tanh layers beside a linear one, on inputs ``(x - centre) / scale``. Rows are samples."""

    centre: np.ndarray
    scale: np.ndarray
    weights: list[np.ndarray]  # first, its bias, second, its bias, last, its bias, linear

    @classmethod
    def zero(
        cls, centre: np.ndarray, scale: np.ndarray, outputs: int, random: np.random.Generator, width: int = 64
    ) -> "Network":
        """A network whose output is zero everywhere, until it learns. With no ``width`` it is a gain matrix."""
        weights = []
        for rows, columns in pairwise([len(centre), width, width]):
            weights += [random.normal(0, max(rows, 1) ** -0.5, (rows, columns)), random.normal(0, 0.3, columns)]
        weights += [np.zeros((width, outputs)), np.zeros(outputs), np.zeros((len(centre), outputs))]
        return cls(centre, scale, [weight.astype(np.float32) for weight in weights])

    def copy(self) -> "Network":
        return Network(self.centre, self.scale, [weight.copy() for weight in self.weights])

    def layers(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The scaled inputs, both hidden layers, and the outputs."""
        first, first_bias, second, second_bias, last, last_bias, linear = self.weights
        inputs = ((x - self.centre) / self.scale).astype(first.dtype)
        early = np.tanh(inputs @ first + first_bias)
        late = np.tanh(early @ second + second_bias)
        return inputs, early, late, late @ last + inputs @ linear + last_bias

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.layers(x)[-1]

    def slope(self, layers: tuple[np.ndarray, ...]) -> np.ndarray:
        """∂output/∂x at each row, (rows, outputs, inputs)."""
        first, _, second, _, last, _, linear = self.weights
        _, early, late, outputs = layers
        at_late = (1 - late * late)[:, None] * last.T
        flat = outputs.size, len(last)
        at_early = (at_late.reshape(flat) @ second.T).reshape(at_late.shape) * (1 - early * early)[:, None]
        return ((at_early.reshape(flat) @ first.T).reshape(*outputs.shape, -1) + linear.T) / self.scale

    def gradient(self, layers: tuple[np.ndarray, ...], pull: np.ndarray) -> list[np.ndarray]:
        """The gradient of Σ ``pull`` · output along each of ``weights``."""
        _, _, second, _, last, _, _ = self.weights
        inputs, early, late, _ = layers
        pull = pull.astype(last.dtype)
        at_late = pull @ last.T * (1 - late * late)
        at_early = at_late @ second.T * (1 - early * early)
        return [
            *(inputs.T @ at_early, at_early.sum(axis=0)),
            *(early.T @ at_late, at_late.sum(axis=0)),
            *(late.T @ pull, pull.sum(axis=0)),
            inputs.T @ pull,
        ]


@dataclass
class Descent:
    """Plain gradient descent, as the paper prints it."""

    weights: list[np.ndarray]

    def descend(self, gradients: list[np.ndarray], rate: float) -> None:
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight -= rate * gradient


@dataclass
class Adam:
    """Adam (Kingma and Ba), with a short memory: a whole run here is some tens of steps."""

    weights: list[np.ndarray]
    steps: int = 0
    _moments: list[np.ndarray] = field(init=False)

    def __post_init__(self) -> None:
        self._moments = [np.zeros((2, *weight.shape), weight.dtype) for weight in self.weights]

    def descend(self, gradients: list[np.ndarray], rate: float) -> None:
        self.steps += 1
        rate *= (1 - 0.95**self.steps) ** 0.5 / (1 - 0.8**self.steps)
        for weight, (mean, square), gradient in zip(self.weights, self._moments, gradients, strict=True):
            mean += 0.2 * (gradient - mean)
            square += 0.05 * (gradient * gradient - square)
            weight -= rate * mean / (np.sqrt(square) + 1e-8)


class ClippedAdam(Adam):
    """For rehearsals of an unstable system, where one exploding gradient would stall Adam for hundreds of steps."""

    def descend(self, gradients: list[np.ndarray], rate: float) -> None:
        norm = float(sum(np.square(gradient, dtype=float).sum() for gradient in gradients)) ** 0.5
        if np.isfinite(norm):
            super().descend([gradient / max(norm, 1.0) for gradient in gradients], rate)


def fit(network: Network, x: np.ndarray, y: np.ndarray, steps: int, random: np.random.Generator) -> None:
    """Regress ``y`` on ``x``: minibatch descent on all the weights, between two exact fits of the output layer."""
    _fit_outputs(network, x, y)
    adam = Adam(network.weights)
    for step, rows in enumerate(random.integers(len(x), size=(steps, 128))):
        layers = network.layers(x[rows])
        adam.descend(network.gradient(layers, layers[-1] - y[rows]), 0.006 * (1 - step / steps))
    _fit_outputs(network, x, y)


def _fit_outputs(network: Network, x: np.ndarray, y: np.ndarray) -> None:
    inputs, _, late, _ = network.layers(x)
    features = np.column_stack([late, np.ones(len(x)), inputs]).astype(float)
    solution = np.linalg.solve(
        features.T @ features / len(x) + 1e-3 * np.eye(features.shape[1]), features.T @ y / len(x)
    )
    width = late.shape[1]
    for weight, part in zip(
        network.weights[-3:], (solution[:width], solution[width], solution[width + 1 :]), strict=True
    ):
        weight[:] = part
