from h5bind._core.identifiers import ObjectID
from h5bind._core.selection import Selection

def select(space: ObjectID, selection: Selection) -> None: ...
