"""A fitted Koopman model, as it is used, sent and stored."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Fit:
    """z⁺ = A z + B₀ u + B₁ u', where z = [x, 1, g(x)]. See ``koopman`` for the terms."""

    delay: int  # ticks
    transition: np.ndarray  # A, (blocks, z, z)
    inputs: np.ndarray  # B₀ and B₁, (blocks, 2, z, m)
    lifting_weights: np.ndarray  # (blocks, features, n)
    lifting_offsets: np.ndarray  # (blocks, features)
    samples: int = 0  # how many it has learned from

    def lift(self, states: np.ndarray) -> np.ndarray:
        """z, for states (..., blocks, n). Each feature is zero at x = 0, so a system at rest can stay there."""
        inner = (self.lifting_weights @ states[..., None])[..., 0] + self.lifting_offsets
        features = np.tanh(inner) - np.tanh(self.lifting_offsets)
        return np.concatenate([states, np.ones_like(states[..., :1]), features], axis=-1)

    def to_json(self) -> str:
        return json.dumps({name: np.asarray(value).tolist() for name, value in vars(self).items()})

    def like(self, text: str) -> "Fit":
        """The model in ``to_json``'s text. Raises ``ValueError`` unless it is finite and has this one's shapes."""
        written = json.loads(text)
        values: dict[str, Any] = {}
        for name, own in vars(self).items():
            value = np.array(written.get(name) if isinstance(written, dict) else None, float)
            if name == "inputs" and value.shape == (*own.shape[:-1], 1):  # in adapter format 1, no command is lifted
                value = value * np.eye(own.shape[-1])[0]
            if value.shape != np.shape(own) or not np.isfinite(value).all():
                raise ValueError(f"'{name}' must be finite numbers of the shape {np.shape(own)}")
            values[name] = int(value) if isinstance(own, int) else value
        return replace(self, **values)

    def input_slope(self) -> np.ndarray:
        """∂x⁺/∂u over the tick in which a command first acts, (blocks, n, m): both taps, if that falls between two."""
        state_size = self.lifting_weights.shape[-1]
        return self.inputs.sum(axis=1)[:, :state_size]
