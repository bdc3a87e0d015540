"""Taking a photo from a request, in memory alone and within limits."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

_HOW_TO_SEND = "Send one photo's bytes as the body, or as the only file of a form."


@dataclass(frozen=True)
class Limits:
    """What the service refuses.

    Attributes:
        body_bytes: Of one request.
        pixels: Of one photo.
        waiting: Photos that have arrived whole and are not yet answered.
        held_bytes: Of all requests together, arriving or waiting.
        silent_seconds: Between two parts of an upload.
        upload_seconds: For a whole upload.
    """

    body_bytes: int = 64_000_000
    pixels: int = 110_000_000
    waiting: int = 64
    held_bytes: int = 1_000_000_000
    silent_seconds: float = 15
    upload_seconds: float = 120


@dataclass(frozen=True)
class Upload:
    """A photo's bytes, and the name that a form gave it."""

    content: bytes
    name: str | None = None


class Intake:
    """Counts what the service holds. Only the event loop's thread uses it.

    An upload takes a place in the queue only once it is whole, so a slow one keeps nobody out.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._waiting = self._held_bytes = 0

    @asynccontextmanager
    async def upload(self, request: Request) -> AsyncIterator[Upload]:
        """A request's photo, which counts against the limits until the block ends."""
        self._check_size(int(request.headers.get("content-length", 0)))
        self._check_room()
        sizes: list[int] = []
        try:
            upload = await self._read(request, self._body(request, sizes))
            with self._place_in_queue():
                yield upload
        finally:
            self._held_bytes -= sum(sizes)

    async def _read(self, request: Request, body: AsyncGenerator[bytes, None]) -> Upload:
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            if content := b"".join([part async for part in body]):
                return Upload(content)
            raise HTTPException(400, f"The request is empty. {_HOW_TO_SEND}")
        parser = MultiPartParser(request.headers, body, max_files=1, max_fields=16)
        # By default a file over 1 MB is written to disk.
        parser.spool_max_size = self._limits.body_bytes
        try:
            form = await parser.parse()
        except (MultiPartException, ValueError):
            raise HTTPException(400, f"The form cannot be used. {_HOW_TO_SEND}") from None
        try:
            for _, part in form.multi_items():
                if isinstance(part, UploadFile):
                    return Upload(await part.read(), part.filename)
        finally:
            await form.close()
        raise HTTPException(400, f"The form has no file. {_HOW_TO_SEND}")

    async def _body(self, request: Request, sizes: list[int]) -> AsyncGenerator[bytes, None]:
        """The body as it arrives. The size of each part is added to ``sizes``."""
        parts, received = request.stream(), 0
        deadline = time.monotonic() + self._limits.upload_seconds
        while True:
            patience = min(self._limits.silent_seconds, deadline - time.monotonic())
            try:
                part = await asyncio.wait_for(anext(parts, b""), patience)
            except (asyncio.TimeoutError, ClientDisconnect):
                closing = {"Connection": "close"}
                raise HTTPException(408, "The upload stalled. Send it again.", closing) from None
            if not part:
                return
            sizes.append(len(part))
            self._held_bytes += len(part)
            self._check_size(received := received + len(part))
            self._check_room()
            yield part

    @contextmanager
    def _place_in_queue(self) -> Iterator[None]:
        self._check_room()
        self._waiting += 1
        try:
            yield
        finally:
            self._waiting -= 1

    def _check_size(self, size: int) -> None:
        if size > (limit := self._limits.body_bytes):
            raise HTTPException(413, f"The request is over {limit / 1e6:g} MB. Scale it down.")

    def _check_room(self) -> None:
        if self._waiting >= self._limits.waiting or self._held_bytes > self._limits.held_bytes:
            raise HTTPException(503, "The service is full. Try again.", {"Retry-After": "1"})
