"""An HTTP server on loopback that records what it is sent."""

import json
import ssl
import sys
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Callable, Iterator, Mapping
from urllib.parse import parse_qs, urlsplit

from .waiting import TIMEOUT, wait_for


@dataclass
class Request:
    method: str
    target: str  # as sent: with the query, and a whole URL when we are the proxy
    path: str
    query: dict[str, list[str]]
    headers: Message
    body: bytes
    time: float
    handler: BaseHTTPRequestHandler  # for the client's address, or to write raw bytes

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass
class Response:
    """A dict or a list is sent as JSON, and an iterator of bytes in chunks."""

    status: int = 200
    body: str | bytes | dict[str, Any] | list[Any] | Iterator[bytes] = b""
    headers: Mapping[str, str] = field(default_factory=dict)


# A status alone will do. None closes the connection with nothing more sent.
Answer = Response | int | None
Handler = Callable[[Request], Answer]


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "HttpServer"

    def serve(self) -> None:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answer(Request(self.command, self.path, url.path, parse_qs(url.query),
                                            self.headers, body, time.time(), self))
        if answer is None:
            self.close_connection = True
        else:
            self.respond(Response(answer) if isinstance(answer, int) else answer)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_CONNECT = serve

    def respond(self, response: Response) -> None:
        body, headers = response.body, dict(response.headers)
        if isinstance(body, (dict, list)):
            body = json.dumps(body)
            headers.setdefault("Content-Type", "application/json")
        if isinstance(body, str):
            body = body.encode()
        if isinstance(body, bytes):
            headers.setdefault("Content-Length", str(len(body)))
        else:
            headers["Transfer-Encoding"] = "chunked"
        self.send_response(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "HEAD":
            return
        if isinstance(body, bytes):
            self.wfile.write(body)
            return
        for chunk in filter(None, body):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        pass


class HttpServer(ThreadingHTTPServer):
    """Answers 200 to any path that has no route. Serves inside a `with` block."""

    request_queue_size = 1024

    def __init__(self, host: str = "127.0.0.1", port: int = 0,
                 tls: ssl.SSLContext | None = None) -> None:
        super().__init__((host, port), _Connection)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True,
                                          do_handshake_on_connect=False)
        self.port = self.server_port
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.port}"
        self.requests: list[Request] = []
        self.default: Handler = lambda request: 200
        self._routes: dict[str, Handler] = {}
        self._gates: list[threading.Event] = []

    def url(self, path: str = "/") -> str:
        return self.origin + path

    def route(self, path: str, *answers: Answer | Handler) -> str:
        """Give these answers in turn, and the last from then on. Returns the path's URL."""
        turns = iter(answers)

        def handle(request: Request) -> Answer:
            answer = next(turns, answers[-1])
            return answer(request) if callable(answer) else answer

        self._routes[path] = handle
        return self.url(path)

    def hold(self, path: str, answer: Answer = 200) -> threading.Event:
        """Keep the path's requests waiting until the returned event is set."""
        gate = threading.Event()
        self._gates.append(gate)
        self.route(path, lambda request: answer if gate.wait() else None)
        return gate

    def received(self, path: str | None = None) -> list[Request]:
        return [request for request in self.requests if path in (None, request.path)]

    def wait_for(self, path: str | None = None, count: int = 1,
                 timeout: float = TIMEOUT) -> list[Request]:
        wait_for(lambda: len(self.received(path)) >= count, timeout,
                 f"{count} requests to {path or 'any path'}")
        return self.received(path)

    def answer(self, request: Request) -> Answer:
        self.requests.append(request)
        return self._routes.get(request.path, self.default)(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients may hang up whenever they like.
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)

    def __enter__(self) -> "HttpServer":
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        for gate in self._gates:
            gate.set()
        self.shutdown()
        self.server_close()
