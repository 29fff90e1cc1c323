from collections.abc import Iterator
from typing import Any

def rows_of(dataset: Any, length: int) -> Iterator[Any]: ...
