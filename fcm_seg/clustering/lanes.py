"""A Numba type for one float32 of each of `LANES` points, held in vector registers.

With it a kernel loops over centres and features as if for one point, and its running values never go to
memory. LLVM's own vectoriser does that only for counts known when compiling, which would mean compiling
again for every number of clusters. LLVM splits the lanes over whatever registers the processor has.

`+ - * /` and the functions below work lane by lane and take plain numbers too. Only kernels can call them.
Importing this module imports Numba.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# A group is as many values as the registers hold, with room left to work on them.
LANES, GROUP = (64, 5) if "+avx512f" in _FEATURES else (32, 2)
_FOLDED = 16  # lanes in a running sum
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_SUM = ir.VectorType(ir.FloatType(), _FOLDED)
_ROW_BYTES = 4 * LANES
_AHEAD = 4  # how many loads ahead a row is prefetched
_CONTRACT = ("contract",)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType()
_rows = types.CPointer(_lanes)


def workspace(rows: int, sums: int = 0) -> np.ndarray:
    """Memory for `rows_in` to share out: rows, and then running sums. This one is called from Python."""
    return np.empty((rows + 1) * LANES + sums * _FOLDED, np.float32)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments of a call, with each plain number repeated in every lane."""

    def repeated(value: Any, kind: Any) -> Any:
        number = context.cast(builder, value, kind, types.float32)
        return _pick(builder, builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0)), [0] * LANES)

    pairs = zip(values, signature.args, strict=True)
    return [value if kind == _lanes else repeated(value, kind) for value, kind in pairs]


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda context: lambda left, right: _lanes if _lanes in (left, right) else None)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, signature, values), flags=_CONTRACT)

    for operands in (_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes):
        lower_builtin(function, *operands)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, "i" + _name), _instruction)


@intrinsic
def full(typing: Any, number: Any) -> Any:
    """The number in every lane."""
    return _lanes(number), lambda *call: _vectors(*call)[0]


@intrinsic
def where_less(typing: Any, left: Any, right: Any, if_less: Any, otherwise: Any) -> Any:
    """`if_less if left < right else otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, if_less, otherwise = _vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", left, right), if_less, otherwise)

    return _lanes(left, right, if_less, otherwise), emit


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    """The lesser; `right` where either is NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = _vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered("<", left, right), left, right)

    return _lanes(left, right), emit


def _prefetch(builder: Any, place: Any) -> None:
    """Ask for a row's worth of memory. The processor's own guessing fails on many rows at once."""
    word, byte_pointer = ir.IntType(32), cgutils.voidptr_t
    kind = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for offset in range(0, _ROW_BYTES, 64):
        line = builder.gep(builder.bitcast(place, byte_pointer), [word(offset)])
        builder.call(prefetch, [line, word(0), word(3), word(1)])  # to read; keep it; data


def _transfer(context: Any, builder: Any, signature: Any, values: Any, stored: Any = None) -> Any:
    """Read or write `array[row, column : column + LANES]`, cut short at the end of the row."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, values[0])
    row, column = (context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2))
    width = builder.extract_value(array.shape, 1)
    place = builder.gep(array.data, [builder.add(builder.mul(row, width), column)])
    vector = ir.VectorType(place.type.pointee, LANES)
    whole = builder.bitcast(place, vector.as_pointer())
    left = builder.sub(width, column)
    spare = cgutils.alloca_once(builder, vector)
    with builder.if_else(builder.icmp_signed(">=", left, left.type(LANES)), likely=True) as (fits, ends):
        with fits:
            inside = builder.store(stored, whole, align=1) if stored else builder.load(whole, align=1)
            inside_block = builder.block
            if not stored:
                _prefetch(builder, builder.gep(whole, [left.type(_AHEAD)]))
        with ends:
            builder.store(stored or vector(None), spare)
            target, source = (place, spare) if stored else (spare, place)
            cgutils.raw_memcpy(builder, target, source, left, kind.dtype.bitwidth // 8)
            padded, padded_block = builder.load(spare), builder.block
    if stored:
        return context.get_dummy_value()
    loaded = builder.phi(vector)
    loaded.add_incoming(inside, inside_block)
    loaded.add_incoming(padded, padded_block)
    return loaded


def _is_plane(array: Any, *dtypes: Any) -> bool:
    return bool(array.ndim == 2 and array.layout == "C" and array.dtype in dtypes)


@intrinsic
def load(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Lanes of a C-contiguous float32 matrix from this place on; 0 past the end of the row."""
    return (_lanes(array, row, column), _transfer) if _is_plane(array, types.float32) else None


@intrinsic
def store(typing: Any, array: Any, row: Any, column: Any, lanes: Any) -> Any:
    """The reverse of `load`, into a float32 or uint8 matrix."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = values[3]
        if array.dtype == types.uint8:
            whole = builder.fptosi(stored, ir.VectorType(ir.IntType(32), LANES))
            stored = builder.trunc(whole, ir.VectorType(ir.IntType(8), LANES))
        return _transfer(context, builder, signature, values, stored)

    accepted = _is_plane(array, types.float32, types.uint8)
    return (types.none(array, row, column, _lanes), emit) if accepted else None


@intrinsic
def rows_in(typing: Any, memory: Any, first: Any) -> Any:
    """The rows of a `workspace` from `first` on. Each holds one value; bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = context.get_value_type(types.intp)
        address = builder.ptrtoint(context.make_array(memory)(context, builder, values[0]).data, word)
        aligned = builder.and_(builder.add(address, word(_ROW_BYTES - 1)), word(-_ROW_BYTES))
        return builder.gep(builder.inttoptr(aligned, _VECTOR.as_pointer()), [values[1]])

    return _rows(memory, types.intp), emit


@intrinsic
def registers(typing: Any) -> Any:
    """`GROUP` rows that stay in registers, if only loops over `range(GROUP)` index them."""
    return _rows(), lambda context, builder, *_: cgutils.alloca_once(builder, _VECTOR, GROUP)


@intrinsic
def numbers_in(typing: Any, rows: Any) -> Any:
    """The same rows as one run of float32, for loops over the functions of `vector_maths`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(_rows), emit


def _sum_at(builder: Any, rows: Any, index: Any) -> Any:
    return builder.gep(builder.bitcast(rows, _SUM.as_pointer()), [index])


@intrinsic
def add_to_sum(typing: Any, rows: Any, index: Any, lanes: Any) -> Any:
    """Add all lanes to running sum number `index`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _sum_at(builder, values[0], values[1])
        total = builder.load(place)
        for first in range(0, LANES, _FOLDED):
            part = _pick(builder, values[2], range(first, first + _FOLDED))
            total = builder.fadd(total, part, flags=_CONTRACT)
        builder.store(total, place)
        return context.get_dummy_value()

    return types.none(_rows, types.intp, _lanes), emit


@intrinsic
def take_sum(typing: Any, rows: Any, index: Any) -> Any:
    """Running sum number `index` as a float64. It starts again from 0."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = _sum_at(builder, *values)
        total = builder.fpext(builder.load(place), ir.VectorType(ir.DoubleType(), _FOLDED))
        builder.store(_SUM(None), place)
        while half := total.type.count // 2:
            total = builder.fadd(
                _pick(builder, total, range(half)), _pick(builder, total, range(half, 2 * half))
            )
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float64(_rows, types.intp), emit
