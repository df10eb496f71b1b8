"""Outcomes as messages: a ``DiagnosticStatus`` that is named after its goal."""

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from apg_ros.runtime.outcome import Cause, Outcome


def outcome_message(name: str, outcome: Outcome) -> DiagnosticStatus:
    level = DiagnosticStatus.OK if outcome else DiagnosticStatus.ERROR
    cause = KeyValue(key="cause", value=outcome.cause.value)
    return DiagnosticStatus(level=level, name=name, message=outcome.reason, values=[cause])


def read_outcome(message: DiagnosticStatus) -> Outcome:
    return Outcome(Cause(message.values[0].value), message.message)
