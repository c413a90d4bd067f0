"""Teaching Numba to read and write records and their arrays.

Its own arrays take seven words to pass, and spend instructions on negative indexes, which its bounds check then
lets through. Here an array is an address and a length, and every access goes through `locate`.
"""

import ctypes
import operator
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from .native import BOUNDS_CHECKED

BYTE, INT = ir.IntType(8), ir.IntType(64)


class RecordType(types.Type):  # type: ignore[misc]
    def __init__(self, structure: Any) -> None:
        self.structure, self.members = structure, dict(structure._fields_)
        super().__init__(structure.__name__)


class ArrayType(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"{item.__name__}_array")


class NumbersType(ArrayType):
    """An array whose items' width is known only when the kernel runs."""

    def __init__(self) -> None:
        super().__init__(ctypes.c_uint64)


BYTES, NUMBERS = ArrayType(ctypes.c_uint8), NumbersType()

register_model(RecordType)(models.OpaqueModel)


@register_model(ArrayType)
class _ArrayModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("data", types.CPointer(types.uint8)), ("length", types.int64)])


@register_model(NumbersType)
class _NumbersModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        members = [("data", types.CPointer(types.uint8)), ("length", types.int64), ("width", types.int64)]
        super().__init__(manager, kind, members)


def locate(context: Any, builder: Any, array: Any, index: Any, count: int = 1, item_size: int = 1) -> Any:
    """The address of `count` items."""
    if BOUNDS_CHECKED:
        last = builder.sub(builder.extract_value(array, 1), INT(count))
        outside = builder.or_(builder.icmp_signed("<", index, INT(0)), builder.icmp_signed(">", index, last))
        with cgutils.if_unlikely(builder, outside):
            context.call_conv.return_user_exc(builder, IndexError, ("out of bounds",))
    return builder.gep(builder.extract_value(array, 0), [builder.mul(index, INT(item_size))])


def _type_of(c_type: Any) -> Any:
    """All integers are read as `int64`."""
    if issubclass(c_type, ctypes.Array):
        return ArrayType(c_type._type_)
    return RecordType(c_type) if issubclass(c_type, ctypes.Structure) else types.int64


def _typed(builder: Any, address: Any, c_type: Any) -> Any:
    return builder.bitcast(address, ir.IntType(8 * ctypes.sizeof(c_type)).as_pointer())


def _read(builder: Any, address: Any, c_type: Any) -> Any:
    if issubclass(c_type, ctypes.Array):
        return cgutils.make_anonymous_struct(builder, [address, INT(c_type._length_)])
    if issubclass(c_type, ctypes.Structure):
        return address
    return builder.zext(builder.load(_typed(builder, address, c_type)), INT)


def _write(context: Any, builder: Any, address: Any, c_type: Any, value: Any, kind: Any) -> None:
    pointer = _typed(builder, address, c_type)
    builder.store(builder.trunc(context.cast(builder, value, kind, types.int64), pointer.type.pointee), pointer)


def _member(builder: Any, kind: RecordType, record: Any, name: str) -> tuple[Any, Any]:
    return builder.gep(record, [INT(getattr(kind.structure, name).offset)]), kind.members[name]


def _item(context: Any, builder: Any, signature: Any, values: Any) -> Iterator[tuple[Any, Any]]:
    """An item's address and type; for `NUMBERS`, once in the branch of each width."""
    array, index_kind = signature.args[:2]
    index = context.cast(builder, values[1], index_kind, types.int64)
    after = builder.append_basic_block()
    for item in (ctypes.c_int64, ctypes.c_uint16, ctypes.c_uint32) if array == NUMBERS else ():
        with builder.if_then(builder.icmp_signed("==", builder.extract_value(values[0], 2), INT(ctypes.sizeof(item)))):
            yield locate(context, builder, values[0], index, item_size=ctypes.sizeof(item)), item
            builder.branch(after)
    last = ctypes.c_uint8 if array == NUMBERS else array.item
    yield locate(context, builder, values[0], index, item_size=ctypes.sizeof(last)), last
    builder.branch(after)
    builder.position_at_end(after)


@infer_getattr
class _Members(AttributeTemplate):  # type: ignore[misc]
    key = RecordType

    def generic_resolve(self, kind: RecordType, name: str) -> Any:
        return _type_of(kind.members[name])


def _get_member(context: Any, builder: Any, kind: RecordType, record: Any, name: str) -> Any:
    return _read(builder, *_member(builder, kind, record, name))


def _set_member(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    _write(context, builder, *_member(builder, signature.args[0], values[0], name), values[1], signature.args[1])


def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))
    for address, item in _item(context, builder, signature, values):
        builder.store(_read(builder, address, item), result)
    return builder.load(result)


def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    for address, item in _item(context, builder, signature, values):
        _write(context, builder, address, item, values[2], signature.args[2])
    return context.get_dummy_value()


def _if_array(kind: Any, result: Any) -> Any:
    return result if isinstance(kind, ArrayType) else None


lower_getattr_generic(RecordType)(_get_member)
lower_setattr_generic(RecordType)(_set_member)
type_callable(operator.getitem)(lambda _: lambda array, index: _type_of(array.item) if _if_array(array, True) else None)
type_callable(operator.setitem)(lambda _: lambda array, index, value: _if_array(array, types.none))
type_callable(len)(lambda _: lambda array: _if_array(array, types.int64))
lower_builtin(operator.getitem, ArrayType, types.Integer)(_get_item)
lower_builtin(operator.setitem, ArrayType, types.Integer, types.Any)(_set_item)
lower_builtin(len, ArrayType)(lambda context, builder, signature, values: builder.extract_value(values[0], 1))
