"""The same work in other libraries, with the same chunks, shuffle and gzip level."""

from typing import Any

from data import FIELD_CHUNKS
from workloads import Array

GZIP_LEVEL = 4  # the default of h5py and h5bind


def zarr_write(zarr: Any, path: str, data: Array) -> None:
    from numcodecs import Shuffle, Zlib  # zarr has imported it already

    # Zarr's format 2, in which a plain shuffle and zlib are standard codecs.
    zarr.create_array(
        path,
        data=data,
        chunks=FIELD_CHUNKS,
        zarr_format=2,
        filters=[Shuffle(data.itemsize)],
        compressors=Zlib(GZIP_LEVEL),
    )


def zarr_read(zarr: Any, path: str) -> Any:
    return zarr.open_array(path, mode="r")[...]


def _tensorstore_spec(path: str) -> dict[str, Any]:
    # It would otherwise sync each chunk to disk, which none of the others do.
    store = {"driver": "file", "path": path}
    return {"driver": "zarr", "kvstore": store, "context": {"file_io_sync": False}}


def tensorstore_write(tensorstore: Any, path: str, data: Array) -> None:
    # TensorStore has a shuffle only within Blosc.
    codec = {"id": "blosc", "cname": "zlib", "clevel": GZIP_LEVEL, "shuffle": 1}
    metadata = {
        "shape": data.shape,
        "chunks": FIELD_CHUNKS,
        "dtype": data.dtype.str,
        "compressor": codec,
    }
    spec = _tensorstore_spec(path) | {"metadata": metadata}
    tensorstore.open(spec, create=True).result().write(data).result()


def tensorstore_read(tensorstore: Any, path: str) -> Any:
    return tensorstore.open(_tensorstore_spec(path)).result().read().result()


def tables_write(tables: Any, path: str, data: Array) -> None:
    filters = tables.Filters(GZIP_LEVEL, "zlib", shuffle=True)
    with tables.open_file(path, "w") as file:
        file.create_carray("/", "data", obj=data, chunkshape=FIELD_CHUNKS, filters=filters)


def tables_read(tables: Any, path: str, key: Any = ...) -> Any:
    with tables.open_file(path) as file:
        return file.root.data.read() if key is ... else file.root.data[key]


def b2h5py_read(b2h5py: Any, path: str, key: Any) -> Any:
    import h5py  # b2h5py has imported it already

    with h5py.File(path, "r") as file:
        dataset = b2h5py.B2Dataset(file["data"])
        assert dataset.is_b2_fast_slicing, "b2h5py would leave this read to h5py"
        return dataset[key]


def pyfive_read(pyfive: Any, path: str, key: Any) -> Any:
    with pyfive.File(path) as file:
        return file["data"][key]


def hidefix_read(hidefix: Any, path: str, key: Any) -> Any:
    return hidefix.Index(path).dataset("data")[() if key is ... else key]


def numpy_write(numpy: Any, path: str, data: Array) -> None:
    with open(path, "wb") as file:
        numpy.save(file, data)


def numpy_save(numpy: Any, path: str, arrays: dict[str, Array]) -> None:
    with open(path, "wb") as file:
        numpy.savez_compressed(file, **arrays)


def numpy_load(numpy: Any, path: str) -> Any:
    with numpy.load(path) as archive:
        return dict(archive)


def numpy_read(numpy: Any, path: str) -> Any:
    return numpy.load(path)
