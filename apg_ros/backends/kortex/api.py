"""Imports ``kortex_api``, or says how to install it."""

import os
from functools import cache
from importlib import import_module
from types import SimpleNamespace

from apg_ros.errors import ArmError

# The release that Kinova pairs with the Gen3 Lite's firmware.
WHEEL = (
    "https://artifactory.kinovaapps.com/artifactory/generic-public/kortex/API/2.3.0/"
    "kortex_api-2.3.0.post34-py3-none-any.whl"
)
CLASSES = {
    "TCPTransport": "TCPTransport",
    "UDPTransport": "UDPTransport",
    "RouterClient": "RouterClient",
    "RouterClientSendOptions": "RouterClient",
    "SessionManager": "SessionManager",
    "KException": "Exceptions.KException",
    "KServerException": "Exceptions.KServerException",
    "BaseClient": "autogen.client_stubs.BaseClientRpc",
    "BaseCyclicClient": "autogen.client_stubs.BaseCyclicClientRpc",
    "ControlConfigClient": "autogen.client_stubs.ControlConfigClientRpc",
}
MESSAGES = "Base_pb2", "ControlConfig_pb2", "Session_pb2"


@cache
def kortex_api() -> SimpleNamespace:
    """The classes and message modules that are used, by their own names."""
    # The client's messages are too old for the compiled parser of protobuf 4 and later.
    os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"
    try:
        classes = {name: getattr(import_module(f"kortex_api.{module}"), name) for name, module in CLASSES.items()}
        messages = {name: import_module(f"kortex_api.autogen.messages.{name}") for name in MESSAGES}
    except (ImportError, AttributeError, TypeError) as error:
        protobuf = "'protobuf>=3.20.3'" if isinstance(error, ImportError) else "protobuf==3.20.3"
        cause = str(error).partition("\n")[0]
        raise ArmError(
            f"kortex_api cannot be imported ({type(error).__name__}: {cause}). "
            "Install it without the protobuf that it pins, which fails on this Python:\n"
            f"    pip install --no-deps {WHEEL}\n"
            f"    pip install deprecated {protobuf}"
        ) from None
    return SimpleNamespace(**classes, **messages)
