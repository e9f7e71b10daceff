"""Calls python/library.cpp. ctypes releases the GIL for each call."""

import ctypes
import enum
import functools
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_int64, c_uint8, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from pinpoly._errors import Error, warn

BUNDLE = Path(__file__).with_name("bundle")
TEXTS = ["path", "name", "layer", "where", "polygons_crs", "polygons_geometry", "points_crs"]
TEXTS += ["boundary", "overlap", "buffer", "nearest", "backend"]


class IndexArguments(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in TEXTS),
        ("wrap_longitude", c_bool),
        ("bytes", c_char_p),
        ("size", c_uint64),
        ("starts", c_void_p),
        ("shapes", c_uint64),
    )


class Kind(enum.IntEnum):
    LOCATE = 0
    COUNT = 1
    COUNT_PAIRS = 2
    PAIRS = 3


class Question(ctypes.Structure):
    """As in src/arrays/question.hpp."""

    _fields_ = (
        ("kind", c_uint8),
        ("device", c_int32),
        ("stream", c_void_p),
        ("count", c_int64),
        ("x", c_void_p),
        ("y", c_void_p),
        ("x_step", c_int64),
        ("y_step", c_int64),
        ("rows", c_void_p),
        ("numbers", c_void_p),
        ("points", c_void_p),
    )


TakeBytes = ctypes.CFUNCTYPE(None, c_void_p, c_uint64)


def check(messages: bytes) -> None:
    """Raises a call's error, or issues its warnings."""
    error, *warnings = messages.decode(errors="replace").split("\x1e")
    if error:
        raise Error(error)
    for warning in warnings:
        warn(warning)


@functools.cache
def library() -> ctypes.CDLL:
    """Loads the library at its first use, so that `run` alone does not wait for it."""
    loaded = ctypes.CDLL(str(BUNDLE / "lib/libpinpoly.so"))
    signatures: list[tuple[Any, Any, list[Any]]] = [
        (loaded.pinpoly_start, c_char_p, [c_char_p]),
        (loaded.pinpoly_open, c_char_p, [POINTER(IndexArguments), POINTER(c_void_p)]),
        (loaded.pinpoly_close, None, [c_void_p]),
        (loaded.pinpoly_rows, c_uint64, [c_void_p]),
        (loaded.pinpoly_takes_device_arrays, c_bool, [c_void_p]),
        (loaded.pinpoly_answer, c_char_p, [c_void_p, POINTER(Question)]),
        (loaded.pinpoly_store, c_char_p, [c_void_p, TakeBytes]),
    ]
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    check(loaded.pinpoly_start(bytes(BUNDLE)))
    return loaded
