"""What Numba lacks for a loop over runs of 16 floats: scratch on the stack, whole stores and prefetching."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16


@intrinsic  # type: ignore[untyped-decorator]
def lanes(_: Any) -> Any:
    """`LANES` floats that alias no array, so that a short loop which fills them is vectorised."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(types.float32), size=LANES)

    return types.CPointer(types.float32)(), generate


@intrinsic  # type: ignore[untyped-decorator]
def store_lanes(_: Any, field: Any, at: Any, values: Any, count: Any) -> Any:
    """`field[at : at + count] = values[:count]` in one instruction. Numba would store each float."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        target, source = _start(context, builder, signature.args[0], args[0]), args[2]
        floats, whole = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
        limit = builder.insert_element(whole(None), builder.trunc(args[3], whole.element), whole.element(0))
        kept = builder.icmp_signed(
            "<", whole(list(range(LANES))), builder.shuffle_vector(limit, limit, whole(None))
        )
        loaded = builder.load(builder.bitcast(source, floats.as_pointer()), align=4)
        address = builder.bitcast(builder.gep(target, [args[1]]), floats.as_pointer())
        _call(builder, f"llvm.masked.store.v{LANES}f32.p0", loaded, address, whole.element(4), kept)

    return types.none(field, types.uint64, values, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, field: Any, at: Any) -> Any:
    """Start to bring `field[at]` into the cache. It does no harm beyond the field's end."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = _start(context, builder, signature.args[0], args[0])
        address = builder.bitcast(builder.gep(start, [args[1]]), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", address, *map(cgutils.int32_t, (0, 3, 1)))  # Data, to be read.

    return types.none(field, types.uint64), generate


def _start(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _call(builder: Any, name: str, *operands: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [each.type for each in operands])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)
