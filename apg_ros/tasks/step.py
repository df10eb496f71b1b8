"""The steps of a job: where to go, and what the gripper does there."""

from collections.abc import Sequence
from dataclasses import dataclass

from apg_ros.arm.obstacle import Obstacle
from apg_ros.errors import suggestion
from apg_ros.tasks.task import Task

THE_TABLE = "table"  # as ``place_on`` names it
ANYTHING = ""  # as ``grasp`` names whatever is between the fingers


@dataclass(frozen=True, eq=False)
class Step:
    task: Task
    grasp: str | None = None  # the name of the obstacle to pick up at the goal
    place_on: str | None = None  # the name of the one on which the held object is set down there
    upright: bool = False  # whether the held object must stay as it stood

    @property
    def handles(self) -> bool:
        """Whether it has to do with an object."""
        return self.grasp is not None or self.place_on is not None or self.upright


def flaw_in(steps: Sequence[Step], obstacles: Sequence[Obstacle], held: str | None = None) -> tuple[int, str] | None:
    """The first step that cannot be meant as it stands, by its index, and why. ``held`` names what is held at first."""
    names = [obstacle.name for obstacle in obstacles if not obstacle.seen]
    for index, step in enumerate(steps):
        if step.grasp is not None and held is not None:
            return index, "grasp: the gripper already holds something; set that down first"
        if held is None and (step.place_on is not None or step.upright):
            return index, f"{'upright' if step.upright else 'place_on'}: nothing is held; grasp something first"
        if step.place_on and step.place_on == held:
            return index, f"place_on: '{held}' is what is held"
        for key, name, known in ("grasp", step.grasp, names), ("place_on", step.place_on, [*names, THE_TABLE]):
            if name and name not in known:
                return index, f"{key}: there is no obstacle '{name}'; {suggestion(name, known) if known else 'add it'}"
            if name and names.count(name) > 1:
                return index, f"{key}: {names.count(name)} obstacles are called '{name}'; give each a name of its own"
        if step.handles:
            held = None if step.place_on else step.grasp if held is None else held
    return None
