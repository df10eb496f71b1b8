# A classical controller, written in Python.
format: python  # loading it runs its code
model: resolved_rate:act  # module:function, beside this file or on Python's path
observation: [joint_position, goal_position]
action: joint_velocity
