"""Who can reach the page's server, and how names and errors reach the page. The clients here are not browsers."""

import http.client
import re
import socket
import time
from html.parser import HTMLParser
from unittest import mock

import msgspec
import pytest

viser = pytest.importorskip("viser")

from websockets.exceptions import InvalidStatus  # noqa: E402
from websockets.sync.client import connect  # noqa: E402

from tests.support.small_levels import FLOOR  # noqa: E402
from tests.viewer.levels import MARKUP, opened, write_house  # noqa: E402
from vluxy_jax.cli import main  # noqa: E402
from vluxy_jax.viewer import edits  # noqa: E402
from vluxy_jax.viewer.page.app import App, opening  # noqa: E402
from vluxy_jax.viewer.page.server import listening_on, serving  # noqa: E402


@pytest.fixture(scope="module")
def server():
    with listening_on(0) as listener, serving(listener) as running:
        assert listener.getsockname() == ("127.0.0.1", running.get_port())
        yield running


def websocket(server, host, origin):
    port = server.get_port()
    link = socket.create_connection(("127.0.0.1", port))
    origin = origin and origin.format(port=port)
    return connect(
        f"ws://{host}:{port}", sock=link, origin=origin, subprotocols=[f"viser-v{viser.__version__}"], max_size=None
    )


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("127.0.0.1", "http://127.0.0.1:{port}", 200),
        ("localhost", "http://localhost:{port}", 200),
        ("localhost", None, 200),
        ("127.0.0.1", "https://other.example", 403),
        ("127.0.0.1", "http://127.0.0.1:1", 403),
        ("127.0.0.1", "null", 403),
        ("other.example", "http://other.example:{port}", 403),
        ("localhost.other.example", None, 403),
    ],
)
def test_only_its_own_page_is_served(server, host, origin, status):
    port = server.get_port()
    link = http.client.HTTPConnection("127.0.0.1", port)
    link.request(
        "GET", "/", headers={"Host": f"{host}:{port}"} | ({"Origin": origin.format(port=port)} if origin else {})
    )
    with link.getresponse() as response:
        assert response.status == status
        assert ("frame-ancestors 'none'" in response.getheader("Content-Security-Policy", "")) == (status == 200)
    link.close()
    if status == 200:
        with websocket(server, host, origin) as client:
            assert client.recv(60)
    else:
        with pytest.raises(InvalidStatus, match="403"), websocket(server, host, origin):
            pass


def test_a_request_to_share_opens_no_tunnel(server):
    asked = mock.patch.object(server, "request_share_url", wraps=server.request_share_url)
    with (
        mock.patch("viser._viser.ViserTunnel") as tunnel,
        asked as request,
        websocket(server, "localhost", None) as client,
    ):
        tunnel.return_value.get_status.return_value = "failed"
        client.send(msgspec.msgpack.encode({"type": "ShareUrlRequest"}))
        while not request.called:
            time.sleep(0.01)
        assert server.request_share_url() is None
    assert not tunnel.called


def test_a_port_that_is_taken_is_an_error(server, capsys):
    assert main(["view", "unread.rbxl", "--port", str(server.get_port())]) == 1
    assert f"cannot listen on port {server.get_port()}: Address already in use" in capsys.readouterr().err


class Page(HTMLParser):
    """All the HTML that a client would be sent."""

    def __init__(self, server):
        super().__init__()
        self.tags, self.text = set(), ""
        for message in server._websock_server.get_message_buffer().message_from_id.copy().values():
            assert "Markdown" not in type(message).__name__
            self.feed(getattr(getattr(message, "props", None), "content", ""))
            self.feed(getattr(message, "updates", {}).get("content", ""))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, text):
        self.text += text


def test_names_stay_text_and_errors_show(server, tmp_path, capsys):
    view = opened(write_house(tmp_path / "<b>.rbxl"), "--occlusion", 0.5, "--resolution", 40, "--by", "winner")
    app = App(
        server,
        edits.listening_at(edits.with_muted(edits.with_options(view, threshold=0), 0, True), (45, FLOOR + 4.5, 0)),
    )

    def after(edit):
        app.send(edit)
        app.step(timeout=0)
        page = Page(server)
        assert page.tags <= {"div", "span", "b", "table", "thead", "tbody", "tr", "th", "td"}
        return page.text

    text = after(lambda view: edits.letting_through(view, view.walls.opened.part_paths[5]))
    for lead in ("hears Workspace.House.Clock.", "Sound passes Workspace.House.", "<b>.rbxl"):
        assert re.search(f"{re.escape(lead)}(?s:.*){re.escape(MARKUP[:40])}", text)
    before = app.shown.view
    assert "Occlusion must be from 0 to 1, not 2" in after(lambda view: edits.with_options(view, occlusion=2))
    assert "No part matches '<img src=x>'" in after(lambda view: edits.letting_through(view, "<img src=x>"))
    assert "ZeroDivisionError" in after(lambda view: 1 / 0)
    assert "Traceback" in capsys.readouterr().err
    assert app.shown.view is before
    assert "ZeroDivisionError" not in after(lambda view: view)

    def slow(view):
        for _ in range(3000):
            if "Working…" in labels.values():
                return view
            time.sleep(0.01)
        pytest.fail("the page never said that it was busy")

    labels = {}
    with mock.patch.object(server.gui, "set_panel_label", lambda label: labels.update(last=label)):
        after(slow)
    assert labels == {"last": "<b>.rbxl"}


def test_a_page_that_waits_for_a_level_is_told_why_it_cannot_be_read(server, tmp_path):
    with mock.patch.object(server, "get_clients", return_value={0: None}), pytest.raises(ValueError, match="gone"):
        opening(server, "gone.rbxl", lambda: opened(tmp_path / "gone.rbxl"))
    assert re.search(r"gone\.rbxl.*The viewer has stopped", Page(server).text)
