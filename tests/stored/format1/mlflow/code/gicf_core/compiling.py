"""numba, with its machine code cached between processes where that is possible."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(kernel: Kernel) -> Kernel:
    try:
        result: Kernel = numba.njit(cache=True)(kernel)
    except RuntimeError:  # No writable cache folder, as on some executors.
        result = numba.njit(kernel)
    return result
