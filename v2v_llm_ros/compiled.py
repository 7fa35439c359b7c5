"""Compiles the loops that run for every object of every vehicle, where NumPy's overhead dominates.

Numba notices changes only to a function's own file, so a compiled function calls none from another.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_type_hints

import numpy as np
from numba import boolean, float64, int64, njit

Vector = Annotated[np.ndarray, float64[:]]
Table = Annotated[np.ndarray, float64[:, :]]
Stack = Annotated[np.ndarray, float64[:, :, :]]
Indices = Annotated[np.ndarray, int64[:]]
Flags = Annotated[np.ndarray, boolean[:]]
_SCALARS = {float: float64, int: int64, bool: boolean}
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compiles on import, for the annotated types, so that no live step ever waits for it."""
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    signature = tuple(_SCALARS.get(hint) or hint.__metadata__[0] for hint in hints.values())
    return njit(signature, cache=True, error_model="numpy")(function)
