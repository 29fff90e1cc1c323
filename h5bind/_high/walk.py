"""Walking everything below a group."""

from __future__ import annotations

from collections.abc import Iterator

from h5bind._low import h5g, h5l, h5o


def walk(top: h5g.GroupID, *, every_link: bool) -> Iterator[tuple[h5g.GroupID, bytes, bytes, int]]:
    """Yield (group, link name, path from `top`, link type), depth first and sorted by name.

    Only hard links are followed, and no group is entered twice. Without `every_link`, only the
    first hard link to each object is yielded. The caller may change the file between steps: a
    group is listed as it is entered, and links that have gone since are passed over.
    """
    seen = {h5o.get_info(top).addr}
    stack = [(top, b"", iter(top._links()))]
    while stack:
        group, prefix, members = stack[-1]
        exists = group.links.exists
        for name, kind, address in members:
            first = kind == h5l.TYPE_HARD and address not in seen
            if not (first or every_link) or not exists(name):
                continue
            path = prefix + name
            is_group = first and group._object_type(name) == h5o.TYPE_GROUP
            if first:
                seen.add(address)
            yield group, name, path, kind
            if is_group and exists(name):
                below = h5g.open(group, name)
                stack.append((below, path + b"/", iter(below._links())))
                break
        else:
            stack.pop()
