"""A small smooth network and its optimiser.

The networks here have a few thousand weights, and run a few rows at a time inside a control tick. At that size a
tensor library's cost per call is most of the work, so they are plain NumPy; the tests check them against torch.
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

# What files call a network's arrays, in the order of ``Network.tensors``.
TENSOR_NAMES = ("centre", "scale", "first", "first_bias", "second", "second_bias", "last", "last_bias", "linear")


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

    @property
    def tensors(self) -> list[np.ndarray]:
        return [self.centre, self.scale, *self.weights]

    def copy(self) -> "Network":
        return Network(self.centre, self.scale, [weight.copy() for weight in self.weights])

    def layers(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The scaled inputs, both hidden layers, and the outputs."""
        first, first_bias, second, second_bias, last, last_bias, linear = self.weights
        inputs = ((x - self.centre) / self.scale).astype(first.dtype)
        hidden_1 = np.tanh(inputs @ first + first_bias)
        hidden_2 = np.tanh(hidden_1 @ second + second_bias)
        return inputs, hidden_1, hidden_2, hidden_2 @ last + inputs @ linear + last_bias

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.layers(x)[-1]

    def slope(self, layers: tuple[np.ndarray, ...]) -> np.ndarray:
        """∂output/∂x at each row, (rows, outputs, inputs)."""
        first, _, second, _, last, _, linear = self.weights
        _, hidden_1, hidden_2, outputs = layers
        at_hidden_2 = (1 - hidden_2 * hidden_2)[:, None] * last.T
        flat = outputs.size, len(last)
        at_hidden_1 = (at_hidden_2.reshape(flat) @ second.T).reshape(at_hidden_2.shape) * (1 - hidden_1 * hidden_1)[
            :, None
        ]
        at_inputs = (at_hidden_1.reshape(flat) @ first.T).reshape(*outputs.shape, -1) + linear.T
        return at_inputs / self.scale

    def gradient(self, layers: tuple[np.ndarray, ...], along_output: np.ndarray) -> list[np.ndarray]:
        """Backpropagation: a loss's gradient along each of ``weights``, from its slope along each row's output."""
        _, _, second, _, last, _, _ = self.weights
        inputs, hidden_1, hidden_2, _ = layers
        along_output = along_output.astype(last.dtype)
        at_hidden_2 = along_output @ last.T * (1 - hidden_2 * hidden_2)
        at_hidden_1 = at_hidden_2 @ second.T * (1 - hidden_1 * hidden_1)
        return [
            *(inputs.T @ at_hidden_1, at_hidden_1.sum(axis=0)),
            *(hidden_1.T @ at_hidden_2, at_hidden_2.sum(axis=0)),
            *(hidden_2.T @ along_output, along_output.sum(axis=0)),
            inputs.T @ along_output,
        ]


def squared_norm(gradients: list[np.ndarray]) -> float:
    return float(sum(np.square(gradient, dtype=float).sum() for gradient in gradients))


@dataclass
class Descent:
    """Plain gradient descent, as in the paper's equations 10 and 13."""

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
        rate *= (1 - 0.95**self.steps) ** 0.5 / (1 - 0.8**self.steps)  # the bias correction, for β₁ 0.8 and β₂ 0.95
        for weight, (mean, square), gradient in zip(self.weights, self._moments, gradients, strict=True):
            mean += 0.2 * (gradient - mean)
            square += 0.05 * (gradient * gradient - square)
            weight -= rate * mean / (np.sqrt(square) + 1e-8)


class ClippedAdam(Adam):
    """For rollouts of an unstable system, where one exploding gradient would stall Adam for hundreds of steps."""

    def descend(self, gradients: list[np.ndarray], rate: float) -> None:
        norm = squared_norm(gradients) ** 0.5
        if np.isfinite(norm):
            super().descend([gradient / max(norm, 1.0) for gradient in gradients], rate)


def fit(
    network: Network, x: np.ndarray, y: np.ndarray, steps: int, random: np.random.Generator, ridge: float = 1e-3
) -> None:
    """Regress ``y`` on ``x``: minibatch descent on all the weights, between two exact fits of the output layer."""
    _fit_outputs(network, x, y, 1e-3)
    adam = Adam(network.weights)
    for step, rows in enumerate(random.integers(len(x), size=(steps, 128))):
        layers = network.layers(x[rows])
        adam.descend(network.gradient(layers, layers[-1] - y[rows]), 0.006 * (1 - step / steps))
    _fit_outputs(network, x, y, ridge)


def _fit_outputs(network: Network, x: np.ndarray, y: np.ndarray, ridge: float) -> None:
    """Ridge regression of the weights in which the output is linear."""
    inputs, _, hidden_2, _ = network.layers(x)
    features = np.column_stack([hidden_2, np.ones(len(x)), inputs]).astype(float)
    gram = features.T @ features / len(x) + ridge * np.eye(features.shape[1])
    solution = np.linalg.solve(gram, features.T @ y / len(x))
    width = hidden_2.shape[1]
    last, last_bias, linear = network.weights[-3:]
    last[:] = solution[:width]
    last_bias[:] = solution[width]
    linear[:] = solution[width + 1 :]
