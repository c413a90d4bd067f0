"""Arrays as compressed bytes, and back within a limit on memory."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgpack
import msgspec
import numpy as np
import zstandard
from numpy.typing import NDArray

from ..events import Ints
from ..kernels import kernels
from .hll import Registers

_OWN_FRAMES = 256
"""From this many numbers, each byte plane gains from a compression table of its own."""

_outline_maps = msgspec.msgpack.Decoder(list[dict[str, msgspec.Raw]]).decode
_SHORT_LISTS = msgpack.packb([])[0], msgpack.packb([None])[0]
_NARROWEST = [np.min_scalar_type(256**width - 1) for width in range(9)]
_MISMATCH = "an array's bytes do not match its numbers"
_OBJECT_BYTES = 32
"""What one byte of msgpack can cost as Python objects."""
_FOR_PLANES = zstandard.ZstdCompressionParameters.from_level(1, hash_log=8, min_match=7)
"""In planes of numbers a short repeat is chance. Not looking for them is both quicker and smaller."""


class _Zstd(threading.local):
    """The library's contexts are costly to make and not safe to share between threads."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(compression_params=_FOR_PLANES).compress
        self.compress_text = zstandard.ZstdCompressor(level=3).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_zstd = _Zstd()


def _compress(content: bytes | memoryview) -> bytes:
    """The library's result keeps room for the worst case, often ten times its size. A copy does not."""
    return bytes(memoryview(_zstd.compress(content)))


def pack_objects(objects: object) -> bytes:
    return bytes(memoryview(_zstd.compress_text(msgpack.packb(objects))))


def pack_numbers(numbers: NDArray[Any]) -> list[Any]:
    """Numbers from 0 as their count and byte planes, lowest first: bytes of one significance compress well together."""
    count, planes = len(numbers), np.empty(numbers.nbytes, np.uint8)
    size = count * kernels.split_planes(np.ascontiguousarray(numbers), planes)
    step = count if count >= _OWN_FRAMES else size or 1
    return [count, *(_compress(planes.data[start : start + step]) for start in range(0, size, step))]


def zigzag(numbers: Ints) -> Ints:
    """0, -1, 1, -2... as 0, 1, 2, 3..."""
    return (numbers << 1) ^ (numbers >> 63)


def unzigzag(numbers: Ints) -> Ints:
    return (numbers >> 1) ^ -(numbers & 1)


def pack_registers(registers: Registers) -> bytes:
    """Two registers to a byte: first their low four bits, then their high ones, which are nearly all 0."""
    return _compress(_swap_nibbles(registers).data)


def unpack_registers(frame: bytes) -> Registers:
    return _swap_nibbles(np.frombuffer(_zstd.decompress(frame), np.uint8))


def _swap_nibbles(octets: Registers) -> Registers:
    kernels.swap_nibbles(octets, swapped := np.empty_like(octets))
    return swapped


class LazyMap(Mapping[str, Any]):
    """Each value is unpacked when it is first wanted. A question about status has no use for thousands of routes."""

    def __init__(self, packed: dict[str, msgspec.Raw]) -> None:
        self._packed = packed
        self._unpacked: dict[str, Any] = {}

    def __getitem__(self, key: str) -> Any:
        if key not in self._unpacked:
            self._unpacked[key] = msgpack.unpackb(self._packed[key])
        return self._unpacked[key]

    def __contains__(self, key: object) -> bool:
        return key in self._packed

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)

    def keys_of_several(self) -> list[str]:
        """Where the values are lists, the keys of those with more than one item."""
        return [key for key, packed in self._packed.items() if memoryview(packed)[0] not in _SHORT_LISTS]


class Unpacker:
    """Trusts its input."""

    def charge(self, size: int) -> None:
        """Be told of memory that is about to be taken."""

    def charge_frames(self, frames: Iterable[bytes], factor: int = 1) -> None:
        """Likewise, for `factor` times what some frames hold."""

    def outline(self, payload: bytes) -> Any:
        """Uncompressed msgpack, which is mostly long strings of bytes in a few lists."""
        return msgpack.unpackb(payload)

    def objects(self, frame: bytes) -> Any:
        return msgpack.unpackb(self._packed_objects(frame))

    def maps(self, frame: bytes) -> list[LazyMap]:
        """For objects that are a list of maps."""
        return list(map(LazyMap, _outline_maps(self._packed_objects(frame))))

    def _packed_objects(self, frame: bytes) -> bytes:
        self.charge_frames([frame], _OBJECT_BYTES)
        return _zstd.decompress(frame)

    def numbers(self, arrays: Sequence[list[Any]]) -> Ints:
        """Packed arrays end to end. Many small ones cost little more than one large one."""
        return self._join(arrays, np.int64)

    def narrow(self, arrays: Sequence[list[Any]]) -> NDArray[np.unsignedinteger[Any]]:
        """The same in the narrowest type that holds them."""
        return self._join(arrays, None)

    def _join(self, arrays: Sequence[list[Any]], kind: type | None) -> NDArray[Any]:
        decompress, planes, shapes = _zstd.decompress, list[bytes](), list[int]()
        for count, *frames in arrays:
            if count:
                planes += (own := list(map(decompress, frames)))
                width, rest = divmod(sum(map(len, own)), count)
                if count < 0 or width > 8 or rest:
                    raise ValueError(_MISMATCH)
                shapes += count, width
        numbers = np.empty(sum(shapes[::2]), kind or _NARROWEST[max(shapes[1::2], default=0)])
        kernels.join_planes(np.frombuffer(bytearray().join(planes), np.uint8), np.array(shapes, np.int64), numbers)
        return numbers


class WaryUnpacker(Unpacker):
    """Counts the memory that unpacking will take before taking it, and raises `ValueError` past a limit."""

    def __init__(self, limit: int) -> None:
        self._left = limit

    def charge(self, size: int) -> None:
        self._left -= size
        if size < 0 or self._left < 0:
            raise ValueError("the table is too large once unpacked")

    def charge_frames(self, frames: Iterable[bytes], factor: int = 1) -> None:
        for frame in frames:
            self.charge(zstandard.frame_content_size(frame) * factor)

    def outline(self, payload: bytes) -> Any:
        def counted(items: Any) -> Any:
            self.charge((len(items) + 2) * 2 * _OBJECT_BYTES)
            return items

        return msgpack.unpackb(payload, list_hook=counted, object_hook=counted, max_array_len=1 << 16, max_map_len=256)

    def _join(self, arrays: Sequence[list[Any]], kind: type | None) -> NDArray[Any]:
        for count, *frames in arrays:
            self.charge(count * 8)
            if type(count) is not int or sum(abs(zstandard.frame_content_size(each)) for each in frames) > count * 8:
                raise ValueError(_MISMATCH)
        return super()._join(arrays, kind)
