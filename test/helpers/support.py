"""Paths and small helpers for the tests."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
POLICY = ROOT / "examples/policy/reach.yaml"
JOB = ROOT / "examples/cup.yaml"
SCENE = ROOT / "examples/shelf.yaml"


def require(present, what):
    """Skip for want of something, except in CI, where everything must be there."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
