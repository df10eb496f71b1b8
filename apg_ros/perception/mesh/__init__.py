"""Covers a triangle mesh with boxes. It rests on SciPy, so import it only once a mesh is met."""
