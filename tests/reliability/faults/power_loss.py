"""A model of a disk that keeps, of what was not synced, any part at all.

Each sector of a write, each truncation and each change to the folder may be lost on its own.
"""

import copy
from pathlib import Path

SECTOR = 512
IN_FOLDER = ("create", "rename", "unlink")


def parse(log):
    calls, at = [], 0
    while at < len(log):
        end = log.index(b"\n", at)
        call, inode, number, size = log[at:end].decode().split()
        at = end + 1 + int(size)
        calls.append((call, int(inode), int(number), log[end + 1 : at]))
    return calls


class Disk:
    def __init__(self, folder):
        paths = list(Path(folder).iterdir())
        self.names = {path.name: path.stat().st_ino for path in paths}
        self.contents = {path.stat().st_ino: bytearray(path.read_bytes()) for path in paths}
        self.modes = {path.stat().st_ino: path.stat().st_mode & 0o7777 for path in paths}

    def after(self, calls):
        """Return the files as they are if nothing is lost."""
        return self._with(call for call, _ in self._in_pieces(calls))._files()

    def after_power_cuts(self, calls, generator):
        """Yield a call's number, the commits made by then, and files that a cut might leave."""
        durable, pending, commits, seen = copy.deepcopy(self), [], 0, set()
        for piece, number in self._in_pieces(calls):
            call, inode, value, _ = piece
            if call == "commit":
                commits = value
            elif call.startswith("sync"):
                synced = [_is_covered(other, call, inode) for other in pending]
                durable = durable._with(p for p, s in zip(pending, synced, strict=True) if s)
                pending = [p for p, s in zip(pending, synced, strict=True) if not s]
            else:
                pending.append(piece)
            if number is None:
                continue
            same_file = [p for p in pending if p[1] == inode]
            some = [[p for p in pending if generator.random() < odds] for odds in (0.2, 0.5, 0.9)]
            for kept in ([], same_file[-1:], same_file, *some):
                files = durable._with(kept)._files()
                if (key := hash((commits, *sorted(files.items())))) not in seen:
                    seen.add(key)
                    yield number, commits, files

    def _in_pieces(self, calls):
        """Yield each sector's share, and with a call's last piece its number."""
        identities, names = {}, dict(self.names)  # the numbers of inodes are reused
        for number, (call, inode, value, data) in enumerate(calls):
            if call == "create":
                identities[inode] = names[data.decode()] = -number - 1
            inode = identities.get(inode, inode)
            if call == "rename":
                old, new = data.decode().split("/")
                inode = names[new] = names.pop(old)
            while call == "write" and len(data) > (step := SECTOR - value % SECTOR):
                yield (call, inode, value, data[:step]), None
                value, data = value + step, data[step:]
            yield (call, inode, value, data), number

    def _with(self, calls):
        disk = copy.deepcopy(self)
        for call, inode, value, data in calls:
            content = disk.contents.setdefault(inode, bytearray())
            if call in ("write", "truncate"):
                content += bytes(max(value - len(content), 0))
                content[value : value + len(data) if call == "write" else None] = data
            elif call == "chmod":
                disk.modes[inode] = value
            elif call == "create":
                disk.names[data.decode()] = inode
                disk.modes.setdefault(inode, value & ~0o022)
            elif call == "unlink":
                disk.names.pop(data.decode(), None)
            elif call == "rename":
                old, new = data.decode().split("/")
                disk.names.pop(old, None)
                disk.names[new] = inode
        return disk

    def _files(self):
        return {
            name: (bytes(self.contents[inode]), self.modes.get(inode, 0o600))
            for name, inode in self.names.items()
        }


def _is_covered(change, sync, inode):
    if change[0] in IN_FOLDER:
        return sync == "sync-folder"
    return sync == "sync" and change[1] == inode
