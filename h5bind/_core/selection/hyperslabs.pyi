from h5bind._core.runtime.identifiers import ObjectID
from h5bind._core.selection.indices import Selection

def select(space: ObjectID, selection: Selection) -> None: ...
