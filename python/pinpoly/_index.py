import ctypes
import itertools
import os
from typing import Any, Literal

import numpy as np

from pinpoly._coordinates import Coordinates, coordinates
from pinpoly._errors import warn
from pinpoly._library import TEXTS, IndexArguments, Kind, Question, TakeBytes, check, library
from pinpoly._shapes import shapes_of

type Array = Any
"""A NumPy array, or a CuPy array if the coordinates are on a GPU."""


def crs_text(crs: Any) -> object:
    """Takes what the flags take, an EPSG code, or a CRS of pyproj."""
    if isinstance(crs, int):
        return f"EPSG:{crs}"
    return crs.to_wkt() if hasattr(crs, "to_wkt") else crs


def encoded(name: str, value: object) -> bytes:
    text = os.fsencode("" if value is None else str(value))
    if b"\0" in text:
        raise ValueError(f"{name} holds a NUL character")
    return text


class Index:
    """A layer of polygons that is indexed once, and then answers for any number of points.

    `polygons` is a path, a GeoPandas frame or series, shapely geometries, WKB or GeoArrow. The
    other arguments mean what the flags of the same names mean. Without `points_crs` the points are
    in the layer's CRS. `buffer` and `nearest` are metres, or a text with a unit, as "10ft".

    `x` and `y` are arrays of NumPy, pandas, Polars, Arrow or CuPy, or lists. A null or NaN matches
    nothing. A polygon's row is its position in the layer, from 0. Arrays on a GPU are answered
    there, on CuPy's current stream.

    Any number of threads may use an index at once. A pickle holds its shapes, and needs no file.
    """

    def __init__(
        self,
        polygons: Any,
        *,
        boundary: Literal["inside", "outside", "unique"] = "inside",
        overlap: Literal["first", "last", "smallest", "all"] = "first",
        points_crs: Any = None,
        buffer: float | str | None = None,
        nearest: float | str | None = None,
        wrap_longitude: bool = False,
        backend: Literal["auto", "cpu", "cuda"] = "auto",
        polygons_crs: Any = None,
        polygons_geometry: str | None = None,
        layer: str | None = None,
        where: str | None = None,
    ) -> None:
        self._options: dict[str, object] = {
            "boundary": boundary,
            "overlap": overlap,
            "points_crs": crs_text(points_crs),
            "buffer": buffer,
            "nearest": nearest,
            "wrap_longitude": wrap_longitude,
            "backend": backend,
        }
        with shapes_of(polygons) as shapes:
            source = {
                "path": shapes.path,
                "name": shapes.name,
                "layer": layer,
                "where": where,
                "polygons_crs": crs_text(polygons_crs) or shapes.crs,
                "polygons_geometry": polygons_geometry,
            }
            wkb = shapes.wkb or []
            starts = np.fromiter(itertools.accumulate(map(len, wkb), initial=0), "uint64")
            self._open(source, b"".join(wkb), starts=starts.ctypes.data, shapes=len(wkb))

    def _open(self, source: dict[str, Any], data: bytes, **arrays: int) -> None:
        given = self._options | source
        texts = {name: encoded(name, given.get(name)) for name in TEXTS}
        self._handle = ctypes.c_void_p()
        wraps = bool(given.get("wrap_longitude"))
        arguments = IndexArguments(
            **texts, wrap_longitude=wraps, bytes=data, size=len(data), **arrays
        )
        self._close = library().pinpoly_close
        check(library().pinpoly_open(arguments, self._handle))

    def __del__(self) -> None:
        if hasattr(self, "_close"):
            self._close(self._handle)

    def __len__(self) -> int:
        """The number of rows, with those that have no shape."""
        return int(library().pinpoly_rows(self._handle))

    def __repr__(self) -> str:
        return f"<pinpoly.Index of {len(self):,} rows>"

    def __getstate__(self) -> tuple[dict[str, object], bytes]:
        stored: list[bytes] = []
        take = TakeBytes(
            lambda at, size: stored.append(bytes((ctypes.c_char * size).from_address(at)))
        )
        check(library().pinpoly_store(self._handle, take))
        return self._options, stored[0]

    def __setstate__(self, state: tuple[dict[str, object], bytes]) -> None:
        self._options, stored = state
        self._open({}, stored)

    def locate(self, x: Any, y: Any) -> Array:
        """Returns each point's row, or -1, as int32. `overlap` chooses among several polygons."""
        with coordinates(x, y) as given:
            points = self._reachable(given)
            rows = points.module.empty(len(points.x), "int32")
            self._ask(Kind.LOCATE, points, rows=rows)
            return given.module.asarray(rows)

    def pairs(self, x: Any, y: Any) -> tuple[Array, Array]:
        """Returns the point (int64) and the row (int32) of every match, whatever `overlap` is.

        They are ordered by point, and then by row.
        """
        with coordinates(x, y) as given:
            points = self._reachable(given)
            module = points.module
            starts = module.zeros(len(points.x) + 1, "int64")
            self._ask(Kind.COUNT_PAIRS, points, numbers=starts[1:])
            starts = starts.cumsum()
            count = int(starts[-1])
            positions, rows = module.empty(count, "int64"), module.empty(count, "int32")
            self._ask(Kind.PAIRS, points, numbers=starts, points=positions, rows=rows)
            return given.module.asarray(positions), given.module.asarray(rows)

    def count(self, x: Any, y: Any) -> Array:
        """Returns the number of points for each row, as int64.

        A point counts for the row that `locate` gives it, or under overlap="all" for all its rows.
        """
        with coordinates(x, y) as given:
            points = self._reachable(given)
            counts = points.module.zeros(len(self), "int64")
            self._ask(Kind.COUNT, points, numbers=counts)
            return given.module.asarray(counts)

    def _reachable(self, given: Coordinates) -> Coordinates:
        """Copies arrays from a GPU if only the CPU is to answer, or can."""
        if given.module is np:
            return given
        if self._options["backend"] != "cpu":
            if library().pinpoly_takes_device_arrays(self._handle):
                return given
            warn(
                "the arrays are copied to the CPU, because they must pass through PROJ or be "
                "measured on an ellipsoid\n  Give the points and the polygons in one projected CRS."
            )
        return Coordinates(given.x.get(), given.y.get())

    def _ask(self, kind: Kind, where: Coordinates, /, **arrays: Array) -> None:
        x, y = where.x, where.y
        addresses = {
            name: where.address(array) for name, array in {"x": x, "y": y, **arrays}.items()
        }
        steps = {"x_step": x.strides[0] // x.itemsize, "y_step": y.strides[0] // y.itemsize}
        question = Question(kind, where.device, where.stream, len(x), **addresses, **steps)
        check(library().pinpoly_answer(self._handle, question))
