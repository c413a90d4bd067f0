"""C structures declared by annotations, so that Python and the kernels share one definition of their memory."""

import ctypes
import mmap
from typing import Any, Self, TypeVar, get_args

R = TypeVar("R", bound="Record")
_NO_RESERVE = 0x4000
"""Linux's MAP_NORESERVE. Without it, pages that were never written still count against a fork."""


class Record(ctypes.Structure):
    """A field is an `int` (64 bits), another record, or `Annotated[list[...], item * count]`."""

    @classmethod
    def zeroed(cls) -> Self:
        """A record whose pages cost nothing until they are written, unlike those of `cls()`."""
        return cls.from_buffer(mmap.mmap(-1, ctypes.sizeof(cls), mmap.MAP_PRIVATE | _NO_RESERVE))

    @property
    def address(self) -> int:
        return ctypes.addressof(self)


def record(cls: type[R]) -> type[R]:
    def c_type(annotation: Any) -> Any:
        return ctypes.c_int64 if annotation is int else (get_args(annotation) or [annotation])[-1]

    cls._fields_ = [(name, c_type(annotation)) for name, annotation in cls.__annotations__.items()]
    return cls
