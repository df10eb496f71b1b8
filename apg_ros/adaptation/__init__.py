"""The network around the policy: its warm start, its training, its tests in the model, and its storage."""
