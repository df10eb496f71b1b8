"""The one control loop, which the nodes, the commands, the benchmarks and ``Adapter`` all step."""
