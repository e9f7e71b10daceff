#include "diagnostics/info.hpp"

#include <arrow/type.h>

#include "io/csv/csv_source.hpp"
#include "io/ipc/ipc.hpp"
#include "io/las/copc.hpp"
#include "io/las/extra_bytes.hpp"
#include "io/las/las_crs.hpp"
#include "io/parquet/parquet_source.hpp"
#include "io/polygons/layer.hpp"
#include "io/raster/reader.hpp"
#include "jobs/alignment.hpp"
#include "jobs/formats.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

std::string crs_fact(const std::optional<Crs>& crs) {
  return fact("CRS", crs ? crs->description() : "none");
}

std::string describe_lidar(const std::string& path, const Callbacks& host) {
  Warnings warnings(false, host.warn);
  const auto file = las::LasFile::open(std::make_unique<InputFile>(path), warnings);
  const char* kind = file.scheme ? "LAZ" : "LAS";
  if (las::Copc::claimed_by(file)) kind = "COPC";
  const Scaling scaling = file.header.scaling();
  std::string text =
      fact("format",
           fmt::format("{}, version 1.{}, point format {}, {} bytes a record", kind,
                       file.header.minor_version(), file.layout.format.number, file.layout.size));
  text += fact("points", with_commas(file.points));
  if (file.scheme)
    text += fact("chunks", file.chunks_known ? with_commas(file.chunks.size()) : "no table");
  text += crs_fact(Crs::from_wkt(las::read_crs(file)));
  text += fact("extent", describe(file.header.claimed_bounds()) + " (by the header)");
  text += fact("scale", fmt::format("{}, {}", scaling.x.scale, scaling.y.scale));
  text += fact("offset", fmt::format("{}, {}", scaling.x.offset, scaling.y.offset));
  std::vector<std::string> names;
  for (const auto& field : las::read_extra_fields(file))
    names.push_back(fmt::format("{} ({})", field.name(), field.type_name()));
  if (!names.empty()) text += fact("extra bytes", listed(names));
  names.clear();
  for (const las::Vlr& vlr : file.vlrs) names.push_back(fmt::format("{}/{}", vlr.user(), vlr.id()));
  if (!names.empty()) text += fact("VLRs", listed(names, 10));
  return text;
}

std::string points_fact(const Reading& reading, const std::vector<std::string>& names,
                        const std::string& crs) {
  return fact("coordinates", reading.x == reading.y ? names[reading.x]
                                                    : names[reading.x] + ", " + names[reading.y]) +
         crs_fact(crs.empty() ? std::nullopt : std::optional(Crs::parse(crs, "the points")));
}

std::string describe_text(InputStream stream, const Callbacks& host) {
  csv::Opening opening(std::move(stream), {}, {});
  const char separator = opening.layout.dialect.separator;
  const std::vector<std::string> names = opening.layout.names();
  std::string text =
      fact("format",
           fmt::format("{} text, separated by {}, with {} header", name(opening.layout.encoding),
                       separator == '\t' ? "tabs" : fmt::format("'{}'", separator),
                       opening.sample.header ? "a" : "no"));
  text += fact("columns", listed(names, 100));
  try {
    Warnings warnings(false, host.warn);
    const csv::CsvSource source(std::move(opening), {}, warnings);
    text += points_fact(source.layout().reading, names, source.info().crs);
    if (const auto rows = source.info().points) text += fact("rows", "about " + with_commas(*rows));
  } catch (const Error&) {
    text += fact("coordinates", "not certain: name them with --x and --y, or --geometry");
  }
  return text;
}

/// `open` gives the source for a choice of columns.
template <class Open>
std::string describe_table(std::string_view format, Open open) {
  const std::unique_ptr<table::BatchSource> source = open(ColumnChoice{.optional = true});
  const table::Description& table = source->description();
  std::vector<std::string> columns;
  for (const auto& field : table.schema->fields())
    columns.push_back(fmt::format("{} ({})", field->name(), field->type()->ToString()));
  std::string text = fact("format", format) + fact("columns", listed(columns, 100));
  text += table.reading.content == Content::other
              ? fact("coordinates", "not certain: name them with --x and --y, or --geometry")
              : points_fact(table.reading, table.schema->field_names(), table.crs);
  if (const auto rows = source->info().points) text += fact("rows", with_commas(*rows));
  return text;
}

std::string describe_layers(const std::string& path) {
  std::string text;
  for (const LayerSummary& layer : summarise_layers(path)) {
    if (text.empty()) text = fact("format", layer.driver);
    text += fact("layer", fmt::format("{}: {}, {}", layer.name, counted(layer.features, "feature"),
                                      layer.geometry));
    text += crs_fact(layer.crs) + fact("extent", describe(layer.bounds)) +
            fact("fields", listed(layer.fields, 100));
  }
  return text;
}

std::string describe_raster(const std::string& path) {
  const raster::Reader reader(path);
  const raster::Description& own = reader.description();
  std::string text = fact("format", fmt::format("raster of {} by {} cells", with_commas(own.width),
                                                with_commas(own.height)));
  text += crs_fact(Crs::from_wkt(own.crs));
  if (!own.placed) return text;
  Box extent;
  for (const int64_t x : {int64_t{0}, own.width}) {
    for (const int64_t y : {int64_t{0}, own.height})
      extent.add(own.position_of({static_cast<double>(x), static_cast<double>(y)}));
  }
  const auto& t = own.transform;
  return text + fact("extent", describe(extent)) +
         fact("cell", fmt::format("{:g} by {:g}", std::hypot(t[1], t[4]), std::hypot(t[2], t[5])));
}

}  // namespace

std::string fact(std::string_view label, std::string_view value) {
  return fmt::format("  {:<13} {}\n", label, value);
}

std::string describe_file(const std::string& path, const Callbacks& host) {
  if (is_folder(path) && !point_files_among(path, list_files(path)).empty())
    throw Error("{}: it is a folder\n  Name its files, as in {}.", path, joined(path, "*"));
  if (is_raster(path)) return path + '\n' + describe_raster(path);
  Input input = Input::open(path);
  if (input.kind == Input::Kind::lidar) return path + '\n' + describe_lidar(input.name, host);
  if (input.kind == Input::Kind::layer)
    return path + '\n' + describe_layers(readable_path(input.name));
  Warnings warnings(false, host.warn);
  if (!input.stream) {
    const auto dataset = parquet::Dataset::find(input.name, warnings);
    const std::string format =
        dataset.is_folder ? "Parquet, " + counted(dataset.files.size(), "file") : "Parquet";
    return path + '\n' + describe_table(format, [&](const auto& choice) {
             return parquet::open_rows(dataset, choice);
           });
  }
  InputStream& stream = *input.stream;
  if (input.kind == Input::Kind::text) return path + '\n' + describe_text(std::move(stream), host);
  return path + '\n' + describe_table("Arrow IPC", [&](const auto& choice) {
           return ipc::open(path, std::move(stream), choice, warnings);
         });
}

}  // namespace pinpoly
