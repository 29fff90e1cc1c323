"""Requests for the bytes of one version of one file, through a file system of fsspec.

fsspec's own reads trust the server. These make sure that each answer holds the bytes that were
asked for, from the same version of the file as the first.
"""

from __future__ import annotations

import asyncio
import contextlib
import errno
import itertools
import os
import re
import time
from abc import ABC, abstractmethod
from concurrent.futures import Future
from http import HTTPStatus
from typing import Any, NamedTuple

from h5bind._core.fetching import failures
from h5bind._core.fetching.failures import Failure

_IN_FLIGHT = 32  # requests for one file
_SILENCE = 30  # seconds after which a connection counts as dead
_CONTENT_RANGE = re.compile(r"bytes[ =](\d+)-(\d+)/(\d+)")
# The keys of fsspec's `info` whose values change with a file, the most reliable first.
_TAGS = ("generation", "ETag", "etag", "blob_id", "mtime", "LastModified", "modify", "created")
_CACHES_WITHOUT_INFO = ("CachingFileSystem", "WholeFileCacheFileSystem")

# A parent's connections, which their finalizers must not close in a child.
_inherited: list[Any] = []


class Version(NamedTuple):
    size: int
    tag: str | None  # an ETag or a time, if the server gives any


class Transport(ABC):
    """The requests for one file. It can be pickled, and starts afresh in a forked child."""

    is_concurrent = False  # whether `request` returns before the bytes have come

    def __init__(
        self, fs: Any, path: str, options: dict[str, Any], version: Version | None = None
    ) -> None:
        """`options` go with each request. Without a `version`, the first answer gives it."""
        self.fs, self.path, self.options, self.version = fs, path, options, version
        self._process = os.getpid()
        self._start()

    def __reduce__(self) -> tuple[Any, ...]:
        return transport_for, (self.fs, self.path, self.options, self.version)

    def beside(self, path: str) -> Transport:
        """Return a transport for another file of the same server."""
        self._enter_process()
        options = {key: value for key, value in self.options.items() if key != "version_id"}
        return type(self)(self.fs, path, options)

    def request(self, start: int, end: int) -> Future[bytes]:
        """Ask for a range, as far as the file has it. The result is the bytes or a `Failure`."""
        self._enter_process()
        return self._request(start, end)

    def confirm(self) -> None:
        """Raise a `Failure` unless the answers so far are from the first version of the file."""
        self._enter_process()
        for tries in itertools.count(1):
            try:
                # These would list the file's folder, which a web server need not have.
                fs = self.fs.fs if type(self.fs).__name__ in _CACHES_WITHOUT_INFO else self.fs
                fs.invalidate_cache(self.path)
                return self._accept(self._version_in(fs.info(self.path)))
            except Exception as error:
                failure = failures.of_error(error)
            time.sleep(failure.pause_after(tries))

    def require_other_thread(self) -> None:  # noqa: B027 (most need no thread of their own)
        """Raise a `Failure` if this is the thread that must run for answers to come."""

    def close(self) -> None:  # noqa: B027 (most have nothing to close)
        """Let go of whatever is held open. A later request opens it again."""

    @abstractmethod
    def _start(self) -> None:
        """Set up what belongs to one process."""

    @abstractmethod
    def _request(self, start: int, end: int) -> Future[bytes]: ...

    def _enter_process(self) -> None:
        """Give a forked child a file system of its own."""
        if self._process != os.getpid():
            _inherited.append(dict(vars(self)))
            self.fs = type(self.fs)(*self.fs.storage_args, **self.fs.storage_options)
            self._process = os.getpid()
            self._start()

    def _version_in(self, info: dict[str, Any]) -> Version:
        if info.get("type") == "directory":
            raise IsADirectoryError("it is a folder")
        if info.get("size") is None:
            raise Failure("its file system does not tell its size")
        return Version(info["size"], next((str(info[key]) for key in _TAGS if key in info), None))

    def _accept(self, version: Version) -> None:
        self.version = self.version or version
        if version != self.version:
            raise failures.changed()

    def _checked(self, data: bytes, start: int, end: int) -> bytes:
        assert self.version is not None
        wanted = min(end, self.version.size) - start
        if len(data) != wanted:
            raise failures.cut_short(len(data), wanted)
        return data


class BlockingTransport(Transport):
    """For file systems that block, such as FTP and ZIP. Many of them cannot serve two threads."""

    def _start(self) -> None:
        self._file: Any = None

    def close(self) -> None:
        if self._file is not None and self._process == os.getpid():
            self._file.close()
            self._file = None

    def _request(self, start: int, end: int) -> Future[bytes]:
        answer: Future[bytes] = Future()
        try:
            answer.set_result(self._read(start, end))
        except Failure as failure:
            answer.set_exception(failure)
        return answer

    def _read(self, start: int, end: int) -> bytes:
        if self.version is None:
            self.confirm()
        tries = 0
        while True:
            try:
                self._file = self._file or self.fs.open(self.path, "rb")
                self._file.seek(start)
                return self._checked(self._file.read(end - start), start, end)
            except Exception as error:
                self._file, failure = None, failures.of_error(error)
            self.confirm()  # a file that has shrunk gives short answers too
            time.sleep(failure.pause_after(tries := tries + 1))


class AsyncTransport(Transport):
    """For file systems that run on fsspec's event loop."""

    is_concurrent = True

    def _start(self) -> None:
        self._room = asyncio.Semaphore(_IN_FLIGHT)

    def require_other_thread(self) -> None:
        # The garbage collector may close a file on any thread, and closing may read.
        with contextlib.suppress(RuntimeError):  # no loop is running, or that of a parent
            if asyncio.get_running_loop() is self.fs.loop:
                raise Failure("the thread of fsspec's event loop cannot wait for a request")

    def _request(self, start: int, end: int) -> Future[bytes]:
        return asyncio.run_coroutine_threadsafe(self._persist(start, end), self.fs.loop)

    async def _persist(self, start: int, end: int) -> bytes:
        tries = 0
        async with self._room:  # also while pausing, which gives a busy server its rest
            while True:
                try:
                    return self._checked(await self._get(start, end), start, end)
                except Exception as error:
                    tries, failure = tries + 1, failures.of_error(error)
                await asyncio.sleep(failure.pause_after(tries))

    async def _get(self, start: int, end: int) -> bytes:
        if self.version is None:
            self._accept(self._version_in(await self.fs._info(self.path)))
        assert self.version is not None
        end = min(end, self.version.size)
        return await self.fs._cat_file(self.path, start=start, end=end) if start < end else b""


class _RangeTransport(AsyncTransport):
    """For servers each of whose answers says which bytes it holds, and of which version."""

    def confirm(self) -> None:
        pass

    def _accept_answer(self, start: int, end: int, content_range: str | None, tag: Any) -> None:
        found = _CONTENT_RANGE.fullmatch(content_range or "")
        if found is None:
            raise Failure(
                "the server does not honour Range, so it cannot send a part of the file: download "
                "the file, or put 'simplecache::' before its URL",
                errno.ESPIPE,
            )
        first, last, size = map(int, found.groups())
        self._accept(Version(size, None if tag is None else str(tag)))
        if (first, last + 1) != (start, min(end, size)):
            raise Failure(f"the server sent bytes {first}-{last} in place of {start}-{end - 1}")

    def _accept_refusal_of_range(self, start: int) -> None:
        """Only a file that is empty, or shorter than it was, lacks a range that we ask for."""
        if start:
            raise failures.changed()
        self._accept(Version(0, None))


class _IsEmpty(Exception):
    """Ends a request for a file that has no bytes."""


class HttpTransport(_RangeTransport):
    async def _get(self, start: int, end: int) -> bytes:
        import aiohttp

        async def examine(response: aiohttp.ClientResponse) -> None:
            try:
                self._examine(response, start, end)
            except BaseException:
                response.close()  # or its body, which may be the whole file, would be read
                raise

        options = {**self.fs.kwargs, **self.options}
        # A compressed answer's range would count the compressed bytes.
        options["headers"] = {**(options.get("headers") or {}), "Accept-Encoding": "identity"}
        options["raise_for_status"] = examine
        if "timeout" not in self.fs.client_kwargs:
            silence = aiohttp.ClientTimeout(sock_connect=_SILENCE, sock_read=_SILENCE)
            options.setdefault("timeout", silence)
        try:
            data: bytes = await self.fs._cat_file(self.path, start=start, end=end, **options)
        except _IsEmpty:
            return b""
        return data

    def _examine(self, response: Any, start: int, end: int) -> None:
        status, headers = response.status, response.headers
        if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            self._accept_refusal_of_range(start)
            raise _IsEmpty
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            raise failures.of_status(status, headers.get("Retry-After", ""))
        if (encoding := headers.get("Content-Encoding", "identity")) != "identity":
            raise Failure(f"the server sends it with Content-Encoding {encoding!r}: download it")
        content_range = headers.get("Content-Range")
        if status == HTTPStatus.OK and start == 0 and content_range is None:
            size = response.content_length
            if size == 0:
                self._accept(Version(0, None))
                raise _IsEmpty
            if size is not None and size <= end:  # the whole file is the range
                content_range = f"bytes 0-{size - 1}/{size}"
        if content_range is None and response.content_type == "text/html":
            raise Failure("the server sends a web page, perhaps to log in, in place of the file")
        tag = headers.get("ETag") or headers.get("Last-Modified")
        self._accept_answer(start, end, content_range, tag)


class S3Transport(_RangeTransport):
    async def _get(self, start: int, end: int) -> bytes:
        bucket, key, version = self.fs.split_path(self.path)
        version = self.options.get("version_id") or version
        asked = {"Bucket": bucket, "Key": key, "Range": f"bytes={start}-{end - 1}"}
        asked |= self.fs.req_kw | ({"VersionId": version} if version else {})
        try:
            answer = await self.fs._call_s3("get_object", **asked)
        except OSError as error:
            if failures.status_behind(error) != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                raise
            self._accept_refusal_of_range(start)
            return b""
        try:
            self._accept_answer(start, end, answer.get("ContentRange"), answer.get("ETag"))
            data: bytes = await answer["Body"].read()
        finally:
            answer["Body"].close()
        return data


def protocols_of(fs: Any) -> tuple[str, ...]:
    return (fs.protocol,) if isinstance(fs.protocol, str) else tuple(fs.protocol)


def transport_for(
    fs: Any, path: str, options: dict[str, Any], version: Version | None = None
) -> Transport:
    """Choose the transport that suits a file system. Pickles name this function."""
    kind: type[Transport] = BlockingTransport
    # A caching file system forwards what it lacks, so only its class tells what it is itself.
    if type(fs).async_impl and not fs.asynchronous:
        by_name = {"HTTPFileSystem": HttpTransport, "S3FileSystem": S3Transport}
        names = (cls.__name__ for cls in type(fs).__mro__)
        kind = next((by_name[name] for name in names if name in by_name), AsyncTransport)
    return kind(fs, path, options, version)
