"""Tells the publishers of one topic apart, so that one that lives is not taken for one that has died.

rclpy does not say who sent a message, but it gives the number that the message has in its publisher's own count.
"""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

MOST_LOST = 20  # messages in a row, by a best-effort publisher
MOST_SENDERS = 100
SETTLED = 3  # messages, from which a new sender counts as a stream


@dataclass(eq=False)
class Sender:
    """Times are in s."""

    began: float
    heard: float
    number: int | None  # of its latest message
    content: frozenset[Hashable]  # what that message was about
    count: int = 1
    fleeting: bool = True  # all that it has ever reported had a lifetime, as a detector's boxes do


class Senders:
    def __init__(self) -> None:
        self._senders: deque[Sender] = deque(maxlen=MOST_SENDERS)  # the one last heard comes last

    def identify(self, number: int | None, content: frozenset[Hashable], fleeting: bool, now: float) -> Sender:
        """Take in a message, and return its sender: the one whose count it continues, and of two, the more alike."""

        def unlikeness(sender: Sender) -> tuple[int, bool, bool]:
            return _step(sender, number, content), sender.content != content, sender.content.isdisjoint(content)

        possible = [each for each in reversed(self._senders) if 0 < _step(each, number, content) <= MOST_LOST]
        if possible:
            sender = min(possible, key=unlikeness)
            self._senders.remove(sender)
            sender.count += 1
        else:
            sender = Sender(now, now, number, content)
        sender.heard, sender.number, sender.content = now, number, content
        sender.fleeting &= fleeting
        self._senders.append(sender)
        return sender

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


def _step(sender: Sender, number: int | None, content: frozenset[Hashable]) -> int:
    """How far a message takes a sender's count. Some middleware does not count, and then only content can tell."""
    if number is None or sender.number is None:
        return 0 if content and sender.content and sender.content.isdisjoint(content) else 1
    return number - sender.number
