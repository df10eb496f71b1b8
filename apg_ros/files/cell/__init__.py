"""Obstacles from the user's own description of the cell: meshes, URDFs and MoveIt's scenes."""
