# For the moveit_py inside moveit_scene. It only plans: the adapter makes the motion, under its guard.
/**:
  ros__parameters:
    planning_pipelines:
      pipeline_names: [ompl]

    plan_request_params:
      planning_pipeline: ompl
      planner_id: ""  # the default, RRT-Connect
      planning_time: 2.0  # s, for each of up to three clearances; the adapter waits 10 s in all
      planning_attempts: 1
      max_velocity_scaling_factor: 1.0  # unused: the adapter takes only the waypoints
      max_acceleration_scaling_factor: 1.0

    ompl:
      planning_plugins: [ompl_interface/OMPLPlanner]
      request_adapters:
        - default_planning_request_adapters/ValidateWorkspaceBounds
        - default_planning_request_adapters/CheckStartStateBounds
        - default_planning_request_adapters/CheckStartStateCollision
      response_adapters:
        - default_planning_response_adapters/ValidateSolution
      arm:
        longest_valid_segment_fraction: 0.001  # about 0.03 rad between two checks, so that thin boards are seen
