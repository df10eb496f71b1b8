# For your own controller_manager on Jazzy, beside ros2_control.launch.py.
controller_manager:
  ros__parameters:
    update_rate: 100  # Hz; the adapter needs joint states at 40 Hz or more
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    joint_velocity_controller:
      # Unlike a plain ForwardCommandController, this one sends zeros when it is deactivated.
      type: velocity_controllers/JointGroupVelocityController

joint_velocity_controller:
  ros__parameters:
    # Commands carry no names, so keep this order.
    joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6]
