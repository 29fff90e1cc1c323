"""The filters of one dataset for another, as far as no option of `create_dataset` replaces them."""

from __future__ import annotations

from typing import Any, NamedTuple

from h5bind._high.operations import pipelines
from h5bind._high.operations.creation import stored_type
from h5bind._high.operations.plugin_parameters import as_given
from h5bind._low import h5p, h5z

# The option that stands for each filter, in the order in which `create_dataset` applies them.
_ORDER = ("nbit", "scaleoffset", "shuffle", "compression", "fletcher32")
_OPTION_OF = {
    h5z.FILTER_NBIT: "nbit",  # which is no option, so that it is always kept
    h5z.FILTER_SCALEOFFSET: "scaleoffset",
    h5z.FILTER_SHUFFLE: "shuffle",
    h5z.FILTER_FLETCHER32: "fletcher32",
}


class _Stage(NamedTuple):
    """A filter that is kept or, with the number 0, the place of the one that `option` asks for."""

    option: str
    number: int = 0
    flags: int = 0
    values: tuple[int, ...] = ()


def merged(model: h5p.PropDCID, options: dict[str, Any]) -> dict[str, Any]:
    """Return `create_dataset`'s options, with all filters in one creation list among them."""
    stages = [
        _Stage(_OPTION_OF.get(number, "compression"), number, flags, values)
        for number, flags, values, _ in pipelines.pipeline(model)
    ]
    if not stages:
        return options
    options = dict(options)
    replacements = _take_replacements(stages, options)
    for option in replacements:
        stages = _with_place_for(option, stages)

    given: h5p.PropDCID | None = options.get("dcpl")
    dcpl: h5p.PropDCID = h5p.create(h5p.DATASET_CREATE) if given is None else given.copy()
    dtype: Any = stored_type(options["dtype"])[1]
    allow_unknown = bool(options.get("allow_unknown_filter"))
    for option, number, flags, values in stages:
        if not number:
            asked = replacements[option]
            pipelines.add_filters(dcpl, dtype, allow_unknown_filter=allow_unknown, **asked)
        elif option == "scaleoffset":  # its first parameter depends on the dtype
            pipelines.add_filters(dcpl, dtype, scaleoffset=values[1])
        else:
            pipelines.add_by_id(dcpl, number, as_given(number, values), allow_unknown, flags)
    clashing = {"scaleoffset", "fletcher32"}
    if clashing & replacements.keys() and clashing <= pipelines.get_filters(dcpl).keys():
        raise ValueError(pipelines.NO_CHECKSUM_OF_LOSSY)
    return options | {"dcpl": dcpl}


def _take_replacements(stages: list[_Stage], options: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Remove the options about filters, and return those that change any, by the filter."""
    replacements: dict[str, dict[str, Any]] = {
        option: {option: options.pop(option)}
        for option in ("scaleoffset", "shuffle", "compression", "fletcher32")
        if option in options
    }
    number = next((it.number for it in reversed(stages) if it.option == "compression"), None)
    name = None if number is None else pipelines.name_of(number)
    if "compression_opts" in options:
        present = name if name in ("gzip", "szip", "lzf", "zstd") else number
        asked = replacements.setdefault("compression", {"compression": present})
        asked["compression_opts"] = options.pop("compression_opts")
    elif name and replacements.get("compression") == {"compression": name}:
        del replacements["compression"]  # the same compression keeps its parameters
    return replacements


def _with_place_for(option: str, stages: list[_Stage]) -> list[_Stage]:
    """Put a place for an option's filter where the first such was, or else where it belongs."""
    later = _ORDER[_ORDER.index(option) + 1 :]
    places = [at for at, it in enumerate(stages) if it.option == option]
    places += [at for at, it in enumerate(stages) if it.option in later]
    at = places[0] if places else len(stages)
    return [*stages[:at], _Stage(option), *(it for it in stages[at:] if it.option != option)]
