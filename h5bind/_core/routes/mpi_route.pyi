from collections.abc import Callable
from typing import TypeVar, final

from h5bind._core.mpi.mpi_files import ParallelFile
from h5bind._core.runtime.identifiers import ObjectID

_Result = TypeVar("_Result")

class Refusal(BaseException): ...

@final
class CollectiveCall:
    def __init__(
        self,
        file: ParallelFile,
        dataset: ObjectID,
        writing: bool,
        agree: Callable[[BaseException | None], None],
    ) -> None: ...
    def run(self, function: Callable[[], _Result]) -> _Result: ...
    def stand_by(self) -> None: ...
    def join(self) -> int: ...

def is_within_call() -> bool: ...
