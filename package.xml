<?xml version="1.0"?>
<package format="3">
  <name>apg_ros</name>
  <version>0.2.0</version>
  <description>Keep a black-box Kinova Gen3 Lite policy, and add a task to it with Adaptive Policy Gradient.</description>
  <maintainer email="maintainers@apg-ros.example">The apg_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- matplotlib, mujoco, numba, onnxruntime, safetensors, torch, trimesh and viser come from pip: see the README. -->
  <!-- Optional: rviz2, robot_state_publisher and gz_sim_vendor (docs/gazebo.md), and MoveIt (docs/real_arm.md). -->
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
