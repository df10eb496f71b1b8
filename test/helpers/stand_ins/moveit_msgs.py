"""Stands in for moveit_msgs. The scene travels as JSON in the reply of a Trigger, so the service is a real one."""

import json
import sys
from dataclasses import dataclass, field
from types import SimpleNamespace

from std_msgs.msg import Header
from std_srvs.srv import Trigger

GetPlanningScene = Trigger
Trigger.Response.scene = property(
    lambda reply: json.loads(reply.message, object_hook=lambda fields: SimpleNamespace(**fields))
)


@dataclass(slots=True, kw_only=True)
class CollisionObject:
    id: str
    header: Header = field(default_factory=Header)
    primitives: list = field(default_factory=list)
    primitive_poses: list = field(default_factory=list)


@dataclass(slots=True, kw_only=True)
class AttachedCollisionObject:
    link_name: str
    object: CollisionObject
    touch_links: list


sys.modules["moveit_msgs.msg"] = sys.modules["moveit_msgs.srv"] = sys.modules[__name__]
