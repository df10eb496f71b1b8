"""A viser server that only a browser on this machine can reach, and that no other web page can use.

viser checks neither ``Host`` nor ``Origin``, and has no hook for that, so its one call of ``serve`` is wrapped.
"""

import errno
import re
import socket
from collections.abc import Callable
from contextlib import redirect_stdout
from http import HTTPStatus
from io import StringIO
from typing import Any
from unittest.mock import patch

import viser
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from apg_ros.errors import ApgError, InputError

LOOPBACK = "127.0.0.1"
USUAL_PORTS = range(8080, 8100)
# Any other name may be one that a hostile site has pointed at this machine. Any port will do, for an SSH tunnel.
OUR_HOSTS = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
LARGEST_MESSAGE = 2**20  # bytes
HEADERS = {
    # A link can tell viser's page to take its content from another server, which could then run scripts as ours.
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
        "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
    ),
    "X-Frame-Options": "DENY",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class LocalServer(viser.ViserServer):
    """On ``port``, or on the first of the usual ones that is free. Port 0 is any."""

    def __init__(self, port: int | None = None) -> None:
        listener = _listen(port)
        bound = listener.getsockname()[1]

        def guarded_serve(handler: Any, _host: str, _port: int, process_request: Any, **options: Any) -> serve:
            options |= {"max_size": LARGEST_MESSAGE, "process_request": _screening(process_request)}
            return serve(handler, sock=listener, **options)

        with patch("websockets.asyncio.server.serve", guarded_serve), redirect_stdout(StringIO()):
            super().__init__(LOOPBACK, 0, verbose=False)
        if self.get_port() != bound:
            self.stop()
            raise ApgError(f"viser {viser.__version__} cannot be closed to other web pages; install viser 1.1")
        self.url = f"http://{LOOPBACK}:{bound}"

    def request_share_url(self, verbose: bool = True) -> None:
        """Any page may ask viser for a public tunnel to this server. It gets none."""

    def stop(self) -> None:
        with redirect_stdout(StringIO()):
            super().stop()


def _listen(port: int | None) -> socket.socket:
    for candidate in USUAL_PORTS if port is None else [port]:
        try:
            return socket.create_server((LOOPBACK, candidate))
        except OSError as error:
            problem = "is in use" if error.errno == errno.EADDRINUSE else "is not allowed"
    raise InputError(f"port: {candidate} {problem}; choose another")


def _screening(serve_page: Callable[..., Response | None]) -> Callable[..., Response | None]:
    def screen(connection: ServerConnection, request: Request) -> Response | None:
        hosts = request.headers.get_all("Host")
        if len(hosts) != 1 or not OUR_HOSTS.fullmatch(hosts[0]):
            return connection.respond(HTTPStatus.FORBIDDEN, f"Open this page as {LOOPBACK} or localhost.\n")
        if page := serve_page(connection, request):
            page.headers.update(HEADERS)
            return page
        if request.headers.get_all("Origin") != [f"http://{hosts[0]}"]:
            return connection.respond(HTTPStatus.FORBIDDEN, "Only the viewer's own page may connect.\n")
        return None

    return screen
