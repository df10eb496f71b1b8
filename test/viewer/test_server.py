"""Who can reach the viewer's server."""

import socket
from http.client import HTTPConnection

import pytest

from apg_ros.cli.main import main
from apg_ros.viewer.server import LocalServer

HANDSHAKE = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
    "Sec-WebSocket-Version": "13",
}


@pytest.fixture(scope="module")
def server():
    server = LocalServer(0)
    yield server
    server.stop()


def answer(server, headers):
    """To a request that goes to the server's own port, whatever its headers say."""
    port = server.get_port()
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", "/", headers={name: text.format(port) for name, text in headers.items() if text})
    response = connection.getresponse()
    connection.close()
    return response


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("127.0.0.1:{}", "http://127.0.0.1:{}", 101),
        ("localhost:9000", "http://localhost:9000", 101),  # through a tunnel
        ("127.0.0.1:{}", "http://elsewhere.example", 403),
        ("127.0.0.1:{}", "http://127.0.0.1:1", 403),  # another server on this machine
        ("127.0.0.1:{}", "null", 403),  # a file, or a sandboxed frame
        ("127.0.0.1:{}", "", 403),
        ("rebound.example:{}", "http://rebound.example:{}", 403),
        ("localhost.example:{}", "http://localhost.example:{}", 403),
    ],
)
def test_only_its_own_page_gets_a_websocket(server, host, origin, status):
    assert answer(server, HANDSHAKE | {"Host": host, "Origin": origin}).status == status


def test_the_page_is_only_served_under_its_own_names_and_cannot_be_framed(server):
    assert answer(server, {"Host": "rebound.example:{}"}).status == 403
    page = answer(server, {})
    assert page.status == 200
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_it_listens_on_one_loopback_address_and_opens_no_tunnel(server):
    socket.create_server(("127.0.0.2", server.get_port())).close()  # which a listener on every address would prevent
    assert server.request_share_url() is None


def test_a_port_that_is_taken_is_bad_input(server, capsys):
    assert main(["play", "--port", str(server.get_port())]) == 2
    assert f"{server.get_port()} is in use" in capsys.readouterr().err
