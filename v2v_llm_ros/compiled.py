"""Compiles the loops that run for every point or object, where NumPy's overhead dominates.

The cache notices changes to a function's own file and to the constants that it imports, so a
compiled function calls none from another file.
"""

import inspect
import zlib
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_type_hints

import numpy as np
from numba import boolean, float32, float64, int64, njit

Vector = Annotated[np.ndarray, float64[:]]
Table = Annotated[np.ndarray, float64[:, :]]
Stack = Annotated[np.ndarray, float64[:, :, :]]
Floats = Annotated[np.ndarray, float32[:, ::1]]
Indices = Annotated[np.ndarray, int64[:]]
Flags = Annotated[np.ndarray, boolean[:]]
_SCALARS = {float: float64, int: int64, bool: boolean}
Function = TypeVar("Function", bound=Callable[..., Any])


def _constants(scope: dict[str, Any]) -> int:
    """A checksum of those in a module, and in the modules of this package that it imports."""
    ours = [m for m in scope.values() if inspect.ismodule(m) and m.__name__.startswith(__package__)]
    named = [item for each in (scope, *map(vars, ours)) for item in each.items()]
    return zlib.crc32(repr([item for item in named if item[0].isupper()]).encode())


def compiled(function: Function) -> Function:
    """Compiles on import, for the annotated types, so that no live step ever waits for it."""
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    signature = tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values())
    function.__qualname__ += f"_{_constants(function.__globals__):08x}"  # it names the cache
    return njit(signature, cache=True, error_model="numpy")(function)
