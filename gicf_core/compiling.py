"""numba, with its machine code cached between processes where that is possible."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.misc.appdirs import AppDirs

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
_USER_CACHE = Path(AppDirs(appname="numba", appauthor=False).user_cache_dir)


def compiled(kernel: Kernel) -> Kernel:
    # numba finds that it cannot write a zipped module's cache only when it first runs the kernel.
    if Path(kernel.__code__.co_filename).is_file() or _is_writable(_USER_CACHE):
        with suppress(RuntimeError):  # No writable cache folder, as on some executors.
            return cast(Kernel, numba.njit(cache=True)(kernel))
    return cast(Kernel, numba.njit(kernel))


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False
