from collections.abc import Callable
from typing import TypeVar, final

from h5bind._core.identifiers import ObjectID
from h5bind._core.parallel_files import ParallelFile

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
