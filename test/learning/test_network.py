"""Regression with the small network. test_apg.py checks its gradients."""

import numpy as np

from apg_ros.learning.network import Network, fit


def test_a_network_can_be_fitted_to_a_curve():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (600, 2))
    y = np.sin(3 * x[:, :1]) * x[:, 1:]
    network = Network.zero(np.zeros(2), np.full(2, 0.5), 1, random)
    fit(network, x[:500], y[:500], 600, random)
    assert np.abs(network(x[500:]) - y[500:]).mean() < 0.1 * np.abs(y).mean()
