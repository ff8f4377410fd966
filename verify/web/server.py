"""The workbench's HTTP server.

It listens on loopback alone. Every address starts with a token that is new for each run, and a request must
also name this server as its Host and, if it has one, its Origin. So no other site or user can drive it.
"""

import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from verify.model.errors import InputError
from verify.web import forms
from verify.web.encoding import Style, editable
from verify.web.examples import examples
from verify.web.folder import EXAMPLES, Conflict, Folder, confined
from verify.web.pool import Pool
from verify.web.replies import Json, refusal

LOOPBACK, USUAL_PORT = "127.0.0.1", 8437
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, pool: Pool) -> None:
        super().__init__(config)
        self._pool = pool

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._pool.close()  # First, so that each request under way gets its answer and ends.
        await super().shutdown(sockets)


class Workbench:
    def __init__(self, root: Path, *, port: int | None, seconds: float, megabytes: int) -> None:
        self.folder = Folder(root.resolve())
        self.pool = Pool(self.folder.root, seconds, megabytes)
        self._socket = _listening(port)
        self._port, self._token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.url = f"http://{LOOPBACK}:{self._port}/{self._token}/"
        config = uvicorn.Config(self._guarded(self._app()), log_level="warning", ws="none", lifespan="off")
        self.server = _Server(config, self.pool)

    def serve(self) -> None:
        """Until Ctrl-C."""
        self.pool.warm_up()
        with self._socket, suppress(KeyboardInterrupt):
            self.server.run([self._socket])

    def _app(self) -> Starlette:
        routes = [
            Route("/api/setup", self._setup),
            Route("/api/files", self._files),
            Route("/api/file", self._file),
            Route("/api/decode", self._decode, methods=["POST"]),
            Route("/api/changed", self._changed, methods=["POST"]),
            Route("/api/save", self._save, methods=["POST"]),
            Route("/api/task", self._task, methods=["POST"]),
            Mount("/report", StaticFiles(packages=[("verify.report", "static")])),
            Mount("/", StaticFiles(packages=[("verify.web", "static")], html=True)),
        ]
        refused: Callable[..., Response] = lambda _, error: JSONResponse(refusal(error), 400)  # noqa: E731
        return Starlette(
            routes=[Mount(f"/{self._token}", routes=routes)],
            exception_handlers={InputError: refused, OSError: refused},
        )

    def _guarded(self, app: ASGIApp) -> ASGIApp:
        async def guard(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    MutableHeaders(scope=message).update(_HEADERS)
                await send(message)

            turned_away = PlainTextResponse("Open the address that 'verify serve' printed.", 403)
            await (app if self._admits(scope) else turned_away)(scope, receive, send_with_headers)

        return guard

    def _admits(self, scope: Scope) -> bool:
        headers, token = Headers(scope=scope), scope["raw_path"].removeprefix(b"/").partition(b"/")[0]
        host = headers.get("host")
        return (
            host in (f"{LOOPBACK}:{self._port}", f"localhost:{self._port}")
            and headers.get("origin") in (None, f"http://{host}")
            and secrets.compare_digest(token, self._token.encode())
        )

    def _setup(self, _: Request) -> Response:
        commands = [forms.form(name) for name in forms.COMMANDS]
        return JSONResponse(
            {"folder": str(self.folder.root), "commands": commands, "examples": [*examples(self.folder)]}
        )

    def _files(self, _: Request) -> Response:
        own = self.folder.names()
        shipped, copies = set(self.folder.names(EXAMPLES)) - set(own), filter(self.folder.hides_example, own)
        return JSONResponse({"own": own, "examples": sorted(shipped), "copies": list(copies)})

    def _file(self, request: Request) -> Response:
        return JSONResponse(self.folder.read(request.query_params.get("name", "")))

    async def _decode(self, request: Request) -> Response:
        data, name = await request.body(), request.query_params.get("name", "")
        return JSONResponse({"text": editable(data, name), "style": Style.of(data, name)})

    async def _changed(self, request: Request) -> Response:
        match await _body(request):
            case {"stamps": dict(stamps), "drafts": dict(drafts)}:
                drafts = {confined(name): text for name, text in drafts.items()}
                return JSONResponse(await run_in_threadpool(self.folder.changed, stamps, drafts))
        raise InputError("give the stamps of an answer, and the drafts")

    async def _save(self, request: Request) -> Response:
        match body := await _body(request):
            case {"name": str(name), "text": str(text), "version": str() | None as version}:
                style = Style(*body["style"]) if body.get("style") else None
                try:
                    version = self.folder.save(name, text, version, style, replace=bool(body.get("replace")))
                except Conflict as conflict:
                    return JSONResponse({"conflict": str(conflict), "version": conflict.version})
                return JSONResponse({"version": version, "hidesExample": self.folder.hides_example(name)})
        raise InputError("to save, give a name, a text and a version")

    async def _task(self, request: Request) -> Response:
        return StreamingResponse(self.pool.replies(await _body(request)), media_type="application/x-ndjson")


async def _body(request: Request) -> Json:
    with suppress(ValueError):
        if isinstance(body := await request.json(), dict):
            return body
    raise InputError("the request is not a JSON object")


def _listening(port: int | None) -> socket.socket:
    """The usual port is preferred, since a browser keeps unsaved edits for each port."""
    if port is None:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, USUAL_PORT))
    try:
        return socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        raise InputError(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None
