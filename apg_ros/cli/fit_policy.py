"""``apg fit-policy``: writes the policy file for a policy that is a ROS node."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from apg_ros.arm.robot import gen3_lite
from apg_ros.errors import ApgError, InputError
from apg_ros.files.atomic import write_atomically
from apg_ros.files.options import seed_number, whole_number
from apg_ros.files.output import output_folder
from apg_ros.policy.policy_file import TOPIC_NAME
from apg_ros.policy.stand_in import OBSERVATION
from apg_ros.policy_tools.fit_topic import fit_stand_in

POOR = 0.25  # error, as a share of the answers' size, above which the stand-in is no good


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "apg fit-policy",
        description="Start a policy's node in a ROS domain of its own, and fit a network to what it publishes.",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the policy file")
    parser.add_argument("--topic", default="policy/commands", help="where it publishes; default: %(default)s")
    parser.add_argument("--samples", type=whole_number(300, 100_000), default=4500, metavar="N", help="default: 4500")
    parser.add_argument("--seed", type=seed_number, default=0, metavar="N")
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="after --, what starts the node")
    options = parser.parse_args(arguments)
    if not TOPIC_NAME.fullmatch(options.topic):
        raise InputError(f"--topic must be the name of a ROS topic, not '{options.topic}'")
    file = options.out / "policy.yaml"
    model = options.out / "stand_in.safetensors"
    _refuse_existing(file, model)
    from apg_ros.ros.policy_query import query_policy  # so that --help needs no ROS

    random = np.random.default_rng(options.seed)
    with output_folder(options.out):
        with query_policy(options.command, options.topic) as ask:
            stand_in, error_share = fit_stand_in(gen3_lite(), ask, options.samples, random)
        if error_share > POOR:
            raise ApgError("the stand-in is too unlike the node to plan with; try more --samples")
        _refuse_existing(file, model)  # minutes have passed
        stand_in.save(model)
        keys = {"format": "topic", "topic": options.topic, "model": model.name, "observation": OBSERVATION}
        write_atomically(file, yaml.safe_dump(keys | {"action": "joint_velocity"}, sort_keys=False).encode())
    print(f"wrote {file}; now run: apg check-policy {file}")
    return 0


def _refuse_existing(*files: Path) -> None:
    for file in filter(os.path.lexists, files):
        raise InputError(f"--out: '{file}' already exists, and adapters may rest on it; choose another folder")
