# A classical controller, written in Python.
format: python  # loading it runs its code
model: resolved_rate.py:act  # a file beside this one, or an import path; then the function
observation: [joint_position, goal_position]
action: joint_velocity
