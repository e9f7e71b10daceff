#include "io/polygons/feature_reader.hpp"

#include <cmath>

#include "support/hash.hpp"
#include "support/limits.hpp"
#include "support/pages.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

constexpr uint64_t kHashBase = 31;
/// A thread gets at least this many features, which take longer to read than the file to open.
constexpr int64_t kLeastRun = 10'000;
/// Each handle of a shapefile holds its whole index.
constexpr size_t kMostRuns = 16;

template <class Items>
void append_items(Items& items, Items& later) {
  items.insert(items.end(), std::make_move_iterator(later.begin()),
               std::make_move_iterator(later.end()));
}

/// Both arrays start with 0. `base` is the size of the array that `starts` points into.
void append_starts(std::vector<uint32_t>& starts, std::span<const uint32_t> later, size_t base) {
  if (base + later.back() > UINT32_MAX) throw std::length_error("a layer has over 2^32 vertices");
  for (const uint32_t start : later.subspan(1))
    starts.push_back(static_cast<uint32_t>(base + start));
}

void append_shapes(PolygonLayer& out, PolygonLayer later) {
  PolygonSet& polygons = out.polygons;
  append_starts(polygons.polygon_starts, later.polygons.polygon_starts, polygons.part_count());
  append_starts(polygons.part_starts, later.polygons.part_starts, polygons.ring_count());
  append_starts(polygons.ring_starts, later.polygons.ring_starts, polygons.vertices.size());
  append_items(polygons.vertices, later.polygons.vertices);
  append_starts(out.paths.shape_starts, later.paths.shape_starts, out.paths.path_count());
  append_starts(out.paths.path_starts, later.paths.path_starts, out.paths.vertices.size());
  append_items(out.paths.vertices, later.paths.vertices);
  append_items(out.outlines, later.outlines);
  for (const uint32_t gap : later.gaps)
    out.gaps.push_back(static_cast<uint32_t>(out.fids.size() + gap));
  append_items(out.fids, later.fids);
  out.left_out += later.left_out;
  out.extent.add(later.extent);
  for (size_t i = 0; i < later.fids.size(); ++i) out.shape_hash *= kHashBase;
  out.shape_hash += later.shape_hash;
}

}  // namespace

FeatureReader::FeatureReader(OGRLayer& layer, const LayerQuery& query, const std::string& path)
    : shapes(layer, query.geometry, path, query.flag),
      out{.path = path, .flag = query.flag},
      takes_paths_(query.takes_paths),
      takes_outlines_(query.takes_outlines) {
  std::vector<int> used{shapes.field()};
  fields.reserve(query.fields.size());
  for (const std::string& name : query.fields)
    used.push_back(fields.emplace_back(layer, name, path, query.encoding).field());
  if (query.where.empty()) ignore_other_fields(layer, used);
}

void FeatureReader::read(OGRFeature& feature, Flattening flattening, const CoverageGrid* needed) {
  if (!add_shape(feature, shapes.take(feature).get(), flattening, needed)) {
    out.gaps.push_back(static_cast<uint32_t>(out.fids.size()));
    return skipped.push_back(std::to_string(feature.GetFID()));
  }
  for (FieldReader& field : fields) field.read(feature);
}

bool FeatureReader::add_shape(const OGRFeature& feature, const OGRGeometry* geometry,
                              Flattening flattening, const CoverageGrid* needed) {
  if (geometry == nullptr) return false;
  PolygonSet& polygons = out.polygons;
  const size_t first = polygons.vertices.size();
  const size_t first_of_paths = out.paths.vertices.size();
  add_parts(*geometry, flattening, polygons);
  if (takes_paths_) add_paths(*geometry, flattening.tolerance, out.paths);
  Box box;
  size_t vertices = 0;
  for (const auto added : {std::span(polygons.vertices).subspan(first),
                           std::span(out.paths.vertices).subspan(first_of_paths)}) {
    vertices += added.size();
    for (const Point p : added) {
      box.add(p);
      if (std::abs(p.x) <= PolygonSet::kMaxCoordinate &&
          std::abs(p.y) <= PolygonSet::kMaxCoordinate)
        continue;
      throw Error(
          "{}, feature {}: it has the vertex ({}, {}), which is no position\n  Repair the feature, "
          "or leave it out with {}.",
          out.path, feature.GetFID(), p.x, p.y, out.flag("where"));
    }
  }
  if (vertices == 0) return false;
  polygons.end_any_polygon();
  out.extent.add(box);
  out.shape_hash = out.shape_hash * kHashBase +
                   stable_hash({reinterpret_cast<const char*>(&box), sizeof box}) + vertices;
  if (needed != nullptr && !needed->meets(box)) {
    polygons.clear_last();
    out.paths.clear_open();
    ++out.left_out;
  }
  if (takes_paths_) out.paths.end_shape();
  if (takes_outlines_) out.outlines.push_back(outline_of(*geometry));
  out.fids.push_back(feature.GetFID());
  return true;
}

void FeatureReader::append(std::span<std::unique_ptr<FeatureReader>> later) {
  std::vector<Point>& vertices = out.polygons.vertices;
  size_t added = 0;
  for (const auto& run : later) added += run->out.polygons.vertices.size();
  vertices.reserve(vertices.size() + added);
  populate_pages(vertices.data() + vertices.size(), added * sizeof(Point));
  for (const auto& run : later) {
    append_shapes(out, std::move(run->out));
    append_items(skipped, run->skipped);
    for (size_t i = 0; i < fields.size(); ++i) {
      Column& more = run->fields[i].column;
      append_items(fields[i].column.nulls, more.nulls);
      std::visit(
          [&]<class List>(List& values) { append_items(values, std::get<List>(more.values)); },
          fields[i].column.values);
      fields[i].guessed_encoding |= run->fields[i].guessed_encoding;
    }
  }
}

bool is_worth_dividing(const VectorLayer& source) {
  return (source.driver() == "ESRI Shapefile" || source.driver() == "GPKG") &&
         source.layer->GetFeatureCount(FALSE) >= 2 * kLeastRun;
}

void read_in_parallel(const VectorLayer& source, const LayerQuery& query,
                      const std::function<VectorLayer(GdalMessages&)>& open,
                      const std::function<void(FeatureReader&, OGRFeature&)>& read,
                      FeatureReader& all, GdalMessages& messages) {
  struct Outcome {
    std::string failure;
    std::vector<std::string> warnings;
    std::exception_ptr error;
  };
  const int64_t count = source.layer->GetFeatureCount(FALSE);
  const auto runs = static_cast<int64_t>(std::min(
      {thread_count(), most_open_at_once(), kMostRuns, static_cast<size_t>(count / kLeastRun)}));
  // A shapefile's positions are its FIDs, which count its deleted records too.
  const bool by_fid = source.driver() == "ESRI Shapefile";
  std::vector<std::unique_ptr<FeatureReader>> readers(runs);
  std::vector<Outcome> outcomes(runs);
  const auto read_run = [&](int64_t run, GdalMessages& own) {
    const FineArcs arcs;
    const VectorLayer again = open(own);
    readers[run] = std::make_unique<FeatureReader>(*again.layer, query, all.out.path);
    int64_t position = count * run / runs;
    const int64_t end = run + 1 == runs ? INT64_MAX : count * (run + 1) / runs;
    if (run > 0 && again.layer->SetNextByIndex(position) != OGRERR_NONE && own.failure.empty())
      own.failure = "it has fewer features than it claims";
    for (; position < end; ++position) {
      const OGRFeatureUniquePtr feature(again.layer->GetNextFeature());
      if (feature && by_fid) position = feature->GetFID();
      if (!feature || !own.failure.empty() || position >= end) break;
      read(*readers[run], *feature);
    }
  };
  isolated_for(runs, [&](size_t run) {
    GdalMessages own;
    try {
      read_run(static_cast<int64_t>(run), own);
    } catch (const Error&) {
      outcomes[run].error = std::current_exception();
    }
    outcomes[run].failure = own.failure;
    outcomes[run].warnings = own.warnings;
  });
  // The first fault in the file is the one to report, whichever thread came to its own first.
  size_t whole = 0;
  for (; whole < readers.size() && messages.failure.empty(); ++whole) {
    if (outcomes[whole].error) std::rethrow_exception(outcomes[whole].error);
    messages.failure = outcomes[whole].failure;
    append_items(messages.warnings, outcomes[whole].warnings);
  }
  all.append(std::span(readers).first(whole));
}

}  // namespace pinpoly
