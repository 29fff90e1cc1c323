"""Which parts of which sources a virtual dataset shows."""

from __future__ import annotations

from typing import NamedTuple

from h5bind._low import h5p, h5s


class VDSmap(NamedTuple):
    """One mapping of a virtual dataset: the part of it that a part of a source fills."""

    vspace: h5s.SpaceID
    file_name: str
    dset_name: str
    src_space: h5s.SpaceID


def mappings_in(dcpl: h5p.PropDCID) -> list[VDSmap]:
    """Return the mappings of a creation list whose layout is virtual."""
    return [
        VDSmap(
            dcpl.get_virtual_vspace(index),
            dcpl.get_virtual_filename(index),
            dcpl.get_virtual_dsetname(index),
            dcpl.get_virtual_srcspace(index),
        )
        for index in range(dcpl.get_virtual_count())
    ]
