# For a policy that is a node, and publishes its next second or two.
format: trajectory
topic: policy/trajectory
