from typing import Any

from h5bind._core.runtime.identifiers import ObjectID

def write(dataset: ObjectID, key: Any, value: Any, orthogonal: bool = False) -> None: ...
