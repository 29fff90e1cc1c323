from collections.abc import Sequence
from typing import Any, final

@final
class Selection:
    def __init__(self, shape: Sequence[int], key: Any) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def size(self) -> int: ...
