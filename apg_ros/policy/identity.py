"""Tells policies apart by what they do, however their files are named or laid out.

Stored adapters hold these digests, so what goes into one must never change. A key counts only when it is set.
"""

import hashlib
import json

from apg_ros.policy.policy_file import TOOL_ACTION_WIDTHS, PolicyFile


def identity_of(written: PolicyFile, model_digest: str, external_digest: str = "") -> str:
    meaning: list[object] = [
        written.observation,
        written.joint_order.tolist(),
        written.default_position.tolist(),
        written.action_scale.tolist(),
        written.position_gain,
        written.rate,
    ]
    if written.action in TOOL_ACTION_WIDTHS:
        meaning.append(written.action)
    meaning += [value for value in (written.action_clip, written.observation_scale, written.aims_flange) if value]
    if written.observation_clip:
        meaning.append(["observation_clip", written.observation_clip])
    if written.unique_quaternion:
        meaning.append(["unique_quaternion", True])
    if "memory" in written.keys:
        meaning.append(["memory", sorted(map(str, written.keys["memory"].value.items()))])
    if written.chunk > 1:
        meaning.append(["chunk", written.chunk, written.chunk_used])
    meaning += [[key, True] for key in ("repeats", "gripper_output") if getattr(written, key)]
    return hashlib.sha256((model_digest + json.dumps(meaning) + external_digest).encode()).hexdigest()
