# For your own controller_manager on Lyrical, beside ros2_control.launch.py. Lyrical has no JointGroupVelocityController.
controller_manager:
  ros__parameters:
    update_rate: 100  # Hz; the adapter needs joint states at 40 Hz or more
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    joint_velocity_controller:
      # It writes no zeros when it is deactivated, so your hardware interface must stop a joint that is released.
      type: forward_command_controller/ForwardCommandController

joint_velocity_controller:
  ros__parameters:
    interface_name: velocity
    # Commands carry no names, so keep this order.
    joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6]
