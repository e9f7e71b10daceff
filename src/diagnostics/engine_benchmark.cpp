#include "diagnostics/engine_benchmark.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "index/locate_all.hpp"
#include "support/error.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

/// Calls `body(first, count)` in parallel for pieces of `size` that make up `total`.
template <class Body>
void in_pieces(size_t total, size_t size, Body body) {
  parallel_for((total + size - 1) / size,
               [&](size_t i) { body(i * size, std::min(size, total - i * size)); });
}

constexpr size_t kPiece = 1 << 16;

}  // namespace

EngineBenchmark::EngineBenchmark(const PolygonIndex& index, const std::vector<Box>& areas,
                                 size_t count, PointCoding coding)
    : index_(&index),
      count_(count),
      coding_(coding),
      points_(count * bytes_per_point(coding)),
      answers_(count * sizeof(int32_t)) {
  in_pieces(count, kPiece, [&](size_t first, size_t size) {
    if (!coding) return scatter(areas, first, {points_.as<Point>() + first, size});
    std::vector<Point> exact(size);
    scatter(areas, first, exact);
    const auto integer = [](double value, AxisScale axis) {
      return static_cast<int32_t>(
          std::clamp<double>((value - axis.offset) / axis.scale, 0, INT32_MAX));
    };
    std::ranges::transform(exact, points_.as<IntPoint>() + first, [&](Point p) {
      return IntPoint{integer(p.x, coding->x), integer(p.y, coding->y)};
    });
  });
  cpu_rate();
}

size_t EngineBenchmark::matched() const {
  const int32_t* ids = answers_.as<int32_t>();
  return count_ - std::count(ids, ids + count_, kNoPolygon);
}

double EngineBenchmark::cpu_rate(size_t most) {
  const size_t count = std::min(count_, most);

  const double start = now();
  in_pieces(count, kPiece, [&](size_t first, size_t size) {
    locate_all(*index_, coding_, points_.as<uint8_t>() + first * bytes_per_point(coding_), size,
               answers_.as<int32_t>() + first);
  });
  return static_cast<double>(count) / (now() - start);
}

void EngineBenchmark::verify(const int32_t* ids, size_t first, size_t count,
                             std::string_view who) const {
  in_pieces(count, kPiece, [&](size_t start, size_t size) {
    if (std::equal(ids + start, ids + start + size, answers_.as<int32_t>() + first + start)) return;
    throw WrongAnswer(
        "on the GPU, {} gives other answers than the CPU\n  Use --backend cpu, and please report "
        "this.",
        who);
  });
}

double EngineBenchmark::resident_rate(Gpu& gpu) {
  const Pages ids(count_ * sizeof(int32_t));
  in_pieces(count_, kPiece, [&](size_t first, size_t size) {
    std::fill_n(ids.as<int32_t>() + first, size, INT32_MIN);
  });
  const double seconds =
      gpu.time_resident(*index_, coding_, {points_.as<void>(), ids.as<int32_t>()}, count_);
  verify(ids.as<int32_t>(), 0, count_, "the kernel");
  return static_cast<double>(count_) / seconds;
}

double EngineBenchmark::stream(Gpu& gpu, const GpuOptions& options, Timeline& timeline,
                               int passes) {
  // Every chunk has a slot of its own, so that no cache holds the points.
  const size_t size = std::min(options.chunk_size, count_);
  const Ring ring{(count_ + size - 1) / size, size, coding_};
  const auto backend = gpu.make_backend(*index_, ring, options, timeline, nullptr);
  const size_t point_size = bytes_per_point(coding_);
  in_pieces(count_, size, [&](size_t first, size_t count) {
    const Slot slot = backend->slot(first / size);
    std::memcpy(slot.points, points_.as<uint8_t>() + first * point_size, count * point_size);
    std::fill_n(slot.ids, count, INT32_MIN);
  });

  const auto work = [&](size_t slot) {
    return Work{slot, std::min(size, count_ - slot * size), static_cast<int64_t>(slot), coding_};
  };
  double best = Box::kFar;
  for (int pass = 0; pass < passes; ++pass) {
    const double start = now();
    for (size_t turn = 0; turn < ring.slots + backend->lag(); ++turn) {
      if (turn < ring.slots) backend->start(work(turn));
      if (turn >= backend->lag()) backend->finish(work(turn - backend->lag()));
    }
    best = std::min(best, now() - start);
  }
  in_pieces(count_, size, [&](size_t first, size_t count) {
    verify(backend->slot(first / size).ids, first, count, name(options.transfer));
  });
  return static_cast<double>(count_) / best;
}

double EngineBenchmark::streamed_rate(Gpu& gpu, const GpuOptions& options) {
  Timeline totals;
  return stream(gpu, options, totals, 3);
}

std::vector<Interval> EngineBenchmark::streamed_intervals(Gpu& gpu, const GpuOptions& options) {
  Timeline timeline(true);
  stream(gpu, options, timeline, 1);
  return timeline.intervals();
}

Concurrency Concurrency::of(const std::vector<Interval>& intervals) {
  struct Change {
    double time;
    std::string_view stage;
    int by;
  };
  std::vector<Change> changes;
  for (const Interval& i : intervals) {
    if (i.on_gpu) changes.insert(changes.end(), {{i.begin, i.stage, 1}, {i.end, i.stage, -1}});
  }
  std::ranges::sort(changes, {}, &Change::time);
  Concurrency result;
  std::map<std::string_view, int> running;
  for (size_t i = 0; i + 1 < changes.size(); ++i) {
    running[changes[i].stage] += changes[i].by;
    const double length = changes[i + 1].time - changes[i].time;
    const bool upload = running["upload"] > 0;
    const bool kernel = running["kernel"] > 0;
    const bool download = running["download"] > 0;
    result.span += length;
    result.uploading += upload ? length : 0;
    result.other += kernel || download ? length : 0;
    result.hidden += upload && (kernel || download) ? length : 0;
    result.all_three += upload && kernel && download ? length : 0;
  }
  return result;
}

std::string draw_timeline(const std::vector<Interval>& intervals, int64_t first, int64_t last,
                          size_t width) {
  double begin = Box::kFar;
  double end = -Box::kFar;
  std::map<int, std::string> rows;
  for (const Interval& i : intervals) {
    if (!i.on_gpu || i.chunk < first || i.chunk > last) continue;
    begin = std::min(begin, i.begin);
    end = std::max(end, i.end);
    rows[i.track].assign(width, ' ');
  }
  if (!(begin < end)) return "";
  const auto column = [&](double time) {
    return static_cast<size_t>(std::lround(std::clamp((time - begin) / (end - begin), 0.0, 1.0) *
                                           static_cast<double>(width)));
  };
  for (const Interval& i : intervals) {
    if (!i.on_gpu || !rows.contains(i.track)) continue;
    const char mark = i.stage == "kernel" ? 'K' : i.stage.front();
    for (size_t c = column(i.begin); c < column(i.end); ++c) rows[i.track][c] = mark;
  }
  std::string text;
  for (const auto& [track, row] : rows) text += fmt::format("  stream {} |{}|\n", track, row);
  return text + fmt::format("           0{:>{}.2f} ms\n", (end - begin) * 1e3, width - 2);
}

}  // namespace pinpoly
