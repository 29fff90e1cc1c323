"""The parameters that a filter was given, from those that it has stored with a dataset.

As a dataset is created, each filter may add what it needs to know of the type and the chunks. Most
write that over places kept for it, and so take their stored parameters again. Those here do not.
"""

from __future__ import annotations

import struct

from h5bind._core.runtime import plugins

Parameters = tuple[int, ...]

_SZ_PARAMETERS = 9

# A zfp header is 32 bits of signature, 52 that describe the array, and 12 for the mode. The modes
# from each of these numbers on are of one kind, and the last announces 52 more bits.
_ZFP_PRECISION, _ZFP_REVERSIBLE, _ZFP_ACCURACY, _ZFP_LONG = 2048, 2176, 2177, 4095
_ZFP_LEAST_EXPONENT = -1074
_ZFP_EXPONENT_BIAS = 16495


def as_given(number: int, stored: Parameters) -> Parameters:
    """Return the parameters that make a filter treat a new dataset as it does the old one."""
    name = plugins.filter_name(number)
    if name == "bitshuffle":  # it puts its version and the size of an element in front
        return stored[3:]
    if name in ("sz", "sz3"):  # they put the type and the shape of a chunk in front
        return stored[-_SZ_PARAMETERS:]
    if name == "sperr" and len(stored) > 2:
        facts, quality = stored[:2]
        return quality, _bits(facts, 6, 4)  # which values count as missing
    if name == "zfp" and len(stored) > 3:
        return _zfp_mode(sum(word << 32 * at for at, word in enumerate(stored[2:])))
    return stored


def _zfp_mode(header: int) -> Parameters:
    # The filter would keep a stored header, even for chunks of another shape, and overrun them.
    mode = _bits(header, 52, 12)
    if mode < _ZFP_PRECISION:
        values_in_block = 4 ** (_bits(header, 2, 2) + 1)
        return 1, 0, *_words((mode + 1) / values_in_block), 0, 0
    if mode < _ZFP_REVERSIBLE:
        return 2, 0, mode - _ZFP_PRECISION + 1, 0, 0, 0
    if mode == _ZFP_REVERSIBLE:
        return 5, 0, 0, 0, 0, 0
    if mode < _ZFP_LONG:
        return 3, 0, *_words(2.0 ** (mode - _ZFP_ACCURACY + _ZFP_LEAST_EXPONENT)), 0, 0
    least_bits, most_bits = _bits(header, 64, 15) + 1, _bits(header, 79, 15) + 1
    precision, exponent = _bits(header, 94, 7) + 1, _bits(header, 101, 15) - _ZFP_EXPONENT_BIAS
    return 4, 0, least_bits, most_bits, precision, exponent % 2**32


def _bits(number: int, first: int, count: int) -> int:
    return number >> first & (1 << count) - 1


def _words(number: float) -> Parameters:
    return struct.unpack("II", struct.pack("d", number))
