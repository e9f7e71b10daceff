"""pinpoly.Index gives CuPy's arrays the CPU's answers. Only NumPy and CuPy are needed."""

import importlib
import json

import numpy as np
import pytest

from support import box, write_layer

pytestmark = [pytest.mark.gpu, pytest.mark.module]
HALF_A_SECOND = """extern "C" __global__ void wait() {
  for (int i = 0; i < 500; ++i) __nanosleep(1000000);
}"""


@pytest.fixture
def cupy():
    return importlib.import_module("cupy")


def zones():
    """Overlapping boxes, of which 40 hold the origin, with a line and a feature without a shape."""
    corners = np.random.default_rng(1).integers(0, 90, (60, 2)).tolist()
    boxes = [box(x, y, x + 15, y + 9) for x, y in corners]
    stack = [box(-i, -1, 1, i) for i in range(1, 41)]
    return write_layer(
        None, *boxes, *stack, {"type": "LineString", "coordinates": [[0, 99], [99, 70]]}
    )


def scatter(count):
    xy = np.random.default_rng(2).uniform(-10, 110, (count, 2))
    xy[::2] = xy[::2].round()
    xy[::101, 0] = np.nan
    return xy


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize(
    "options",
    [{}, {"overlap": "all"}, {"overlap": "smallest"}, {"buffer": 2}, {"nearest": 4}],
    ids=json.dumps,
)
@pytest.mark.parametrize("count", [0, 1, 1_300_000])
def test_the_answers_of_the_cpu(module, cupy, options, count):
    index = module.Index(zones(), **options)
    xy = scatter(count)
    sent = cupy.asarray(xy)
    forced = module.Index(zones(), backend="cuda", **options)
    for name in "locate", "pairs", "count":
        expected = getattr(index, name)(*xy.T)
        found = getattr(index, name)(*sent.T)
        found = found if name == "pairs" else [found]
        np.testing.assert_array_equal(
            np.squeeze([one.get() for one in found]), np.squeeze(expected)
        )
        np.testing.assert_array_equal(getattr(forced, name)(*xy.T), expected)


def test_a_polygon_across_longitude_180(module, cupy):
    fiji = "POLYGON ((170 -20,-170 -20,-170 -10,170 -10,170 -20))"
    index = module.Index(fiji, polygons_crs=4326, wrap_longitude=True)
    x = cupy.asarray([175, -175, 185, 0, 195], "f8")
    assert index.locate(x, cupy.full(5, -12.0)).get().tolist() == [0, 0, 0, -1, -1]


@pytest.mark.filterwarnings("ignore:.*skipped")
def test_it_waits_its_turn_on_the_callers_stream(module, cupy):
    index = module.Index(zones())
    xy = scatter(100_000).astype("f4")
    index.locate(*cupy.asarray(xy).T)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        sent = cupy.asarray(xy)
        index.locate(*sent.T)
        late = cupy.zeros_like(sent)
        cupy.RawKernel(HALF_A_SECOND, "wait")((1,), (1,), ())
        late[...] = sent
        rows = index.locate(*late.T)
        assert not stream.done
        np.testing.assert_array_equal(cupy.from_dlpack(rows).get(), index.locate(*xy.T))


def test_what_only_the_cpu_can_measure_is_copied_with_a_warning(module, cupy):
    index = module.Index(write_layer(box(3, 51, 4, 52), epsg=4326), nearest=1000)
    with pytest.warns(module.PinpolyWarning, match="copied to the CPU"):
        rows = index.locate(cupy.array([4.01, 4.02]), cupy.array([51.5, 51.5]))
    assert rows.get().tolist() == [0, -1]
    with pytest.raises(ValueError, match="one of x and y is on a GPU"):
        index.locate(cupy.zeros(1), np.zeros(1))
