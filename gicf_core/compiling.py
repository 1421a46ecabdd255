"""numba, with its machine code cached between processes where that is possible."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core.cgutils import int32_t, voidptr_t
from numba.extending import intrinsic
from numba.misc.appdirs import AppDirs

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
_USER_CACHE = Path(AppDirs(appname="numba", appauthor=False).user_cache_dir)


def compiled(kernel: Kernel) -> Kernel:
    """A decorator that compiles a function with numba on its first call, and caches the code on disk if it can."""
    # numba finds that it cannot write a zipped module's cache only when it first runs the kernel.
    if Path(kernel.__code__.co_filename).is_file() or _is_writable(_USER_CACHE):
        with suppress(RuntimeError):  # No writable cache folder, as on some executors.
            return cast(Kernel, numba.njit(cache=True)(kernel))
    return cast(Kernel, numba.njit(kernel))


def inlined(step: Kernel) -> Kernel:
    """A decorator for a step of a compiled function. numba copies it into its caller, so the call costs nothing."""
    return cast(Kernel, numba.njit(inline="always")(step))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In compiled code, `prefetch(array, index)` starts to bring that item of a contiguous array into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emit a call of LLVM's prefetch instruction on the item's address."""
        array_value, index_value = arguments
        item = builder.gep(context.make_array(array)(context, builder, array_value).data, [index_value])
        kind = ir.FunctionType(ir.VoidType(), [voidptr_t, int32_t, int32_t, int32_t])
        for_reading_soon = map(int32_t, (0, 3, 1))  # For reading; into the nearest cache; as data.
        function = builder.module.declare_intrinsic("llvm.prefetch", [voidptr_t], kind)
        builder.call(function, [builder.bitcast(item, voidptr_t), *for_reading_soon])

    return numba.void(array, index), generate


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False
