"""Runs the app on a socket, and takes its connections within their budgets."""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from faceauth.errors import SettingsError
from faceauth.server import limits
from faceauth.server.connections import Connection, Connections
from faceauth.server.proxy import BehindProxy

SWEEP_SECONDS = 0.5
SHUTDOWN_SECONDS = 10


def listen(host: str, port: int, *, protected: bool) -> socket.socket:
    """`protected` says that TLS, here or at a proxy, covers the faces and keys on the wire."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (protected or ipaddress.ip_address(address[0]).is_loopback):
            raise SettingsError(
                f"{host} is not a loopback address, so faces and keys would cross the network in clear; "
                "give --tls-cert and --tls-key, or --proxy with the address of a proxy that ends TLS"
            )
        return socket.create_server(address, family=family, backlog=2 * limits.MAX_CONNECTIONS)
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"cannot listen on {host}:{port}: {error}") from error


def server_for(
    app: ASGIApp,
    *,
    certificate: Path | None = None,
    key: Path | None = None,
    proxy: str | None = None,
) -> uvicorn.Server:
    config = uvicorn.Config(
        app if proxy is None else BehindProxy(app, proxy),
        ssl_certfile=certificate,
        ssl_keyfile=key,
        proxy_headers=False,
        ws=_BoundedWebSocket,
        ws_max_size=limits.MAX_FRAME_BYTES,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        access_log=False,
        server_header=False,
        log_config=None,
    )
    try:
        config.load()
    except (OSError, ssl.SSLError) as error:
        raise SettingsError(
            f"cannot use the certificate {certificate} with the key {key}: {error}"
        ) from error
    return _Server(config)


class _Server(uvicorn.Server):
    """Accepts for itself: Uvicorn does not see a connection until its TLS handshake is over."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self._connections = Connections()
        self._tasks: set[asyncio.Task[None]] = set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets=[])
        for listening in sockets or []:
            self._start(self._accept(listening))
        self._start(self._sweep())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await super().shutdown(sockets)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _accept(self, listening: socket.socket) -> None:
        listening.setblocking(False)
        while True:
            try:
                link, address = await asyncio.get_running_loop().sock_accept(listening)
            except ConnectionError:
                continue
            except OSError:  # Out of files, until the dropped connections have closed.
                await asyncio.sleep(0.05)
                continue
            connection = Connection(link, address[0])
            self._connections.add(connection)
            self._start(self._connect(link, connection))
            await asyncio.sleep(0)

    async def _connect(self, link: socket.socket, connection: Connection) -> None:
        state = self.lifespan.state | {"faceauth_connection": connection}
        protocol = partial(_BoundedHttp, self.config, self.server_state, state)
        loop = asyncio.get_running_loop()
        with suppress(OSError):  # It has gone, or its handshake has failed.
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await loop.connect_accepted_socket(protocol, link, ssl=self.config.ssl)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            self._connections.drop_overdue()


class _BoundedHttp(HttpToolsProtocol):
    """Uvicorn's fast parser would keep headers, and pipelined requests, without end."""

    _not_body = 0

    def data_received(self, data: bytes | memoryview) -> None:
        self._not_body += len(data)
        super().data_received(data)
        self._not_body = max(0, self._not_body)
        if self._not_body > limits.MAX_HEAD_BYTES:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= limits.MAX_PIPELINED:
            raise OverflowError  # The parser stops, and Uvicorn closes the connection.
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._not_body -= len(body) + len(body) // 32  # With room for the framing of chunks.
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._not_body = 0
        super().on_response_complete()


class _BoundedWebSocket(WebSocketsSansIOProtocol):
    """A stranger has only a token to send."""

    _from_stranger = 0

    def data_received(self, data: bytes) -> None:
        if self.app_state["faceauth_connection"].is_stranger:
            self._from_stranger += len(data)
        if self._from_stranger > limits.MAX_HEAD_BYTES:
            self.transport.abort()
        else:
            super().data_received(data)
