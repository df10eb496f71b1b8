"""The guard, the arms that it holds for, and the checks on joint states."""
