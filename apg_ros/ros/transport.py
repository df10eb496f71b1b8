"""Chooses Fast DDS's profile, so that no other node can hold this one up."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

from apg_ros.resources import resource

RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
BUILTIN_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"
# Each library reads its own variable. The first is Jazzy's, and the second that of Kilted and later.
PROFILE_VARIABLES = {"libfastrtps": "FASTRTPS_DEFAULT_PROFILES_FILE", "libfastdds": "FASTDDS_DEFAULT_PROFILES_FILE"}


@contextmanager
def udp_only() -> Iterator[None]:
    """Call ``rclpy.init`` in this. A user's own profile or transports win, and other middleware is left alone."""
    variable = _profile_variable()
    if variable is None or _adopt_own_profile(variable) or _configured_otherwise():
        yield
    elif os.environ.get(RANGE) == "LOCALHOST" and not os.environ.get("ROS_STATIC_PEERS"):
        os.environ[variable] = str(resource("config/localhost.xml"))
        os.environ[RANGE] = "SYSTEM_DEFAULT"  # leaves the range to the profile
        # Fast DDS carries on with its built-in transports if a profile does not load. These cannot leave the host.
        os.environ[BUILTIN_TRANSPORTS] = "SHM"
        try:
            yield
        finally:
            os.environ[RANGE] = "LOCALHOST"  # child processes stay on this host, whatever profile they load
    else:
        os.environ[variable] = str(resource("config/no_shared_memory.xml"))
        yield


def _profile_variable() -> str | None:
    """The variable that the Fast DDS in this process reads; None if there is none."""
    get_rmw_implementation_identifier()  # loads the middleware
    maps = Path("/proc/self/maps")
    loaded = maps.read_bytes() if maps.exists() else b""
    return next((name for library, name in PROFILE_VARIABLES.items() if f"/{library}.so".encode() in loaded), None)


def _adopt_own_profile(variable: str) -> bool:
    """Move the user's profile, under either name, to ``variable``. False if there is none."""
    given = {name: os.environ.pop(name, "") for name in PROFILE_VARIABLES.values()}
    if profile := given[variable] or next(filter(None, given.values()), ""):
        os.environ[variable] = profile
    return bool(profile)


def _configured_otherwise() -> bool:
    """Whether the user has named transports, or has a profile in the working folder, which would replace ours."""
    files = [Path("DEFAULT_FASTRTPS_PROFILES.xml"), Path("DEFAULT_FASTDDS_PROFILES.xml")]
    return bool(os.environ.get(BUILTIN_TRANSPORTS)) or any(file.exists() for file in files)
