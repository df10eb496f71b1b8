# Every tuning value at its default, as printed by 'apg parameters'.
/**:
  ros__parameters:

    reach:
      # The tool has arrived once it stays this near the goal. From 0.005 to 0.1 m.
      tolerance: 0.018
      # The same, for a goal with an orientation. From 0.002 to 0.1 m.
      pose_tolerance: 0.01
      # How near the tool must come to a goal's orientation. From 0.01 to 1 rad.
      turn_tolerance: 0.05
      # How near each joint must come to a goal's angle. From 0.002 to 0.5 rad.
      joint_tolerance: 0.01
      # Whether the tool may end at any angle about its own z axis.
      free_spin: false
      # Length of the straight way into and out of a pose that is close to something. From 0 to 0.2 m.
      approach: 0.03
      # Speed of the tool there, and in lifting and setting down. From 0.02 to 0.1 m/s.
      approach_speed: 0.08
      # Share of the arm's joint speed limits that may be used. From 0.05 to 1.
      speed_scale: 1.0
      # The policy is left alone where its own predicted path keeps this clear. From 0 to 0.2 m.
      policy_clearance: 0.012
      # Share of the learned correction that is used. Below 1, nothing is learned. From 0 to 1.
      authority: 1.0
      # Whether an arm that waits on its way to a goal makes way for an oncoming obstacle.
      step_aside: false
      # Times that the arm goes back and reaches again, when asked to practise. From 1 to 100.
      practice_rounds: 2
      # Quaternion w, x, y, z for policies that take one, if the goal has none. From -1 to 1.
      goal_orientation: [0.0, 1.0, 0.0, 0.0]

    guard:
      # Least gap between the arm's collision shapes and anything else. From 0.002 to 0.2 m.
      margin: 0.005
      # Longest that a command can stay in force, if the next never comes. From 0.025 to 0.5 s.
      reaction: 0.125
      # Speed that the tool is held under. From 0.02 to 2 m/s.
      tool_speed: 2.0

    cell:
      # Height of the table in base_link. From -2 to 0.1 m.
      table_height: 0.0
      # Sides of a box around a tool or a held object; zeros for none. From 0 to 0.6 m.
      tool_size: [0.0, 0.0, 0.0]
      # Centre of that box in tool_frame. From -0.6 to 0.6 m.
      tool_offset: [0.0, 0.0, 0.0]

    camera:
      # The frame_id of a camera's clouds. The arm does not move without that camera.
      frame: ""
      # The link that carries it, such as base_link or tool_frame. With no link and no pose, tf places it.
      link: ""
      # x, y, z, roll, pitch and yaw of that frame in the link. From -7 to 7 m or rad.
      pose: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
      # Comma-separated frames of more cameras, placed by tf, that the arm needs to move.
      others: ""
      # How far a camera's points may lie from where things truly are. From 0 to 0.1 m.
      error: 0.02

    cost:
      # Gap that the learner tries to keep beyond the guard's margin. From 0.005 to 0.2 m.
      margin: 0.025
      # Weight of coming inside that gap: more is wider and slower. From 0 to 100.
      obstacle: 0.5
      # Weight of the tool's distance from the goal. From 0.01 to 100 1/m.
      goal: 1.0
      # Weight of departing from the policy's command. From 0 to 100 (s/rad)².
      deviation: 0.01
      # Weight of using up the acceleration limits: more is gentler. From 0 to 100.
      effort: 0.002

    task:
      # Weight of keeping the tool upright; 0 is off, and 1 is usual. From 0 to 100.
      upright: 0.0
      # Direction in tool_frame that should point up. From -1 to 1.
      upright_axis: [0.0, 0.0, -1.0]
      # Tilt that is allowed. From 0.01 to 1.5 rad.
      upright_tilt: 0.1
      # Weight of the tool's speed limit in the zone; 0 is off, and 1 is usual. From 0 to 100.
      slow_zone: 0.0
      # Centre of the zone in base_link. From -3 to 3 m.
      zone_position: [0.0, 0.0, 0.0]
      # Sides of the zone, a box along the base's axes. From 0 to 10 m.
      zone_size: [3.0, 3.0, 3.0]
      # Speed that the tool should keep under in the zone. From 0.02 to 2 m/s.
      zone_speed: 0.1
      # Weight of squared joint acceleration; 0 is off, and 1 is usual. From 0 to 100.
      smooth: 0.0
      # Your own cost, as module:function or file.py:function. Loading it runs that code.
      custom: ""
      # Weight of your own cost. From 0 to 100.
      custom_weight: 1.0

    learner:
      # Whether to learn. If not, only what is already learned is used.
      learn: true
      # Updates to spend on one goal before giving it up. From 1 to 100000.
      budget: 400
      # Updates between two tests in the model. From 1 to 10000.
      updates: 10
      # Routes tried in each search for a warm start; 0 starts from the policy. From 0 to 500.
      routes: 24
      # Imagined arms in each update. From 1 to 1024.
      batch: 12
      # Most steps of 0.15 s in a rollout before the critic takes over. From 1 to 100.
      horizon: 60
      # Discount of the cost, each step. From 0.5 to 1.
      discount: 0.99
      # Learning rate of the detour's network. From 0 to 1.
      actor_rate: 0.0008
      # Learning rate of the critic. From 0 to 1.
      critic_rate: 0.006
      # Exploration noise on imagined commands. From 0 to 1 rad/s.
      noise: 0.02

    koopman:
      # Whether the model learns from the arm's motion. If not, it stays as it is.
      learn: true
      # Weight that old data keeps, each tick of motion. From 0.9 to 1.
      forgetting: 0.999
      # Whether the lifting may be used. If not, the model is linear.
      lifted: true
      # Learning rate of the lifting. From 0 to 1.
      lifting_rate: 0.02

    sim:
      # Time before the simulated arm obeys a command. From 0 to 0.25 s.
      delay: 0.075
      # Speed of the simulated arm per unit of commanded speed. From 0.5 to 1.5.
      gain: 1.0
      # Time constant of the simulated arm's first-order response. From 0 to 0.2 s.
      lag: 0.0
      # Share of its acceleration limits that the arm has for slowing down. From 0.8 to 1.
      braking: 1.0
      # Speed that each of its joints loses, so that slower ones stand. From 0 to 0.03 rad/s.
      dead_band: 0.0
      # Share of its gain that a joint has lost at its speed limit. From 0 to 0.2.
      droop: 0.0
      # Share of its gain that a joint loses in holding the arm out level. From 0 to 0.1.
      sag: 0.0
