"""Why a request failed, in words that hold no secret, and whether to try it again."""

from __future__ import annotations

import errno
from http import HTTPStatus
from typing import Any

from h5bind._core.fetching.urls import without_secrets

_PAUSES = (0.1, 0.3, 0.9, 2.7)  # seconds before each further try
_LONGEST_PAUSE = 20  # that a server may ask for
_MARK = "_is_failed_request"

_ERRNO_OF_STATUS = {
    401: errno.EACCES,
    403: errno.EACCES,
    404: errno.ENOENT,
    408: errno.ETIMEDOUT,
    410: errno.ENOENT,
}
_ERRNO_OF_CLASS: dict[type[Exception], int] = {
    FileNotFoundError: errno.ENOENT,
    PermissionError: errno.EACCES,
    IsADirectoryError: errno.EISDIR,
    TimeoutError: errno.ETIMEDOUT,
}
# Errors that are worth another try, unless they are also among the lasting ones.
# They are given by name, since aiohttp and botocore need not be installed.
_PASSING_CLASSES = {
    "ClientConnectionError",
    "ClientPayloadError",
    "ConnectionError",
    "HTTPClientError",
    "IncompleteReadError",
    "TimeoutError",
}
_LASTING_CLASSES = {"ClientSSLError", "SSLError"}


class Failure(Exception):
    """A request's failure. It never reaches the user, who gets its `error`."""

    def __init__(
        self, cause: str, number: int | None = None, *, may_pass: bool = False, pause: float = 0
    ) -> None:
        super().__init__(cause)
        self.number, self.may_pass, self.pause = number, may_pass, pause

    def error(self, action: str, name: str) -> OSError:
        message = f"Unable to {action} file {name!r} ({self})"
        error = OSError(message) if self.number is None else OSError(self.number, message)
        vars(error)[_MARK] = True
        return error

    def pause_after(self, tries: int) -> float:
        """Return how long to wait before another try, or raise if there is to be none."""
        if not self.may_pass:
            raise self
        if tries > len(_PAUSES):
            raise Failure(f"{self}, at each of {tries} tries", self.number)
        return max(_PAUSES[tries - 1], min(self.pause, _LONGEST_PAUSE))


def is_failed_request(error: BaseException) -> bool:
    """Whether an error is the network's or the server's, and so says nothing of the file."""
    return hasattr(error, _MARK)


def changed() -> Failure:
    return Failure("it has changed since it was opened: open it again", errno.ESTALE)


def cut_short(got: int, wanted: int) -> Failure:
    return Failure(f"the answer had {got} bytes in place of {wanted}", may_pass=True)


def of_status(status: int, retry_after: str = "") -> Failure:
    if status == HTTPStatus.PRECONDITION_FAILED:
        return changed()
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    return Failure(
        f"the server answered {status} {phrase}".rstrip(),
        _ERRNO_OF_STATUS.get(status),
        may_pass=status in (408, 429) or status >= 500,
        pause=int(retry_after) if retry_after.isdecimal() else 0,
    )


def status_behind(error: BaseException) -> int | None:
    """Return the HTTP status in an error of aiohttp or botocore, which may have been wrapped."""
    for cause in (error, error.__cause__):
        response: Any = getattr(cause, "response", None)
        if isinstance(response, dict):
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        else:
            status = getattr(cause, "status", None)
        if isinstance(status, int) and status >= 400:
            return status
    return None


def of_error(error: Exception) -> Failure:
    """Describe whatever a file system has raised. The result does not refer to the original."""
    if isinstance(error, Failure):
        return Failure(str(error), error.number, may_pass=error.may_pass, pause=error.pause)
    if status := status_behind(error):
        return of_status(status)
    classes = {cls.__name__ for cls in type(error).__mro__}
    number = next((code for cls, code in _ERRNO_OF_CLASS.items() if isinstance(error, cls)), None)
    said = without_secrets(str(error)).partition("\n")[0]
    return Failure(
        f"{type(error).__name__}: {said}".removesuffix(": "),
        number,
        may_pass=bool(classes & _PASSING_CLASSES) and not classes & _LASTING_CLASSES,
    )
