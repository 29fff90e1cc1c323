"""How the ranks that share a file agree on each collective call before libhdf5 sees it.

Every rank states what it is about to do. If all say the same, that costs one reduction of three
integers. Otherwise they exchange their statements, and each draws the same conclusion from them.

Every kind of call goes through the same reduction, so calls that do not belong together still meet.
A rank that is closing the file or leaving a collective block stays in the rounds until the others
are too: one that unwinds from an exception thus gives them an error, and not an endless wait.
For that to hold whichever file they go on to use, files on the same ranks share one communicator.
"""

from __future__ import annotations

import builtins
import contextlib
import enum
import hashlib
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from h5bind._core.runtime.mpi_library import load_mpi

PATIENCE_SECONDS = 10.0
_MOST_LISTED = 4


class Role(enum.IntEnum):
    """Of two ranks that are waiting for the others, the one with the higher role has its way."""

    ACTING = 0
    LEAVING = 1
    CLOSING = 2


class Failure(NamedTuple):
    """An exception, in a form that any rank can raise."""

    kind: str
    text: str

    @classmethod
    def of(cls, error: BaseException | None) -> Failure | None:
        if error is None:
            return None
        # The first built-in class that takes a message alone.
        kind = next(
            (
                base.__name__
                for base in type(error).__mro__
                if getattr(builtins, base.__name__, None) is base
                and issubclass(base, Exception)
                and not issubclass(base, UnicodeError | BaseExceptionGroup)
            ),
            "RuntimeError",
        )
        name = type(error).__name__
        return cls(kind, str(error) if name == kind and str(error) else f"{name}: {error}")


class Statement(NamedTuple):
    """What a rank is about to do. The ranks compare `call` and `arguments`."""

    role: Role
    action: str
    address: int = 0  # of the object that is acted on
    arguments: tuple[tuple[str, str], ...] = ()
    subject: Callable[[], str] | str = ""  # that object in words, only worked out for a message
    failure: Failure | None = None
    idle_for: tuple[tuple[int, int], ...] = ()  # the places whose transfers a leaving rank joins
    file: int = 0  # filled in by `Ranks`

    @property
    def place(self) -> tuple[int, int]:
        return self.file, self.address

    @property
    def call(self) -> tuple[Role, str, tuple[int, int]]:
        return self.role, self.action, self.place


class Ranks:
    """The processes that have one file open. `file` tells it from others on the communicator."""

    def __init__(self, comm: Any, file: int = 0) -> None:
        self.comm = comm
        self.file = file
        self.rank: int = comm.rank
        self.size: int = comm.size
        self._mpi = load_mpi()

    def are(self, comm: Any) -> bool:
        """Whether a communicator has the same processes, in the same order."""
        return self._mpi.Comm.Compare(self.comm, comm) in (self._mpi.IDENT, self._mpi.CONGRUENT)

    def poll(self, mine: Statement) -> list[Statement] | None:
        """Return every rank's statement, or None if all are alike and none has a failure."""
        mine = mine._replace(file=self.file)
        text = ascii((mine.call, mine.arguments))
        digest = hashlib.blake2b(text.encode(), digest_size=7).digest()
        number = int.from_bytes(digest)
        votes = np.array([number, -number, mine.failure is not None], np.int64)
        self.comm.Allreduce(self._mpi.IN_PLACE, votes, self._mpi.MAX)
        highest, minus_lowest, failed = votes.tolist()
        if highest == -minus_lowest and not failed:
            return None
        if not isinstance(mine.subject, str):
            mine = mine._replace(subject=mine.subject())
        statements: list[Statement] = self.comm.allgather(mine)
        return statements

    def agree(self, mine: Statement, error: BaseException | None = None) -> None:
        """Raise on every rank unless all make this call; `error` is why this one cannot."""
        statements = self.poll(mine._replace(failure=Failure.of(error)))
        if statements is not None and (problem := objection(statements)) is not None:
            if error is not None and not isinstance(error, Exception):
                raise error
            raise problem from error

    def wait_for_all(
        self,
        mine: Statement,
        error: BaseException | None,
        join: Callable[[Statement], None] | None = None,
    ) -> Exception | None:
        """Stay until every rank is leaving or closing, and return what went wrong elsewhere.

        `join` takes part in a transfer that the others make meanwhile. This raises if the others
        are closing another file, for then neither can be closed.
        """
        if error is None:
            return self._wait(mine, join)
        # The others may be in an MPI call of the program's own, and then never come.
        alarm = threading.Timer(PATIENCE_SECONDS, self._show, (error,))
        with contextlib.suppress(RuntimeError):  # no thread starts while Python is ending
            alarm.start()
        try:
            return self._wait(mine._replace(failure=Failure.of(error)), join)
        finally:
            alarm.cancel()

    def _show(self, error: BaseException) -> None:
        start = f"h5bind: rank {self.rank} is waiting for the others after this exception:"
        print("".join([start, "\n", *traceback.format_exception(error)]), file=sys.stderr)

    def _wait(self, mine: Statement, join: Callable[[Statement], None] | None) -> Exception | None:
        first_problem = None
        while (statements := self.poll(mine)) is not None:
            roles = {statement.role for statement in statements}
            problem = objection(statements)
            if roles == {Role.CLOSING} and any(s.file != self.file for s in statements):
                assert problem is not None
                # One that is unwinding waits for the others to unwind too, unless they already are.
                if mine.failure is None or all(s.failure is not None for s in statements):
                    raise problem
            elif roles == {mine.role} or max(roles) > mine.role:
                return first_problem if mine.role == Role.CLOSING else problem
            if problem is None and join is not None:
                join(next(s for s in statements if s.role == Role.ACTING))
            first_problem = first_problem or problem
        return first_problem if mine.role == Role.CLOSING else None


def objection(statements: Sequence[Statement]) -> Exception | None:
    """Return the error that these statements amount to, or None if the call can go ahead."""
    failed = [(rank, s.failure) for rank, s in enumerate(statements) if s.failure is not None]
    if failed:
        rank, failure = failed[0]
        alike = [other for other, theirs in failed if theirs == failure]
        message = f"On {_named(alike)}: {failure.text}"
        if others := [other for other, theirs in failed if theirs != failure]:
            message += f" (it also failed on {_named(others)})"
        if statements[rank].role != Role.ACTING:
            where = f"{statements[rank].action} {statements[rank].subject}"
            return RuntimeError(f"{message} (an exception, which made it {where})")
        error: Exception = getattr(builtins, failure.kind)(message)
        return error

    first = next((s for s in statements if s.role == Role.ACTING), statements[0])
    is_transfer = first.action in (READ, WRITE)
    present = [
        (rank, s)
        for rank, s in enumerate(statements)
        if not (is_transfer and first.place in s.idle_for)
    ]
    if any(s.call != first.call for _, s in present):
        calls = _compared((rank, f"{s.action} {s.subject}") for rank, s in present)
        return RuntimeError(f"Every rank must make the same collective call, but got: {calls}")
    for name in dict.fromkeys(name for _, s in present for name, _ in s.arguments):
        values = [(rank, dict(s.arguments).get(name, "nothing")) for rank, s in present]
        if len({value for _, value in values}) > 1:
            return ValueError(
                f"Unable to {first.action} {first.subject}: every rank must give the same {name}, "
                f"but got {_compared(values)}{_ADVICE.get(name, '')}"
            )
    return None


READ, WRITE = "read", "write to"

_ADVICE = {"data": ". To join a block from each rank, use create_distributed()"}


def _compared(values: Iterable[tuple[int, str]]) -> str:
    holders: dict[str, list[int]] = {}
    for rank, value in values:
        holders.setdefault(value, []).append(rank)
    parts = [f"{value} on {_named(ranks)}" for value, ranks in holders.items()]
    return "; ".join(parts[:_MOST_LISTED] + ["..."] * (len(parts) > _MOST_LISTED))


def _named(ranks: list[int]) -> str:
    listed = ", ".join(f"rank {rank}" for rank in ranks[:_MOST_LISTED])
    more = len(ranks) - _MOST_LISTED
    return f"{listed} and {more} more" if more > 0 else listed
