"""Stands in for shape_msgs."""

import sys
from dataclasses import dataclass


@dataclass(slots=True, kw_only=True)
class SolidPrimitive:
    type: int
    dimensions: list


sys.modules["shape_msgs.msg"] = sys.modules[__name__]
