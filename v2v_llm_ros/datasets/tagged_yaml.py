"""Reads YAML that NumPy objects were dumped into, without running anything that it names."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from v2v_llm_ros.errors import InputError

_TAG = "tag:yaml.org,2002:python/"
_NUMBER_TYPES = {f"{kind}{size}" for kind in "fiub" for size in (1, 2, 4, 8)}


class _Loader(yaml.CSafeLoader):
    pass


def _dtype(loader: _Loader, node: Any) -> np.dtype:
    fields = loader.construct_mapping(node, deep=True)
    code, order = fields["args"][0], fields["state"][1]
    if code not in _NUMBER_TYPES or order not in ("<", ">", "|", "="):
        raise ValueError(f"the NumPy type {code!r} is not a plain number")
    return np.dtype(order + code)


def _array(loader: _Loader, node: Any) -> np.ndarray:
    _, shape, dtype, fortran, data = loader.construct_mapping(node, deep=True)["state"]
    return np.frombuffer(data, dtype).reshape(shape, order="F" if fortran else "C")


def _scalar(loader: _Loader, node: Any) -> float:
    dtype, data = loader.construct_sequence(node, deep=True)
    return np.frombuffer(data, dtype).item()


for _core in ("core", "_core"):
    _Loader.add_constructor(f"{_TAG}object/apply:numpy.{_core}.multiarray._reconstruct", _array)
    _Loader.add_constructor(f"{_TAG}object/apply:numpy.{_core}.multiarray.scalar", _scalar)
_Loader.add_constructor(f"{_TAG}object/apply:numpy.dtype", _dtype)
_Loader.add_constructor(f"{_TAG}name:numpy.ndarray", lambda loader, node: None)
_Loader.add_constructor(
    f"{_TAG}tuple", lambda loader, node: tuple(loader.construct_sequence(node, deep=True))
)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except (yaml.YAMLError, ValueError, TypeError, LookupError) as error:
        raise InputError(f"cannot read {path}: {' '.join(str(error).split())[:200]}") from error
