"""Files of clouds and of boxes."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

from _pcproc import native

from ._cloud import Cloud, as_cloud, from_native, to_native
from ._gpus import cpu_threads

Path = Union[str, "os.PathLike[str]"]
Columns = Union[int, str, Sequence[str], None]


class Boxes(NamedTuple):
    """The boxes of a file."""

    boxes: NDArray[Any]
    """(N, 7) float64: x, y, z, dx, dy, dz and heading."""
    scores: NDArray[Any] | None
    """(N,) float64, if the file has scores."""
    labels: NDArray[Any] | None
    """(N,) strings, if the file has labels."""


def read(path: Path, *, columns: Columns = None, decimal: Literal["point", "comma"] | None = None) -> Cloud:
    """Reads a cloud with every attribute: PLY, PCD, LAS, LAZ, NPY, `.bin` or text, or the vertices of a mesh.

    Args:
        columns: The count or the names of the columns of a file that does not name them. `_` skips one.
        decimal: The decimal mark of a text file whose numbers could be read either way.

    Raises:
        OSError: The file cannot be read.
        pcproc.Error: Its contents are damaged or ambiguous.
    """
    fields, metadata, messages = native.read_cloud(cpu_threads(), path, _columns(columns), decimal)
    _warn(path, messages)
    return from_native(fields, metadata)


def write(
    path: Path,
    cloud_or_points: Any,
    *,
    encoding: Literal["binary", "ascii", "compressed"] = "binary",
    columns: Columns = None,
    dtype: DTypeLike | None = None,
) -> None:
    """Writes a `Cloud` or (N, 3) points, whole or not at all, in the format that the extension names.

    A warning names whatever the format cannot hold.

    Args:
        encoding: That of a PLY or PCD file.
        columns: Those of a `.bin` file.
        dtype: float32 or float64, for the coordinates and for a whole NPY array.
    """
    if dtype is not None and np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
    cloud, double = to_native(as_cloud(cloud_or_points)), None if dtype is None else np.dtype(dtype) == np.float64
    _warn(path, native.write_cloud(cpu_threads(), path, cloud, encoding, _columns(columns), double))


def read_boxes(
    path: Path,
    *,
    calib: Path | None = None,
    box_columns: str | Sequence[str] | None = None,
    decimal: Literal["point", "comma"] | None = None,
) -> Boxes:
    """Reads boxes from CSV or other text, NPY, or KITTI's labels and results.

    Args:
        calib: KITTI's calibration file, which takes its boxes to the lidar's frame.
        box_columns: A name for each column, as a header would give it.
        decimal: As for `read`.
    """
    names = box_columns.split(",") if isinstance(box_columns, str) else list(box_columns or ())
    boxes, scores, labels, messages = native.read_boxes(cpu_threads(), path, calib, names or None, decimal)
    _warn(path, messages)
    return Boxes(
        np.array(boxes, np.float64).reshape(-1, 7),
        None if scores is None else np.array(scores, np.float64),
        None if labels is None else np.array(labels, np.str_),
    )


def _columns(columns: Columns) -> str | None:
    if columns is None:
        return None
    return str(columns) if isinstance(columns, (int, np.integer, str)) else ",".join(columns)


def _warn(path: Path, messages: list[str]) -> None:
    for message in messages:
        warnings.warn(f"{os.fspath(path)}: {message}", stacklevel=3)
