"""``apg pretrain``: trains a reach policy, and tries it on the simulated arm."""

from collections.abc import Sequence

import numpy as np

from apg_ros.arm.robot import gen3_lite
from apg_ros.experiments.pretrain import UPDATES, count_reached, pretrain
from apg_ros.files.options import command_parser, positive_count
from apg_ros.policy.policy import Policy

WANTED = 0.95  # share of the goals


def main(arguments: Sequence[str]) -> int:
    parser = command_parser("pretrain", "Train a Gen3 Lite reach policy with APG, and export it with its policy file.")
    parser.add_argument("--updates", type=positive_count, default=UPDATES, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--goals", type=positive_count, default=100, metavar="N", help="to test on; default: %(default)s"
    )
    options = parser.parse_args(arguments)
    file = pretrain(gen3_lite(), options.out, options.seed, options.updates)
    reached = count_reached(Policy(file), options.goals, np.random.default_rng([options.seed, 1]))
    print(f"reaches {reached} of {options.goals} random goals on the simulated arm\npolicy: {file}")
    return 0 if reached >= WANTED * options.goals else 1
