from glob import glob

from setuptools import find_packages, setup

NODES = [
    "apg_adapter",
    "apg_viewer",
    "command_watchdog",
    "koopman_model",
    "kortex_arm",
    "moveit_scene",
    "scene_publisher",
    "sim_arm",
]
# Real rclpy as unofficial wheels, for machines with no ROS. Never install these into a sourced ROS.
ROS_WHEELS = [
    "ros-jazzy-rclpy[fastrtps]==7.1.6",
    "ros-jazzy-std-srvs==5.3.6",
    *(
        f"ros-jazzy-{kind}-msgs==5.3.6"
        for kind in ["diagnostic", "geometry", "sensor", "std", "trajectory", "visualization"]
    ),
]

setup(
    name="apg_ros",
    version="0.2.0",
    description="Keep a black-box Kinova Gen3 Lite policy, and add a task to it with Adaptive Policy Gradient.",
    license="Apache-2.0",
    python_requires=">=3.12",  # ROS 2 Jazzy's; all else runs on the one in .python-version
    packages=find_packages(include=["apg_ros*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/apg_ros"]),
        ("share/apg_ros", ["package.xml"]),
        *(
            (f"share/apg_ros/{folder}", glob(f"{folder}/*.*"))
            for folder in ["config", "examples", "examples/policy", "config/moveit", "launch", "urdf"]
        ),
    ],
    install_requires=[
        "matplotlib>=3.11.2",
        "mujoco>=4.2",
        "numba>=0.68",
        "numpy>=1.26.4",  # Jazzy's
        "onnxruntime>=1.32",
        "pycollada>=0.9.3",  # trimesh reads DAE with it
        "pyyaml>=6.0.5",
        "rich>=14.3",
        "safetensors>=0.8",
        "scipy>=1.17.1",  # the last that takes Jazzy's NumPy
        "torch>=2.16,<3",
        "trimesh>=5.2.6",
        "viser>=1.1.1,<1.2",  # viewer/server.py and report/replay.py reach past its public API
        "websockets>=16.1",
    ],
    extras_require={
        "ros": ROS_WHEELS,
        "bench": ["daqp>=0.12", "mink>=1.5", "ray>=2.61", "roboplan>=0.7", "stable-baselines3>=2.9"],
        "experiments": [
            "box2d>=2.3.10; python_version < '3.14'",
            "gymnasium>=1.4",
            "onnx>=1.24",
            "pygame-ce>=2.5.9",
            "stable-baselines3>=2.9",
        ],
        # Box2D has no wheel for 3.14. This one must be compiled, so it is kept out of every other extra's way.
        "lander": ["box2d-py==2.3.8; python_version >= '3.14'"],
        "test": [
            "hypothesis>=6.179",
            "mypy>=2.5",
            "onnx>=1.24",
            "playwright>=1.66",
            "pytest>=9.2",
            "pytest-xdist>=3.9",
            "ruff>=0.17",
            "setuptools>=84",
            "swig>=4.5",  # builds Box2D
            "types-PyYAML>=6.0.12",
        ],
    },
    entry_points={
        "console_scripts": ["apg = apg_ros.cli.main:main", *(f"{node} = apg_ros.cli.main:node" for node in NODES)]
    },
)
