from typing import Any, Final

from _typeshed import ReadableBuffer
from numpy.typing import DTypeLike, NDArray

from h5bind._core.runtime.config import H5PYConfig
from h5bind._core.runtime.identifiers import ObjectID
from h5bind._core.types.special_dtypes import check_complex_dtype as check_complex_dtype
from h5bind._core.types.special_dtypes import check_dtype as check_dtype
from h5bind._core.types.special_dtypes import check_enum_dtype as check_enum_dtype
from h5bind._core.types.special_dtypes import check_opaque_dtype as check_opaque_dtype
from h5bind._core.types.special_dtypes import check_ref_dtype as check_ref_dtype
from h5bind._core.types.special_dtypes import check_string_dtype as check_string_dtype
from h5bind._core.types.special_dtypes import check_vlen_dtype as check_vlen_dtype
from h5bind._core.types.special_dtypes import complex_compat_dtype as complex_compat_dtype
from h5bind._core.types.special_dtypes import enum_dtype as enum_dtype
from h5bind._core.types.special_dtypes import opaque_dtype as opaque_dtype
from h5bind._core.types.special_dtypes import ref_dtype as ref_dtype
from h5bind._core.types.special_dtypes import regionref_dtype as regionref_dtype
from h5bind._core.types.special_dtypes import special_dtype as special_dtype
from h5bind._core.types.special_dtypes import string_dtype as string_dtype
from h5bind._core.types.special_dtypes import string_info as string_info
from h5bind._core.types.special_dtypes import vlen_dtype as vlen_dtype
from h5bind._low._type_classes import TypeArrayID as TypeArrayID
from h5bind._low._type_classes import TypeAtomicID as TypeAtomicID
from h5bind._low._type_classes import TypeBitfieldID as TypeBitfieldID
from h5bind._low._type_classes import TypeComplexID as TypeComplexID
from h5bind._low._type_classes import TypeCompositeID as TypeCompositeID
from h5bind._low._type_classes import TypeCompoundID as TypeCompoundID
from h5bind._low._type_classes import TypeEnumID as TypeEnumID
from h5bind._low._type_classes import TypeFloatID as TypeFloatID
from h5bind._low._type_classes import TypeID as TypeID
from h5bind._low._type_classes import TypeIntegerID as TypeIntegerID
from h5bind._low._type_classes import TypeOpaqueID as TypeOpaqueID
from h5bind._low._type_classes import TypeReferenceID as TypeReferenceID
from h5bind._low._type_classes import TypeStringID as TypeStringID
from h5bind._low._type_classes import TypeTimeID as TypeTimeID
from h5bind._low._type_classes import TypeVlenID as TypeVlenID
from h5bind._low.h5p import PropID

# COMPLEX and the complex types exist only with HDF5 2.0 or later.
NO_CLASS: Final[int]
INTEGER: Final[int]
FLOAT: Final[int]
TIME: Final[int]
STRING: Final[int]
BITFIELD: Final[int]
OPAQUE: Final[int]
COMPOUND: Final[int]
REFERENCE: Final[int]
ENUM: Final[int]
VLEN: Final[int]
ARRAY: Final[int]
COMPLEX: Final[int]
ORDER_LE: Final[int]
ORDER_BE: Final[int]
ORDER_VAX: Final[int]
ORDER_NONE: Final[int]
ORDER_NATIVE: Final[int]
SGN_NONE: Final[int]
SGN_2: Final[int]
PAD_ZERO: Final[int]
PAD_ONE: Final[int]
PAD_BACKGROUND: Final[int]
NORM_IMPLIED: Final[int]
NORM_MSBSET: Final[int]
NORM_NONE: Final[int]
CSET_ASCII: Final[int]
CSET_UTF8: Final[int]
STR_NULLTERM: Final[int]
STR_NULLPAD: Final[int]
STR_SPACEPAD: Final[int]
VARIABLE: Final[int]
DIR_DEFAULT: Final[int]
DIR_ASCEND: Final[int]
DIR_DESCEND: Final[int]
BKG_NO: Final[int]
BKG_TEMP: Final[int]
BKG_YES: Final[int]

STD_I8LE: Final[TypeIntegerID]
STD_I8BE: Final[TypeIntegerID]
STD_I16LE: Final[TypeIntegerID]
STD_I16BE: Final[TypeIntegerID]
STD_I32LE: Final[TypeIntegerID]
STD_I32BE: Final[TypeIntegerID]
STD_I64LE: Final[TypeIntegerID]
STD_I64BE: Final[TypeIntegerID]
STD_U8LE: Final[TypeIntegerID]
STD_U8BE: Final[TypeIntegerID]
STD_U16LE: Final[TypeIntegerID]
STD_U16BE: Final[TypeIntegerID]
STD_U32LE: Final[TypeIntegerID]
STD_U32BE: Final[TypeIntegerID]
STD_U64LE: Final[TypeIntegerID]
STD_U64BE: Final[TypeIntegerID]
STD_B8LE: Final[TypeBitfieldID]
STD_B8BE: Final[TypeBitfieldID]
STD_B16LE: Final[TypeBitfieldID]
STD_B16BE: Final[TypeBitfieldID]
STD_B32LE: Final[TypeBitfieldID]
STD_B32BE: Final[TypeBitfieldID]
STD_B64LE: Final[TypeBitfieldID]
STD_B64BE: Final[TypeBitfieldID]
IEEE_F32LE: Final[TypeFloatID]
IEEE_F32BE: Final[TypeFloatID]
IEEE_F64LE: Final[TypeFloatID]
IEEE_F64BE: Final[TypeFloatID]
UNIX_D32LE: Final[TypeTimeID]
UNIX_D32BE: Final[TypeTimeID]
UNIX_D64LE: Final[TypeTimeID]
UNIX_D64BE: Final[TypeTimeID]
NATIVE_INT8: Final[TypeIntegerID]
NATIVE_INT16: Final[TypeIntegerID]
NATIVE_INT32: Final[TypeIntegerID]
NATIVE_INT64: Final[TypeIntegerID]
NATIVE_UINT8: Final[TypeIntegerID]
NATIVE_UINT16: Final[TypeIntegerID]
NATIVE_UINT32: Final[TypeIntegerID]
NATIVE_UINT64: Final[TypeIntegerID]
NATIVE_B8: Final[TypeBitfieldID]
NATIVE_B16: Final[TypeBitfieldID]
NATIVE_B32: Final[TypeBitfieldID]
NATIVE_B64: Final[TypeBitfieldID]
NATIVE_FLOAT: Final[TypeFloatID]
NATIVE_DOUBLE: Final[TypeFloatID]
NATIVE_LDOUBLE: Final[TypeFloatID]
C_S1: Final[TypeStringID]
FORTRAN_S1: Final[TypeStringID]
STD_REF_OBJ: Final[TypeReferenceID]
STD_REF_DSETREG: Final[TypeReferenceID]
COMPLEX_IEEE_F16LE: Final[TypeComplexID]
COMPLEX_IEEE_F16BE: Final[TypeComplexID]
COMPLEX_IEEE_F32LE: Final[TypeComplexID]
COMPLEX_IEEE_F32BE: Final[TypeComplexID]
COMPLEX_IEEE_F64LE: Final[TypeComplexID]
COMPLEX_IEEE_F64BE: Final[TypeComplexID]
NATIVE_FLOAT_COMPLEX: Final[TypeComplexID]
NATIVE_DOUBLE_COMPLEX: Final[TypeComplexID]
NATIVE_LDOUBLE_COMPLEX: Final[TypeComplexID]
IEEE_F16LE: Final[TypeFloatID]
IEEE_F16BE: Final[TypeFloatID]
NATIVE_FLOAT16: Final[TypeFloatID]
IEEE_F128LE: Final[TypeFloatID]
IEEE_F128BE: Final[TypeFloatID]
LDOUBLE_LE: Final[TypeFloatID]
LDOUBLE_BE: Final[TypeFloatID]
PYTHON_OBJECT: Final[TypeOpaqueID]
NUMPY_VLEN_STRING: Final[TypeOpaqueID]

NUMPY_RUNTIME_VERSION_TUPLE: Final[tuple[int, int, int]]
cfg: Final[H5PYConfig]

def create(classtype: int, size: int) -> TypeCompoundID | TypeOpaqueID: ...
def open(group: ObjectID, name: str | bytes, tapl: PropID | None = None) -> TypeID: ...
def array_create(base: TypeID, dims_tpl: tuple[int, ...]) -> TypeArrayID: ...
def enum_create(base: TypeID) -> TypeEnumID: ...
def vlen_create(base: TypeID) -> TypeVlenID: ...
def decode(buf: ReadableBuffer) -> TypeID: ...
def py_create(dtype_in: DTypeLike, logical: bool = False, aligned: bool = False) -> TypeID: ...
def typewrap(id_: int) -> TypeID: ...
def find(src: TypeID, dst: TypeID) -> tuple[int] | None: ...
def convert(
    src: TypeID,
    dst: TypeID,
    n: int,
    buf: NDArray[Any],
    bkg: NDArray[Any] | None = None,
    dxpl: PropID | None = None,
) -> None: ...
