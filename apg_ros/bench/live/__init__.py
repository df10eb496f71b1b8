"""``apg bench live``: the real nodes, in real time, in a world that changes."""
