from typing import Final, Generic, TypeVar, overload, type_check_only

from h5bind._low._plist_access import PropDAID as PropDAID
from h5bind._low._plist_access import PropDXID as PropDXID
from h5bind._low._plist_access import PropFAID as PropFAID
from h5bind._low._plist_access import PropLAID as PropLAID
from h5bind._low._plist_base import PropClassID as PropClassID
from h5bind._low._plist_base import PropID as PropID
from h5bind._low._plist_base import PropInstanceID as PropInstanceID
from h5bind._low._plist_creation import PropCopyID as PropCopyID
from h5bind._low._plist_creation import PropCreateID as PropCreateID
from h5bind._low._plist_creation import PropDCID as PropDCID
from h5bind._low._plist_creation import PropFCID as PropFCID
from h5bind._low._plist_creation import PropGCID as PropGCID
from h5bind._low._plist_creation import PropLCID as PropLCID
from h5bind._low._plist_creation import PropOCID as PropOCID
from h5bind._low._plist_creation import PropTCID as PropTCID

_List = TypeVar("_List", bound=PropInstanceID)

# Lets a type checker tell from the constant which kind of list `create` returns.
@type_check_only
class _ClassOf(PropClassID, Generic[_List]): ...

DEFAULT: Final[None]
CRT_ORDER_TRACKED: Final[int]
CRT_ORDER_INDEXED: Final[int]

NO_CLASS: Final[PropClassID]
OBJECT_CREATE: Final[_ClassOf[PropOCID]]
OBJECT_COPY: Final[_ClassOf[PropCopyID]]
FILE_CREATE: Final[_ClassOf[PropFCID]]
FILE_ACCESS: Final[_ClassOf[PropFAID]]
GROUP_CREATE: Final[_ClassOf[PropGCID]]
DATASET_CREATE: Final[_ClassOf[PropDCID]]
DATASET_ACCESS: Final[_ClassOf[PropDAID]]
DATASET_XFER: Final[_ClassOf[PropDXID]]
LINK_CREATE: Final[_ClassOf[PropLCID]]
LINK_ACCESS: Final[_ClassOf[PropLAID]]

@overload
def create(cls: _ClassOf[_List]) -> _List: ...
@overload
def create(cls: PropClassID) -> PropInstanceID: ...
