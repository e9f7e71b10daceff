// The C interface that pinpoly/_library.py calls.
//
// Each function that can fail returns its messages, which last until the thread's next call: the
// error or an empty text, and then each warning after a record separator.
#include <algorithm>
#include <array>

#include "arrays/array_index.hpp"
#include "arrays/stored_layer.hpp"
#include "cuda/array_device.hpp"
#include "io/crs/gdal.hpp"
#include "io/crs/length.hpp"
#include "io/remote/gdal_files.hpp"
#include "support/secrets.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

/// The arguments of `Index`. An empty text means that one was not given.
struct IndexArguments {
  const char* path;
  const char* name;  ///< For messages, if `path` is not the user's own.
  const char* layer;
  const char* where;
  const char* polygons_crs;
  const char* polygons_geometry;
  const char* points_crs;
  const char* boundary;
  const char* overlap;
  const char* buffer;
  const char* nearest;
  const char* backend;
  bool wrap_longitude;
  // Without a path, `bytes` is a stored layer if `starts` is null, and else `shapes` times WKB.
  const uint8_t* bytes;
  uint64_t size;
  const uint64_t* starts;  ///< Of each shape, and then the end of the last.
  uint64_t shapes;
};

template <class Body>
const char* messages_of(Body body) noexcept {
  thread_local std::string messages;
  try {
    Log log;
    body(log);
    messages.clear();
    for (const std::string& warning : log.warnings.all())
      messages += '\x1E' + without_secrets(warning);
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    messages = without_secrets(error.what());
  }
  return messages.c_str();
}

/// The position of `given` among the names.
size_t choice(const char* argument, std::string_view given, const std::vector<std::string>& names) {
  const size_t found = std::ranges::find(names, given) - names.begin();
  if (found < names.size()) return found;
  throw UsageError("{}: '{}' is not one of {}", argument, given, listed(names));
}

arrays::Options options_of(const IndexArguments& given) {
  arrays::Options options{.points_crs = given.points_crs};
  MatchOptions& match = options.match;
  match.boundary =
      static_cast<Boundary>(choice("boundary", given.boundary, {"inside", "outside", "unique"}));
  match.overlap =
      static_cast<Overlap>(choice("overlap", given.overlap, {"first", "last", "smallest", "all"}));
  if (*given.buffer != '\0')
    match.buffer = parse_length("buffer", given.buffer, -1e6, 1e6).in(Unit{});
  if (*given.nearest != '\0')
    match.nearest = parse_length("nearest", given.nearest, 0, 1e150).in(Unit{});
  match.wrap_longitude = given.wrap_longitude;
  match.in_points_crs = *given.name != '\0' || is_polygon_text(given.path);
  options.host_arrays_on_gpu = choice("backend", given.backend, {"auto", "cpu", "cuda"}) == 2;
  return options;
}

std::string keyword_for(std::string_view option) {
  std::string keyword(option);
  std::ranges::replace(keyword, '-', '_');
  return keyword + '=';
}

PolygonLayer layer_of(const IndexArguments& given, const MatchOptions& match, Warnings& warnings) {
  const ByteView bytes(given.bytes, given.size);
  if (*given.path == '\0' && given.starts == nullptr) return arrays::load_layer(bytes);
  LayerQuery query{.path = given.path,
                   .layer = given.layer,
                   .where = given.where,
                   .crs = given.polygons_crs,
                   .geometry = given.polygons_geometry,
                   .name = is_polygon_text(given.path) ? "the polygons' text" : given.name,
                   .takes_paths = match.gives_reach(),
                   .flag = keyword_for};
  std::vector<ByteView> shapes(given.shapes);
  for (size_t i = 0; i < shapes.size(); ++i)
    shapes[i] = bytes.subspan(given.starts[i], given.starts[i + 1] - given.starts[i]);
  if (query.path.empty()) {
    query.wkb = shapes;
    query.geometry = "WKB";
  }
  return read_polygons(query, warnings);
}

}  // namespace

extern "C" {

const char* pinpoly_start(const char* bundle) noexcept {
  return messages_of([&](Log& /*log*/) {
    static std::once_flag once;
    std::call_once(once, [&] {
      use_bundled_data(bundle);
      RemoteFiles::install(gdal_files());
    });
  });
}

const char* pinpoly_open(const IndexArguments* given, arrays::ArrayIndex** index) noexcept {
  return messages_of([&](Log& log) {
    const arrays::Options options = options_of(*given);
    with_threads(0, [&] {
      *index = std::make_unique<arrays::ArrayIndex>(layer_of(*given, options.match, log.warnings),
                                                    options, cuda::open_array_device, log)
                   .release();
    });
  });
}

void pinpoly_close(arrays::ArrayIndex* index) noexcept { delete index; }

uint64_t pinpoly_rows(const arrays::ArrayIndex* index) noexcept { return index->rows(); }

bool pinpoly_takes_device_arrays(const arrays::ArrayIndex* index) noexcept {
  return index->takes_device_arrays();
}

const char* pinpoly_answer(const arrays::ArrayIndex* index,
                           const arrays::Question* question) noexcept {
  return messages_of([&](Log& log) { index->answer(*question, log.warnings); });
}

/// Gives `take` the stored layer.
const char* pinpoly_store(const arrays::ArrayIndex* index,
                          void (*take)(const uint8_t*, uint64_t)) noexcept {
  return messages_of([&](Log& /*log*/) {
    const Bytes stored = arrays::store_layer(index->matcher());
    take(stored.data(), stored.size());
  });
}

}  // extern "C"

}  // namespace pinpoly
