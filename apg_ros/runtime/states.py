"""The control loop's states. docs/architecture.md has the same table, with the cause of each transition."""

from enum import Enum, auto


class State(Enum):
    DISABLED = auto()
    IDLE = auto()  # there is no goal
    FORECASTING = auto()  # the reach is being run in the model, to see what to drive with
    TRAINING = auto()  # a detour is being learned, from where the arm comes to rest
    BRAKING = auto()  # it has been learned, but the arm is not yet at rest
    MOVING = auto()  # the policy drives, alone or inside a detour
    TRACKING = auto()  # a moving goal or a published trajectory is followed, and bent as it comes
    EVADING = auto()  # the arm makes way for an oncoming obstacle
    FOLLOWING = auto()  # a controller that the caller chose drives, under the guard but with no forecast
    GRIPPING = auto()  # the arm stands, while the gripper opens or closes
    BLOCKED = auto()  # there is no way now, but a change may open one
    ARRIVED = auto()
    PLANNING = auto()  # in practice, the way back to the start is awaited
    RETURNING = auto()  # and followed
    FAILED = auto()  # the goal has been given up
    FAULT = auto()

    @property
    def status(self) -> str:
        """The word for it on the status topic."""
        match self:
            case State.MOVING | State.TRACKING | State.EVADING | State.FOLLOWING | State.RETURNING | State.GRIPPING:
                return "moving"
            case State.BLOCKED | State.FAILED:
                return "blocked"
            case State.ARRIVED:
                return "arrived"
            case State.FAULT:
                return "fault"
        return "waiting"


# The arm has nowhere to go in these.
AT_REST = {State.DISABLED, State.IDLE, State.ARRIVED, State.FAILED, State.FAULT}

# The arm is on its way to a goal in these, which may then be moved without a stop.
REACHING = {State.FORECASTING, State.TRAINING, State.BRAKING, State.MOVING, State.TRACKING}

# Where the loop can go by itself.
NEXT = {
    State.DISABLED: set(),
    State.IDLE: set(),
    State.FORECASTING: {State.MOVING, State.TRAINING, State.EVADING, State.BLOCKED, State.FAILED},
    State.TRAINING: {State.FORECASTING, State.BRAKING, State.BLOCKED, State.FAILED},
    State.BRAKING: {State.FORECASTING, State.MOVING, State.FAILED},
    State.GRIPPING: {State.FORECASTING, State.TRAINING, State.ARRIVED, State.FAILED},
    State.MOVING: {State.ARRIVED, State.GRIPPING, State.FORECASTING, State.TRAINING, State.BLOCKED, State.FAILED},
    State.TRACKING: {State.FORECASTING, State.FAILED},
    State.EVADING: {State.MOVING, State.FORECASTING, State.FAILED},
    State.FOLLOWING: {State.ARRIVED, State.FAILED},
    State.BLOCKED: {State.MOVING, State.TRAINING, State.FORECASTING, State.FAILED},
    State.ARRIVED: {State.PLANNING},
    State.PLANNING: {State.RETURNING, State.FAILED},
    State.RETURNING: {State.FORECASTING, State.FAILED},
    State.FAILED: set(),
    State.FAULT: set(),
}
