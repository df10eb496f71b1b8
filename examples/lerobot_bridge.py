"""Runs a LeRobot policy as a node, and publishes each chunk of its actions for ``policy/trajectory.yaml``.

    python lerobot_bridge.py CHECKPOINT --fps 30 --ros-args -r __ns:=/sim -r image:=/camera/color/image_raw

The policy must have been trained on one camera, with the six joint angles as its state and as its action, and must
take one observation at a time, as ACT and SmolVLA do. Numbers after those six, such as a gripper's, are not passed on.
"""

import argparse

import numpy as np
import rclpy
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

JOINTS = [f"joint_{number}" for number in range(1, 7)]
PERIOD = 0.5  # s between two chunks
HORIZON = 2.0  # s of each that are published
STALE = 0.3  # s: with an older image or joint state nothing is published, and the arm then stops


def load(checkpoint, task):
    """A function from a state and an RGB image to a chunk of actions, (steps, numbers)."""
    import torch
    from lerobot.configs.policies import PreTrainedConfig
    from lerobot.policies.factory import get_policy_class, make_pre_post_processors
    from lerobot.policies.utils import prepare_observation_for_inference

    config = PreTrainedConfig.from_pretrained(checkpoint)
    policy = get_policy_class(config.type).from_pretrained(checkpoint)
    before, after = make_pre_post_processors(config, pretrained_path=checkpoint)
    (camera,) = config.image_features
    width = config.robot_state_feature.shape[0]

    def predict(state, image):
        state = np.pad(state, (0, width - len(state))).astype(np.float32)
        observation = prepare_observation_for_inference(
            {"observation.state": state, camera: image}, config.device, task
        )
        with torch.inference_mode():
            chunk = policy.predict_action_chunk(before(observation))
            return np.vstack([after(action).cpu().numpy() for action in chunk.unbind(dim=1)])

    return predict


def serve(predict, fps, unit=1.0):
    """``unit`` is the policy's unit of angle, in rad."""
    node, latest = rclpy.create_node("lerobot_bridge"), {}
    trajectories = node.create_publisher(JointTrajectory, "policy/trajectory", 1)

    def keep(message):
        latest[type(message)] = message, node.get_clock().now()

    def publish():
        now = node.get_clock().now()
        if len(latest) < 2 or any(now - came > Duration(seconds=STALE) for _, came in latest.values()):
            return
        (state, measured), (image, _) = latest[JointState], latest[Image]
        if image.encoding != "rgb8":
            raise SystemExit(f"the image must be rgb8, not {image.encoding}")
        rows = np.array(image.data, np.uint8).reshape(image.height, image.step)
        pixels = rows[:, : 3 * image.width].reshape(image.height, image.width, 3)
        angles = np.array([state.position[state.name.index(joint)] for joint in JOINTS])
        chunk = unit * predict(angles / unit, pixels)[: round(HORIZON * fps), :6].astype(float)
        # An action is where the arm should be one step on. The stamp is the observation's, however long the model took.
        trajectory = JointTrajectory(joint_names=JOINTS)
        trajectory.header.stamp = measured.to_msg()
        trajectory.points = [
            JointTrajectoryPoint(positions=action.tolist(), time_from_start=Duration(seconds=step / fps).to_msg())
            for step, action in enumerate(chunk, 1)
        ]
        trajectories.publish(trajectory)

    node.create_subscription(JointState, "joint_states", keep, qos_profile_sensor_data)
    node.create_subscription(Image, "image", keep, qos_profile_sensor_data)
    node.create_timer(PERIOD, publish)
    rclpy.spin(node)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkpoint", help="a folder, or a model's name on the Hugging Face Hub")
    parser.add_argument("--fps", type=float, required=True, help="of the data that it was trained on")
    parser.add_argument("--degrees", action="store_true", help="if that data was in degrees, as LeRobot's often is")
    parser.add_argument("--task", default="", help="the instruction, for a policy that takes one")
    options, _ = parser.parse_known_args()
    rclpy.init()
    serve(load(options.checkpoint, options.task), options.fps, np.pi / 180 if options.degrees else 1.0)
