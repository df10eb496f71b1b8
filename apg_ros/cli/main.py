"""``apg``, and the nodes' commands. Only the chosen command is imported, so that ``apg --help`` answers at once."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from apg_ros.cli.console import interrupted_by_sigterm, outliving_readers
from apg_ros.errors import ApgError, InputError

# For each command, the module whose main(arguments) runs it and returns its exit status, and what it does.
COMMANDS = {
    "play": ("apg_ros.cli.play", "open the simulated arm in a browser, and try things on it"),
    "adapt": ("apg_ros.cli.adapt", "learn a scene, and save the adapter"),
    "run": ("apg_ros.cli.run", "move once from each of a scene's trials, without learning"),
    "demo": ("apg_ros.cli.demo", "adapt to a scene with the ROS 2 nodes and a simulated arm"),
    "parameters": ("apg_ros.cli.parameters", "print every parameter, as a ROS parameter file"),
    "bench": ("apg_ros.bench.command", "compare methods side by side on many scenes"),
    "scenes": ("apg_ros.bench.scenes", "generate fresh benchmark scenes"),
    "reproduce": ("apg_ros.cli.reproduce", "run one of the paper's experiments"),
    "pretrain": ("apg_ros.cli.pretrain", "train a reach policy, as the paper does"),
    "check-policy": ("apg_ros.cli.check_policy", "try a policy before it goes near an arm"),
    "fit-policy": ("apg_ros.cli.fit_policy", "fit a network to a policy that is a ROS node"),
    "import-isaac": ("apg_ros.cli.import_isaac", "write the policy file for an Isaac Lab export"),
    "check-arm": ("apg_ros.backends.kortex.check", "report on a real arm without moving it"),
}
# What to do about each optional module that is missing.
REMEDIES = {
    r"rclpy|\w+_(msgs|srvs|interfaces)": "this needs ROS 2: source it, or install the 'ros' extra",
    r"gymnasium|onnx|stable_baselines3": "install apg_ros with its 'experiments' extra",
    r"Box2D": (
        "install apg_ros with its 'lander' extra, which needs swig and a C++ compiler; "
        "before Python 3.14, the 'experiments' extra is enough"
    ),
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 when done, 1 if it ran but did not do the job, and 2 for bad input."""
    # The matrices are tiny, and threads only slow them.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("MUJOCO_GL", "disable")  # nothing is rendered, and looking for OpenGL takes a while
    words = list(sys.argv[1:] if arguments is None else arguments)
    with outliving_readers(), interrupted_by_sigterm():
        module = _parser().parse_args(words[:1]).module
        return _exit_status(lambda: import_module(module).main(words[1:]))


def node() -> int:
    """Run the node that this command is named after."""
    return _exit_status(lambda: import_module(f"apg_ros.nodes.{Path(sys.argv[0]).name}").main())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "apg", description="Keep a Gen3 Lite's reach policy, and teach it to avoid obstacles."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (module, purpose) in COMMANDS.items():
        commands.add_parser(name, help=purpose).set_defaults(module=module)
    return parser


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
        package = (error.name or "").partition(".")[0]
        for pattern, remedy in REMEDIES.items():
            if re.fullmatch(pattern, package):
                print(f"apg: {error}; {remedy}", file=sys.stderr)
                return 1
        raise
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"apg: {where}{error.strerror or error}", file=sys.stderr)
        return InputError.exit_status if error.filename else 1
    except KeyboardInterrupt:
        return 130
