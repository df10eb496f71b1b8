"""The benchmark: fresh scenes, rival methods, and their comparison. Nothing else in the package imports it."""
