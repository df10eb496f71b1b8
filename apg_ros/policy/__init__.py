"""The black box: one interface, and a loader for each format."""
