#include "jobs/info.hpp"

#include "io/csv/csv_source.hpp"
#include "io/las/copc.hpp"
#include "io/las/extra_bytes.hpp"
#include "io/las/las_crs.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/alignment.hpp"
#include "jobs/formats.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

std::string crs_fact(const std::optional<Crs>& crs) {
  return fact("CRS", crs ? crs->description() : "none");
}

std::string describe_lidar(const std::string& path, const Host& host) {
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

std::string describe_table(const std::string& path) {
  csv::Opening opening(path);
  const csv::Header header = opening.header;
  const char separator = header.dialect.separator;
  std::string text =
      fact("format", fmt::format("text, separated by {}",
                                 separator == '\t' ? "tabs" : fmt::format("'{}'", separator)));
  text += fact("columns", listed(header.names, 100));
  try {
    const csv::CsvSource source(std::move(opening), {});
    text += fact("coordinates", fmt::format("{}, {}", header.names[source.columns().x],
                                            header.names[source.columns().y]));
    text += fact(
        "CRS", source.info().crs.empty() ? "none" : source.info().crs + ", by the columns' names");
    if (const auto rows = source.info().points) text += fact("rows", "about " + with_commas(*rows));
  } catch (const Error&) {
    text += fact("coordinates", "not certain: name them with --x and --y");
  }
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

}  // namespace

std::string fact(std::string_view label, std::string_view value) {
  return fmt::format("  {:<13} {}\n", label, value);
}

std::string describe_file(const std::string& path, const Host& host) {
  if (is_lidar_file(path)) return path + '\n' + describe_lidar(path, host);
  return path + '\n' +
         (path == "-" || is_table_name(path) ? describe_table(path) : describe_layers(path));
}

}  // namespace pinpoly
