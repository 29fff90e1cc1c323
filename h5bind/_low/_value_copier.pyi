from typing import final

from h5bind._core.runtime.identifiers import ObjectID

@final
class ValueCopier:
    def __init__(
        self,
        source: ObjectID,
        target: ObjectID,
        addresses: dict[int, int],
        keeps_others: bool = False,
        dxpl: ObjectID | None = None,
    ) -> None: ...
    @property
    def dangling(self) -> int: ...
    def targets_in(self, holder: ObjectID, space: ObjectID | None = None) -> list[int]: ...
    def copy_attribute(
        self, attribute: ObjectID, owner: ObjectID, datatype: ObjectID, drops_nulls: bool = False
    ) -> None: ...
    def copy_selection(self, source: ObjectID, target: ObjectID, space: ObjectID) -> None: ...
    def redirect_fill_value(self, dcpl: ObjectID, datatype: ObjectID) -> None: ...
