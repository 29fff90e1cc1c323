"""Every call of the Python code that only some operating systems have.

It is written for Linux, macOS and the BSDs. A port to another system replaces this module and
`src_c/system`. Where only Linux can tell something, the others get a result that means "unknown".
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import math
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator

# ---- Files


def read_at(descriptor: int, size: int, position: int) -> bytes:
    """Read without using the descriptor's position, which a forked child shares."""
    return os.pread(descriptor, size, position)


def read_into(descriptor: int, buffer: memoryview, position: int) -> int:
    """Like `read_at`, but fill a buffer and return the number of bytes read."""
    return os.preadv(descriptor, [buffer], position)


def open_at_once(path: bytes, writes: bool = False) -> int:
    """Return a descriptor, without waiting for the other end of a named pipe."""
    return os.open(path, (os.O_RDWR if writes else os.O_RDONLY) | os.O_NONBLOCK)


def open_folder(path: bytes) -> int:
    """Return a descriptor by which a folder can be locked."""
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY)


def only_appends(descriptor: int) -> bool:
    """Return whether every write goes to the end of the file, whatever the position."""
    return bool(fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND)


def path_of(descriptor: int) -> bytes | None:
    """Return the present path of an open file, if the system keeps one."""
    with contextlib.suppress(OSError, ValueError):
        if sys.platform == "darwin":
            return fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")
        return os.readlink(_link_to(descriptor))
    return None


def reopen(descriptor: int, path: bytes, position: int) -> None:
    """Stop a descriptor sharing its position with the parent. `path` is its file's last name."""
    access = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
    for name in (_link_to(descriptor), path_of(descriptor) or path, path):
        with contextlib.suppress(FileNotFoundError):
            own = os.open(name, access)
            if os.path.sameopenfile(own, descriptor):
                os.lseek(own, position, os.SEEK_SET)
                os.dup2(own, descriptor, os.get_inheritable(descriptor))
            os.close(own)
            return


def copy_to_memory(path: str) -> tuple[int, bytes]:
    """Copy a file into memory, and return the copy's descriptor and a path that opens it."""
    import shutil

    if not hasattr(os, "memfd_create"):
        raise OSError(errno.ENOSYS, "This system has no files in memory")
    descriptor = os.memfd_create(os.path.basename(path))
    try:
        with open(path, "rb") as source, open(descriptor, "wb", closefd=False) as copy:
            shutil.copyfileobj(source, copy)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor, _link_to(descriptor)


def _link_to(descriptor: int) -> bytes:
    return b"/proc/self/fd/%d" % descriptor


def longest_name(folder: bytes) -> int:
    """Return how many bytes the name of a file in a folder may have."""
    return os.pathconf(folder, "PC_NAME_MAX")


def may_remove(path: bytes) -> bool:
    """Whether this process may remove or replace a file, as far as a sticky folder decides."""
    try:
        folder, user = os.stat(os.path.dirname(path)), os.geteuid()
        if not folder.st_mode & stat.S_ISVTX or user in (folder.st_uid, os.lstat(path).st_uid):
            return True
        if not hasattr(os, "O_NOATIME"):
            return user == 0
        # Opening with O_NOATIME needs the same privilege as the removal. root can lack that
        # privilege, and other users can have it.
        os.close(os.open(path, os.O_RDONLY | os.O_NOATIME | os.O_NOFOLLOW | os.O_NONBLOCK))
    except OSError as error:
        return error.errno == errno.ENOENT
    return True


def mount_of(path: bytes) -> list[bytes]:
    """Return what tells a path's mount from others, or nothing if that is unknown."""
    try:
        descriptor = open_at_once(path)
    except OSError:
        return []
    facts = _read(f"/proc/self/fdinfo/{descriptor}")
    os.close(descriptor)
    return [os.fsencode(line) for line in facts.splitlines() if line.startswith("mnt_id")]


# ---- Locks


@contextlib.contextmanager
def holding_lock(descriptor: int, exclusive: bool, refusal: OSError) -> Iterator[None]:
    """Hold the lock that libhdf5 uses, and close the descriptor afterwards.

    If the lock is held elsewhere, `refusal` is raised. On a file system without locks the block
    just runs.
    """
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise refusal from None
        except OSError:
            pass
        yield
    finally:
        with contextlib.suppress(OSError):  # a child forked meanwhile would keep the lock
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


def lock_holders(path: bytes) -> list[int]:
    """Return the processes that are known to have a file locked."""
    try:
        status = os.stat(path)
    except OSError:
        return []
    locks = re.findall(
        r"^\d+: FLOCK +\S+ +\S+ +(\d+) (\w+):(\w+):(\d+) ", _read("/proc/locks"), re.M
    )
    # Overlay and btrfs file systems list their locks under another device than stat gives.
    by_inode = [entry for entry in locks if int(entry[3]) == status.st_ino]
    exact = [e for e in by_inode if os.makedev(int(e[1], 16), int(e[2], 16)) == status.st_dev]
    return sorted({int(entry[0]) for entry in exact or by_inode} - {0})


# ---- This process


def on_fork(
    before: Callable[[], object], in_parent: Callable[[], object], in_child: Callable[[], object]
) -> None:
    """Have functions called around each fork that Python makes."""
    os.register_at_fork(before=before, after_in_parent=in_parent, after_in_child=in_child)


def descriptor_limit() -> int:
    """Return how many descriptors the process may have open, or -1 if there is no limit."""
    return os.sysconf("SC_OPEN_MAX")


def signal_number(name: str) -> int | None:
    """Return the number of a signal, such as "SIGHUP", if the system has that."""
    import signal

    return getattr(signal, name, None)


def confine(memory: int) -> None:
    """Forbid core dumps and, where possible, limit this process to `memory` more bytes."""
    import resource
    import signal

    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for kilobytes in re.findall(r"VmData:\s*(\d+)", _read("/proc/self/status")):
        limit = 1024 * int(kilobytes) + memory
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if limit < (sys.maxsize if soft == resource.RLIM_INFINITY else soft):
            resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))


def set_deadline(seconds: float) -> None:
    """Have SIGALRM end a confined process after this time, even within libhdf5. 0 is never."""
    import signal

    signal.setitimer(signal.ITIMER_REAL, seconds)


def usable_cpus(
    proc: str = "/proc/self/cgroup", root: str = "/sys/fs/cgroup", process: int = 0
) -> int:
    """Count the CPUs that affinity and the quotas of this process's control groups allow."""
    affinity = getattr(os, "sched_getaffinity", None)
    cpus = len(affinity(process)) if affinity else os.cpu_count() or 1
    for line in _read(proc).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # A quota on any ancestor binds too, and in a container the group itself is the root.
        parts = [part for part in group.split("/") if part]
        for mount in _mounts(root, controllers) if controllers else [root]:
            for depth in range(len(parts) + 1):
                cpus = min(cpus, _quota(os.path.join(mount, *parts[:depth])) or cpus)
    return cpus


def _mounts(root: str, controllers: str) -> list[str]:
    """Return the folders of a set of controllers, whose names may list them in any order."""
    try:
        names = os.listdir(root)
    except OSError:
        return []
    wanted = set(controllers.split(","))
    return [os.path.join(root, name) for name in names if set(name.split(",")) == wanted]


def _quota(folder: str) -> int | None:
    words = _read(f"{folder}/cpu.max") or " ".join(
        _read(f"{folder}/cpu.cfs_{name}_us") for name in ("quota", "period")
    )
    numbers = [int(word) for word in words.split() if word.isdecimal()]
    return math.ceil(numbers[0] / numbers[1]) if len(numbers) == 2 else None


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
