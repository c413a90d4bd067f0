"""The decorators that compile kernels, and the processor's instructions that Python has no word for."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Annotated, Any, TypeVar, get_args, get_origin

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .memory import BYTE, BYTES, INT, NUMBERS, ArrayType, RecordType, locate
from .records import R, Record

LANES = 32
"""Bytes that one step of a search looks at."""
STRIDE = 6 * LANES
"""Bytes of a long value that are hashed or compared in one step. Most agents then take just one."""

F = TypeVar("F", bound=Callable[..., Any])
_WIDE, _VECTOR = ir.IntType(128), ir.VectorType(BYTE, LANES)

Bytes = Annotated[Any, BYTES]
"""Supports `len`, and reading and writing `text[index]` as an `int`."""
Words = Annotated[Any, ArrayType(ctypes.c_int64)]
HalfWords = Annotated[Any, ArrayType(ctypes.c_int32)]
"""The same for items of 64 and of 32 bits."""
Numbers = Annotated[Any, NUMBERS]
"""The same for items of any width. Those of fewer than 64 bits are read without a sign."""
Unsigned = Annotated[Any, types.uint64]
"""Only for hashing: Numba turns a mix of signed and unsigned numbers into floats."""

COMPILED: list[tuple[Any, tuple[str, ...]]] = []
"""Numba's result for each kernel function, and what the optimiser is to be told about it."""
ENTRIES: dict[str, Any] = {}
"""Those that Python may call, by name."""


def _numba_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[1]
    if get_origin(annotation) is tuple:
        return types.Tuple([_numba_type(item) for item in get_args(annotation)])
    if isinstance(annotation, type) and issubclass(annotation, Record):
        return RecordType(annotation)
    return {int: types.int64, bool: types.boolean, None: types.none}[annotation]


def _compile(function: F, *attributes: str) -> F:
    *parameters, result = map(_numba_type, function.__annotations__.values())
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "no_rewrites": True}
    compiled = numba.njit(result(*parameters), error_model="numpy", **options)(function)
    (only,) = compiled.overloads.values()
    COMPILED.append((only, attributes))
    # Numba would copy this function into each of its callers and theirs, which doubles the time and the memory.
    only.library._shared_module = binding.parse_assembly("")
    return compiled  # type: ignore[no-any-return]


def kernel(function: F) -> F:
    """Compile a function for exactly the types in its annotations. What it calls must be defined above it."""
    return _compile(function, "noinline", "noimplicitfloat")


def vectorised(function: F) -> F:
    """A kernel whose loops are long, and may use vector instructions. For a short loop the set-up costs too much."""
    return _compile(function, "noinline")


def entry(function: F) -> F:
    """A kernel that Python calls, with integers, records and NumPy's arrays. It is `vectorised`."""
    compiled = _compile(function, "alwaysinline")  # Into the function that `build` puts round it.
    ENTRIES[function.__name__] = COMPILED[-1][0]
    return compiled


def inlined(function: F) -> F:
    """A kernel that is too small, or too hot, to be worth a call."""
    return _compile(function, "alwaysinline")


def _instruction(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Callable[..., int]]:
    """Make a function of `(context, builder, *values)` that writes LLVM code callable from kernels."""

    def decorate(write: Callable[..., Any]) -> Callable[..., int]:
        typed = result(*parameters), lambda context, builder, _, values: write(context, builder, *values)
        # Numba reads the number of arguments from the typing function's own signature.
        typers = {1: lambda _, a: typed, 2: lambda _, a, b: typed, 4: lambda _, a, b, c, d: typed}
        typers[5] = lambda _, a, b, c, d, e: typed
        return intrinsic(typers[len(parameters)])  # type: ignore[no-any-return]

    return decorate


def _load(context: Any, builder: Any, text: Any, at: Any, kind: Any, width: int) -> Any:
    return builder.load(builder.bitcast(locate(context, builder, text, at, width), kind.as_pointer()), align=1)


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), INT)


def _spread(builder: Any, byte: Any, size: int = LANES) -> Any:
    first = builder.insert_element(_VECTOR(None), builder.trunc(byte, BYTE), INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), size)(None))


@_instruction(BYTES, types.int64, types.int64)
def bytes_at(context: Any, builder: Any, address: Any, size: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [builder.inttoptr(address, BYTE.as_pointer()), size])


def record_at(kind: type[R]) -> Callable[[int], R]:
    """The kernel function that finds a record of this kind by its address."""
    find: Any = _instruction(RecordType(kind), types.int64)(
        lambda _, builder, at: builder.inttoptr(at, BYTE.as_pointer())
    )
    return find  # type: ignore[no-any-return]


@_instruction(types.int64, BYTES, types.int64)
def load_word(context: Any, builder: Any, text: Any, at: Any) -> Any:
    """Eight bytes, the first one lowest."""
    return _load(context, builder, text, at, INT, 8)


@_instruction(types.int64, BYTES, types.int64, types.int64, types.int64)
def lanes_between(context: Any, builder: Any, text: Any, at: Any, low: Any, high: Any) -> Any:
    """A bit for each of the next `LANES` bytes that is from `low` to `high`."""
    above = builder.sub(_load(context, builder, text, at, _VECTOR, LANES), _spread(builder, low))
    return _bits(builder, builder.icmp_unsigned("<=", above, _spread(builder, builder.sub(high, low))))


def _pairs(context: Any, builder: Any, values: Any, width: int) -> Iterator[tuple[Any, Any, Any]]:
    """Vectors of two texts, `width` bytes in all, with a flag for each byte that is among the first `count`."""
    text, at, other, other_at, count = values
    size = min(width, 2 * LANES)
    kind = ir.VectorType(BYTE, size)
    limit = _spread(builder, builder.select(builder.icmp_signed("<", count, INT(width)), count, INT(width)), size)
    for done in range(0, width, size):
        places = ((text, builder.add(at, INT(done))), (other, builder.add(other_at, INT(done))))
        left, right = (_load(context, builder, *place, kind, size) for place in places)
        yield left, right, builder.icmp_unsigned("<", kind(list(range(done, done + size))), limit)


def _differs(width: int, context: Any, builder: Any, *values: Any) -> Any:
    pairs = _pairs(context, builder, values, width)
    flags = reduce(builder.or_, (builder.and_(builder.icmp_unsigned("!=", a, b), counts) for a, b, counts in pairs))
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), INT)


def _keyed_sum(width: int, context: Any, builder: Any, *values: Any) -> Any:
    products = []
    for text, key, counts in _pairs(context, builder, values, width):
        halves, words = (ir.VectorType(ir.IntType(bits), text.type.count * 8 // bits) for bits in (32, 64))
        sums = builder.add(
            *(builder.bitcast(each, halves) for each in (builder.select(counts, text, text.type(None)), key))
        )
        sums = builder.bitcast(sums, words)
        products.append(builder.mul(builder.and_(sums, words(2**32 - 1)), builder.lshr(sums, words(32))))
    name, kind = f"llvm.vector.reduce.add.v{words.count}i64", ir.FunctionType(INT, [words])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [reduce(builder.add, products)])


_of_two_texts = _instruction(types.int64, BYTES, types.int64, BYTES, types.int64, types.int64)
lanes_differ, stride_differs = (_of_two_texts(partial(_differs, width)) for width in (LANES, STRIDE))
"""`(text, at, other, other_at, count)`: not 0 if the first `count` of the next `LANES` or `STRIDE` bytes differ."""
hash_lanes, hash_stride = (_of_two_texts(partial(_keyed_sum, width)) for width in (LANES, STRIDE))
"""`(text, at, key, key_at, count)`: their NH hash, as in UMAC. Only who has the key can make texts collide."""


@_instruction(types.none, BYTES, types.int64, BYTES, types.int64)
def copy_lanes(context: Any, builder: Any, text: Any, at: Any, target: Any, target_at: Any) -> Any:
    place = builder.bitcast(locate(context, builder, target, target_at, LANES), _VECTOR.as_pointer())
    builder.store(_load(context, builder, text, at, _VECTOR, LANES), place, align=1)
    return context.get_dummy_value()


def _prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    offset = builder.mul(values[1], INT(ctypes.sizeof(signature.args[0].item)))
    hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]  # For reading, to be kept near, as data.
    arguments = [builder.gep(builder.extract_value(values[0], 0), [offset]), *hints]
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)
    return context.get_dummy_value()


prefetch: Callable[[Any, int], None] = intrinsic(lambda _, array, at: (types.none(array, types.int64), _prefetch))
"""Start to fetch an item of `Bytes`, `HalfWords` or `Words`. Any index is harmless."""


@_instruction(types.int64, types.int64)
def lowest_bit(context: Any, builder: Any, bits: Any) -> Any:
    """64 if no bit is set."""
    return builder.cttz(bits, ir.IntType(1)(0))


@_instruction(types.int64, types.int64)
def bit_length(context: Any, builder: Any, bits: Any) -> Any:
    """64 for a negative number."""
    return builder.sub(INT(64), builder.ctlz(bits, ir.IntType(1)(0)))


@_instruction(types.int64, types.int64, types.int64)
def shift_down(context: Any, builder: Any, bits: Any, places: Any) -> Any:
    """Like `>>`, but zeros come in whatever the sign."""
    return builder.lshr(bits, places)


@_instruction(types.int64, types.int64)
def float_bits(context: Any, builder: Any, number: Any) -> Any:
    """The four bytes of the nearest single-precision float."""
    return builder.zext(builder.bitcast(builder.sitofp(number, ir.FloatType()), ir.IntType(32)), INT)


@_instruction(types.int64, types.int64, types.int64)
def mix(context: Any, builder: Any, left: Any, right: Any) -> Any:
    """The two halves of a 128-bit product, folded together."""
    product = builder.mul(builder.zext(left, _WIDE), builder.zext(right, _WIDE))
    return builder.xor(builder.trunc(product, INT), builder.trunc(builder.lshr(product, _WIDE(64)), INT))
