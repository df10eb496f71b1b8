"""Tells the publishers of one topic apart, so that one cannot delete another's markers, or pass for one that has died.

rclpy does not say who sent a message, but it gives the number that the message has in its publisher's own count.
Two counts can run side by side, so that and the namespaces are only evidence, and may leave doubt.
"""

from collections import deque
from dataclasses import dataclass, field

MOST_LOST = 20  # messages in a row, by a best-effort publisher
MOST_SENDERS = 100
SETTLED = 3  # messages, from which a new sender counts as a stream
SLOWEST_STREAM = 1.0  # s between two messages


@dataclass(frozen=True)
class Clues:
    """All that hints at who sent one array of markers."""

    number: int | None  # in its publisher's count, if the middleware keeps one
    publishers: int  # that the topic has ever had
    keys: frozenset[tuple[str, int]]  # the namespace and id of each marker that it adds
    fleeting: bool  # whether they all have a lifetime, as a detector's boxes do
    clears: bool  # whether it has a DELETEALL with no namespace

    @property
    def namespaces(self) -> set[str]:
        return {namespace for namespace, _ in self.keys}


@dataclass(eq=False)
class Sender:
    """Our best guess at one publisher. Times are in s."""

    began: float
    heard: float
    latest: Clues
    count: int = 1
    interval: float = 0.0  # between its last two messages
    fleeting: bool = True  # whether all its messages were
    doubts: int = 0  # how often a message may have been put down to it wrongly, or kept from it
    namespaces: set[str] = field(default_factory=set)  # that it has used since then


@dataclass(frozen=True)
class Origin:
    """Where one message came from."""

    sender: Sender
    doubts: int  # the sender's, by then: two messages with the same are surely from one publisher
    clears: bool


class Senders:
    def __init__(self) -> None:
        self._senders: deque[Sender] = deque(maxlen=MOST_SENDERS)  # the one last heard comes last

    def identify(self, clues: Clues, now: float) -> Origin:
        """Take in a message. Its sender is the one whose count it continues, and of two, the more alike."""
        possible = [each for each in reversed(self._senders) if 0 < _step(each, clues) <= MOST_LOST]
        if possible:
            sender = min(possible, key=lambda each: _unlikeness(each, clues))
            rivals = self._rivals(sender, clues, now)
            if rivals or not self._fits(sender, clues, now):
                for each in sender, *rivals:  # from here on, each may be taken for another
                    each.doubts += 1
                    each.namespaces = set()
            self._senders.remove(sender)
            sender.count += 1
        else:
            sender = Sender(now, now, clues)
        sender.interval = now - sender.heard
        sender.heard = now
        sender.latest = clues
        sender.fleeting &= clues.fleeting
        sender.namespaces |= clues.namespaces
        self._senders.append(sender)
        return Origin(sender, sender.doubts, clues.clears)

    def last_heard(self, sender: Sender) -> float:
        """When it was last heard, or else a detector that began after it fell silent: that is it, started again."""
        heirs = [
            each for each in self._senders if each.began > sender.heard and each.fleeting and each.count >= SETTLED
        ]
        return max(each.heard for each in (sender, *heirs))

    def shift(self, by: float) -> None:
        """The clock has jumped ``by`` s."""
        for sender in self._senders:
            sender.began += by
            sender.heard += by

    def _rivals(self, sender: Sender, clues: Clues, now: float) -> list[Sender]:
        """Those that could as well have sent a message. Their counts may be ahead: messages can be heard again."""
        likeness = _likeness(sender, clues)
        rivals = []
        for other in self._senders:
            step = _step(other, clues)
            restarted = other.namespaces & sender.namespaces and _follows(sender, other, now)
            if other is sender or restarted or abs(step) > MOST_LOST:
                continue
            level = step == _step(sender, clues)
            if _likeness(other, clues) > likeness or (level and _likeness(other, clues) == likeness):
                rivals.append(other)
        return rivals

    def _fits(self, sender: Sender, clues: Clues, now: float) -> bool:
        """Whether a message is plainly this sender's. It takes more while some publisher has yet to be heard."""
        same_namespace, both_clear = _likeness(sender, clues)
        next_in_count = clues.number is not None and _step(sender, clues) == 1
        if clues.publishers <= len(self._senders):
            return same_namespace or both_clear or next_in_count
        streaming = sender.count > 1 and now - sender.heard < SLOWEST_STREAM
        same_habit = sender.latest.clears == clues.clears
        return same_habit and (same_namespace or (next_in_count and streaming))


def owns(sender: Sender, origin: Origin, namespace: str, now: float) -> bool:
    """Whether a marker from ``origin``, in ``namespace``, is surely the publisher's that ``sender`` now stands for."""
    in_doubt = origin.doubts != origin.sender.doubts
    if sender.latest.publishers == 1 or (origin.sender is sender and not in_doubt):
        return True
    # Across a doubt or a restart, it takes the same namespace, and the same habit of clearing before each report.
    alike = origin.clears and namespace in sender.namespaces
    return alike and (in_doubt or _follows(sender, origin.sender, now))


def _follows(sender: Sender, earlier: Sender, now: float) -> bool:
    """Whether ``sender`` began after the last message of ``earlier``, whose next is overdue."""
    return sender.began > earlier.heard and now - earlier.heard > 2 * min(earlier.interval, SLOWEST_STREAM)


def _likeness(sender: Sender, clues: Clues) -> tuple[bool, bool]:
    """Whether a message uses one of a sender's namespaces, and whether both clear."""
    return not sender.namespaces.isdisjoint(clues.namespaces), sender.latest.clears and clues.clears


def _unlikeness(sender: Sender, clues: Clues) -> tuple[int, bool, bool, bool]:
    """The sender that sorts first by this is the likeliest."""
    latest = sender.latest
    other_namespaces = latest.namespaces.isdisjoint(clues.namespaces)
    return _step(sender, clues), latest.keys != clues.keys, latest.clears != clues.clears, other_namespaces


def _step(sender: Sender, clues: Clues) -> int:
    """How far a message takes a sender's count. Some middleware does not count, and then only namespaces can tell."""
    latest = sender.latest
    if clues.number is None or latest.number is None:
        return 0 if clues.keys and latest.keys and latest.namespaces.isdisjoint(clues.namespaces) else 1
    return clues.number - latest.number
