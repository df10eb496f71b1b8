"""Reaching a goal among obstacles: the adapter, its rehearsal and tests, and the control loop."""
