# A skill that goes on until it is stopped.
format: python  # loading it runs its code
model: polish.py:act
observation: [joint_position, goal_position]
action: tool_twist
repeats: true
