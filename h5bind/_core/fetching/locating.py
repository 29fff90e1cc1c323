"""Finding the remote file that a URL, or a file object of fsspec, stands for."""

from __future__ import annotations

import errno
import importlib.util
import sys
from typing import Any

from h5bind._core.fetching import failures, urls
from h5bind._core.fetching.remote_file import RemoteFile
from h5bind._core.fetching.transports import HttpTransport, protocols_of, transport_for

_EXTRA = "'h5bind[remote]'"
_PACKAGES = {
    **dict.fromkeys(["http", "https"], _EXTRA),
    **dict.fromkeys(["s3", "s3a"], "s3fs"),
    **dict.fromkeys(["gs", "gcs"], "gcsfs"),
    **dict.fromkeys(["abfs", "abfss", "az", "adl"], "adlfs"),
    **dict.fromkeys(["sftp", "ssh"], "paramiko"),
    "hf": "huggingface_hub",
}
# botocore would otherwise keep to ten requests at a time.
_S3_CONNECTIONS = {"max_pool_connections": 64}
# With these the program has asked for the whole file, or for a copy on its disk.
_CACHES_TO_KEEP = ("all", "mmap", "parts")


def at_url(url: str, storage_options: dict[str, Any] | None) -> RemoteFile:
    name = urls.shown(url)
    start = f"Unable to open file {name!r}"
    if importlib.util.find_spec("fsspec") is None:
        message = f"{start} (a URL needs the package fsspec: pip install {_EXTRA})"
        raise ModuleNotFoundError(message, name="fsspec")
    import fsspec

    parts = url.partition("?")[0].split("::")
    if "://" not in parts[-1]:  # a local path, as in "zip://run.h5::all.zip"
        parts.pop()
    protocols = [part.partition("://")[0] for part in parts]
    for protocol in (part for part in protocols if "/" not in part):
        if protocol not in fsspec.available_protocols() and protocol not in fsspec.registry:
            raise ValueError(f"{start} (fsspec knows no protocol {protocol!r})")
        try:
            fsspec.get_filesystem_class(protocol)
        except ImportError as error:
            advice = f"pip install {_PACKAGES[protocol]}" if protocol in _PACKAGES else error
            raise ModuleNotFoundError(
                f"{start} ({protocol}:// needs a package: {advice})"
            ) from None
    options = dict(storage_options or {})
    if protocols in (["s3"], ["s3a"]):
        options["config_kwargs"] = _S3_CONNECTIONS | (options.get("config_kwargs") or {})
    try:
        fs, path = fsspec.core.url_to_fs(url, **options)
    except Exception as error:  # some file systems connect at once, and an archive is opened
        failure = failures.of_error(error)
    else:
        return RemoteFile(transport_for(fs, path, {}), name)
    raise failure.error("open", name)


def behind(fileobj: Any) -> RemoteFile | None:
    """Return the file that an object of fsspec reads, unless the object has to be read itself.

    The caller holds the library lock.
    """
    fsspec = sys.modules.get("fsspec")
    real = getattr(fileobj.read, "__self__", None)  # earthaccess, for one, hands out proxies
    if fsspec is None or not isinstance(real, fsspec.spec.AbstractBufferedFile):
        return None
    fs = getattr(real, "fs", None)
    # A subclass from elsewhere may do anything to the bytes.
    if _package_of(real) not in ("fsspec", _package_of(fs)) or real.closed or real.mode != "rb":
        return None
    if getattr(getattr(real, "cache", None), "name", None) in _CACHES_TO_KEEP:
        return None
    transport = transport_for(fs, real.path, {})
    if isinstance(transport, HttpTransport):
        transport.options = dict(real.kwargs)
    elif getattr(real, "version_id", None):
        transport.options = {"version_id": real.version_id}
    url = real.path if "://" in real.path else f"{protocols_of(fs)[0]}://{real.path}"
    file = RemoteFile(transport, urls.shown(url))
    if not isinstance(transport, HttpTransport) or real.size is None:  # a stream has no size
        return file
    return None if real.size <= real.blocksize and _lacks_ranges(file) else file


def _lacks_ranges(file: RemoteFile) -> bool:
    """Whether the server ignores Range, which an object of one block does not need."""
    try:
        file.prepare()
    except OSError as error:
        if error.errno != errno.ESPIPE:
            raise
        return True
    return False


def _package_of(obj: object) -> str:
    return type(obj).__module__.partition(".")[0]
