"""What the nodes and launch files are made of. The nodes themselves are in ``apg_ros.nodes``."""
