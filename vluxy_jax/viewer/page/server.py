"""A viser server that only this machine's user can reach."""

import contextlib
import io
import os
import re
import socket
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from unittest import mock

import viser
from websockets.asyncio import server as websocket_server
from websockets.http11 import Request, Response

HOST = "127.0.0.1"

# The port is left free, since a tunnel may lead here from another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
# viser's page can be told by its address to connect elsewhere, and would then show what it is sent from there.
_POLICY = "default-src 'self' ws://{host} data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"


class Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Any client may ask for a public tunnel, with or without the button."""

    def disconnect_share_url(self) -> None:
        pass


def listening_on(port: int) -> socket.socket:
    """viser would try the next port in silence."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise OSError(f"cannot listen on port {port}: {cause}; pass another --port, or none for a free one") from None


def _is_ours(request: Request) -> bool:
    """Another site's page sends its own Origin or, if its name was made to point here, its own Host."""
    hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
    return len(hosts) == 1 and bool(_LOOPBACK.fullmatch(hosts[0])) and origins in ([], [f"http://{hosts[0]}"])


@contextlib.contextmanager
def serving(listener: socket.socket) -> Iterator[Server]:
    serve = websocket_server.serve

    def guarded_serve(handler: Any, _host: str, _port: int, process_request: Any, **options: Any) -> Any:
        def process(connection: websocket_server.ServerConnection, request: Request) -> Response | None:
            if not _is_ours(request):
                return connection.respond(HTTPStatus.FORBIDDEN, "This viewer serves only its own page.\n")
            if (response := process_request(connection, request)) is not None:
                response.headers["Content-Security-Policy"] = _POLICY.format(host=request.headers["Host"])
            return response

        return serve(handler, sock=listener, process_request=process, close_timeout=1, **options)

    # viser takes neither a socket nor a check of requests, so they are slipped in while it starts.
    port = listener.getsockname()[1]
    with mock.patch.object(websocket_server, "serve", side_effect=guarded_serve) as used, _quiet():
        server = Server(HOST, port, verbose=False)
    try:
        if not used.called:
            raise ImportError(f"viser {viser.__version__} cannot be kept from other sites; install viser 1.1")
        yield server
    finally:
        with _quiet():
            server.stop()


def _quiet() -> contextlib.AbstractContextManager[Any]:
    return contextlib.redirect_stdout(io.StringIO())
