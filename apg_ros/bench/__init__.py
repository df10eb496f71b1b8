"""The benchmark: fresh scenes, rival methods, and their comparison. The product itself never imports it."""
