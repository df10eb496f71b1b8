"""``apg reproduce``: one of the paper's experiments, with one method and one seed."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from apg_ros.arm.robot import gen3_lite
from apg_ros.errors import InputError
from apg_ros.experiments.curve import Run
from apg_ros.experiments.figures import draw_run
from apg_ros.experiments.plan import EPISODES, PAPER_SETTINGS, RIVALS, Plan, load_printed
from apg_ros.files.options import command_parser, positive_count
from apg_ros.files.output import output_folder
from apg_ros.resources import resource

RESULTS = ["curve.csv", "run.json", "original_cost.svg", "added_cost.svg", "loss.svg", "gradient.svg"]


def main(arguments: Sequence[str]) -> int:
    options = _options(arguments)
    name = options.experiment
    method = options.method
    ideal = options.ideal_arm
    printed = None
    if method == "paper":
        printed = load_printed(options.settings or resource(PAPER_SETTINGS), "ideal-arm" if ideal else name)
    papers_episodes, target = EPISODES[name]
    run = Run(name, f"{method} on an ideal arm" if ideal else method, options.seed)
    plan = Plan(run, options.episodes or (2 * target if method == "default" else papers_episodes), printed)
    with output_folder(options.out, RESULTS) as folder:
        _carry_out(plan, options)
        folder.clear()
        run.save(options.out)
        draw_run(run, options.out)
        folder.ended_well()
    for model, error in run.model_errors.items():
        print(f"error of the model ({model}): {error:.2g}")
    print(f"{run}\ncurve: {options.out / 'curve.csv'}")
    return 1 if run.converged() is None else 0


def _options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = command_parser("reproduce", "Run one of the paper's experiments. See docs/paper.md.")
    parser.add_argument("experiment", choices=EPISODES)
    parser.add_argument(
        "--method",
        choices=["default", "paper", *RIVALS],
        default="default",
        help="ours, Algorithm 1 as printed, or a rival on cartpole-rl",
    )
    parser.add_argument(
        "--episodes", type=positive_count, metavar="N", help="default: twice our target, or else the paper's count"
    )
    parser.add_argument("--settings", type=Path, metavar="FILE", help=f"of Algorithm 1; default: {PAPER_SETTINGS}")
    parser.add_argument("--policy", type=Path, metavar="POLICY.yaml", help="the arm's; default: pretrain one")
    parser.add_argument("--ideal-arm", action="store_true", help="an arm with no delay and no acceleration limits")
    options = parser.parse_args(arguments)
    if options.method in RIVALS and options.experiment != "cartpole-rl":
        raise InputError(f"--method {options.method} runs on cartpole-rl, not on '{options.experiment}'")
    if options.settings and options.method != "paper":
        raise InputError(f"--settings goes with --method paper, not with '{options.method}'")
    if (options.policy or options.ideal_arm) and options.experiment != "arm":
        raise InputError(f"--policy and --ideal-arm go with the experiment 'arm', not with '{options.experiment}'")
    return options


def _carry_out(plan: Plan, options: argparse.Namespace) -> None:
    """Each kind of run imports only what it needs."""
    if options.experiment == "arm":
        from apg_ros.experiments.arm import run_arm
        from apg_ros.experiments.pretrain import IDENTIFYING_TICKS, pretrain

        robot = gen3_lite()
        policy_file = options.policy
        if not policy_file:
            policy_file = pretrain(robot, options.out / "policy", options.seed)
            plan.run.pretraining_steps = IDENTIFYING_TICKS
        run_arm(plan, robot, policy_file, options.ideal_arm)
    elif options.method in RIVALS:
        from apg_ros.experiments.rivals import run_rival

        run_rival(plan)
    else:
        from apg_ros.experiments.classic import run_classic

        run_classic(plan)
