"""The paper's experiments, on the product's own learner and Koopman model."""
