"""Keep a black-box Gen3 Lite policy, and add a task to it with Adaptive Policy Gradient."""
