"""The arm's learned model, its rollout, and the monitor that says how far to trust it."""
