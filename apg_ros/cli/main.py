"""``apg``, and the nodes' commands. Each imports what it needs when it runs, so that ``--help`` answers at once."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from apg_ros.cli.console import interrupted_by_sigterm, outliving_readers
from apg_ros.errors import ApgError, InputError
from apg_ros.files.options import seed_number
from apg_ros.resources import SAMPLE_POLICY, SAMPLE_SCENE, resource

# Commands with options of their own: the module whose main(arguments) runs each, and what it does.
DELEGATED = {
    "bench": ("apg_ros.bench.command", "compare methods side by side on many scenes"),
    "scenes": ("apg_ros.bench.scenes", "generate fresh benchmark scenes"),
    "reproduce": ("apg_ros.experiments.reproduce", "run one of the paper's experiments"),
    "pretrain": ("apg_ros.experiments.pretrain", "train a reach policy, as the paper does"),
    "check-policy": ("apg_ros.policy_tools.check", "try a policy before it goes near an arm"),
    "fit-policy": ("apg_ros.policy_tools.fit_topic", "fit a network to a policy that is a ROS node"),
    "import-isaac": ("apg_ros.policy_tools.isaac_lab", "write the policy file for an Isaac Lab export"),
    "check-arm": ("apg_ros.backends.kortex.check", "report on a real arm without moving it"),
}
ROS_MODULE = re.compile(r"rclpy|\w+_(msgs|srvs|interfaces)")


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 when done, 1 if it ran but did not do the job, and 2 for bad input."""
    # The matrices are tiny, and threads only slow them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("MUJOCO_GL", "disable")  # nothing is rendered, and looking for OpenGL takes a while
    words = list(sys.argv[1:] if arguments is None else arguments)
    with outliving_readers():
        if words and words[0] in DELEGATED:
            return _exit_status(lambda: import_module(DELEGATED[words[0]][0]).main(words[1:]))
        options = _parser().parse_args(words)
        with interrupted_by_sigterm():
            return _exit_status(lambda: options.action(options))


def node() -> int:
    """Run the node that this command is named after."""
    return _exit_status(lambda: import_module(f"apg_ros.nodes.{Path(sys.argv[0]).name}").main())


def _exit_status(command: Callable[[], int]) -> int:
    try:
        try:
            return command()
        finally:
            sys.stdout.flush()  # a failure to write is then reported here, and not as Python exits
    except ApgError as error:
        print(f"apg: {error}", file=sys.stderr)
        return error.exit_status
    except ModuleNotFoundError as error:
        if not ROS_MODULE.match(error.name or ""):
            raise
        print(f"apg: this needs ROS 2 ({error}); source it, or install the 'ros' extra", file=sys.stderr)
        return 1
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"apg: {where}{error.strerror or error}", file=sys.stderr)
        return InputError.exit_status if error.filename else 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "apg", description="Keep a Gen3 Lite's reach policy, and teach it to avoid obstacles."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    adapt = commands.add_parser("adapt", help="learn a scene, and save the adapter")
    run = commands.add_parser("run", help="move once from each of a scene's trials, without learning")
    for command in adapt, run:
        command.add_argument("scene", type=Path, metavar="SCENE.yaml")
        command.add_argument("--policy", type=Path, required=True, metavar="POLICY.yaml")
        command.add_argument("--out", type=Path, required=True, metavar="DIR", help="folder for the results")
        command.add_argument("--seed", type=seed_number, default=0, metavar="N", help="seed of the learner's choices")
        command.add_argument("--arm", choices=["mujoco", "gazebo"], default="mujoco", help="the simulator")
        command.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="set a parameter")
    run.add_argument("--adapter", type=Path, metavar="DIR", help="what 'adapt' wrote; else the policy runs unadapted")
    adapt.set_defaults(action=_adapt)
    run.set_defaults(action=_run)

    demo = commands.add_parser("demo", help="adapt to a scene with the ROS 2 nodes and a simulated arm")
    demo.add_argument("--scene", type=Path, metavar="SCENE.yaml", help="default: a shelf")
    demo.add_argument("--policy", type=Path, metavar="POLICY.yaml", help="default: the sample policy")
    demo.add_argument("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="folder for the results")
    demo.set_defaults(action=_demo)

    parameters = commands.add_parser("parameters", help="print every parameter, as a ROS parameter file")
    parameters.set_defaults(action=_parameters)
    for name, (_, purpose) in DELEGATED.items():
        commands.add_parser(name, help=purpose)
    return parser


def _adapt(options: argparse.Namespace) -> int:
    from apg_ros.cli.commands import adapt_command

    return adapt_command(options.scene, options.policy, options.out, options.seed, options.arm, options.set)


def _run(options: argparse.Namespace) -> int:
    from apg_ros.cli.commands import run_command

    return run_command(options.scene, options.policy, options.out, options.adapter, options.arm, options.set)


def _demo(options: argparse.Namespace) -> int:
    from apg_ros.cli.demo import demo

    return demo(options.scene or resource(SAMPLE_SCENE), options.policy or resource(SAMPLE_POLICY), options.out)


def _parameters(_: argparse.Namespace) -> int:
    from apg_ros.settings import Configuration

    print(Configuration().as_parameter_file(), end="")
    return 0
