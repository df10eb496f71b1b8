"""The verbs that ``Adapter`` and the ROS ``Client`` share. Each is a job of one step."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike


class Verbs[Result](ABC):
    """Positions are of ``tool_frame``, m in ``base_link``, and orientations are w, x, y, z."""

    @abstractmethod
    def run(self, steps: Sequence[Mapping[str, Any]]) -> Result:
        """Do ``steps``, as a scene file lists them."""

    def reach(
        self,
        position: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        *,
        joints: ArrayLike | None = None,
        upright: bool = False,
    ) -> Result:
        """Go to a point, a pose, or the angles ``joints``, rad. ``upright`` keeps a held object as it stood."""
        return self.run([{"goal": position, "goal_orientation": orientation, "joints": joints, "upright": upright}])

    def grasp(self, position: ArrayLike, orientation: ArrayLike, name: str | None = None) -> Result:
        """Go to a pose, and close on the obstacle ``name``, or else on whatever is known to be there."""
        return self.run([{"goal": position, "goal_orientation": orientation, "grasp": True if name is None else name}])

    def place(
        self, position: ArrayLike, orientation: ArrayLike | None = None, on: str = "table", *, upright: bool = True
    ) -> Result:
        """Carry the held object there, set it down ``on`` an obstacle or the table, and let go."""
        return self.run([{"goal": position, "goal_orientation": orientation, "place_on": on, "upright": upright}])
