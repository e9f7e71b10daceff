#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "io/crs/crs.hpp"
#include "io/gdal/vector_layer.hpp"
#include "io/ogr/ogr.hpp"
#include "io/ogr/sheet.hpp"
#include "io/table/geo_metadata.hpp"
#include "support/text.hpp"

namespace pinpoly::ogr {
namespace {

int rank_for_points(OGRLayer& layer) {
  const OGRwkbGeometryType type = wkbFlatten(layer.GetGeomType());
  if (type == wkbPoint || type == wkbMultiPoint || type == wkbUnknown) return 2;
  return type == wkbNone ? 1 : 0;
}

/// The mean size of the first features.
size_t row_bytes(OGRLayer& layer) {
  size_t bytes = 0;
  size_t rows = 0;
  for (const auto& feature : layer) {
    for (int i = 0; i < feature->GetFieldCount(); ++i)
      bytes += std::strlen(feature->GetFieldAsString(i));
    if (++rows == table::kProbeRows) break;
  }
  return bytes / std::max<size_t>(rows, 1);
}

/// Whether the layer's FIDs are stored data. Most formats just number their features.
bool has_own_ids(OGRLayer& layer, GDALDataset& dataset) {
  const char* column = layer.GetFIDColumn();
  if (*column != '\0') return layer.GetLayerDefn()->GetFieldIndex(column) < 0;
  if (!STARTS_WITH(dataset.GetDriverName(), "GeoJSON")) return false;
  int64_t position = 0;
  for (const auto& feature : layer) {
    if (feature->GetFID() != position++) return true;
  }
  return false;
}

/// Members in this order, so that the reader is destroyed before its dataset.
struct Stream {
  VectorLayer source;
  std::shared_ptr<arrow::RecordBatchReader> reader;
  uint64_t rows = 0;
};

/// Renames GDAL's placeholders to "id" and "geometry", and gives the first geometry the CRS.
table::Schema with_usual_names(const arrow::Schema& schema, const std::optional<Crs>& crs) {
  arrow::FieldVector fields = schema.fields();
  bool first_geometry = true;
  for (auto& field : fields) {
    const auto rename = [&](const char* from, const char* to) {
      if (field->name() == from && schema.GetAllFieldIndices(to).empty())
        field = field->WithName(to);
    };
    rename("OGC_FID", "id");
    if (!table::is_geometry(*field)) continue;
    rename("wkb_geometry", "geometry");
    if (std::exchange(first_geometry, false))
      field = table::marked(*field, "wkb", crs ? crs->projjson() : "");
  }
  return arrow::schema(fields, schema.metadata());
}

}  // namespace

bool recognises(const std::string& path) {
  const GdalMessages quiet;
  GDALDriverH driver = GDALIdentifyDriverEx(path.c_str(), GDAL_OF_VECTOR, nullptr, nullptr);
  return driver != nullptr && !EQUAL(GDALGetDriverShortName(driver), "CSV");
}

OpenSource open(ReadRequest& request) {
  const std::string& path = request.path;
  const OutputChoice* output = request.output;
  // As text, each date and time keeps its own zone, which Arrow's type cannot.
  const bool times_as_text = output == nullptr || output->format->layers || output->format->text;
  GdalMessages messages;
  std::vector<std::string> open_options;
  if (const auto encoding = request.options->text.encoding)
    open_options.push_back(
        fmt::format("ENCODING={}", kEncodingNames[static_cast<size_t>(*encoding)]));
  const auto stream = std::make_shared<Stream>(
      VectorLayer(open_dataset(path, messages, open_options), path,
                  {request.options->layer, "--points-layer", "points", rank_for_points}));
  VectorLayer& source = stream->source;
  source.warn_of_dropped_features(path, *request.warnings);
  find_sheet_header(source, request, messages);
  OGRLayer& layer = *source.layer;
  const bool own_ids = has_own_ids(layer, *source.dataset);
  const size_t width = row_bytes(layer);
  const int64_t count = layer.GetFeatureCount(FALSE);
  layer.ResetReading();  // The stream starts at the layer's read position.

  CPLStringList options;
  options.SetNameValue("INCLUDE_FID", own_ids ? "YES" : "NO");
  options.SetNameValue("MAX_FEATURES_IN_BATCH", std::to_string(table::batch_rows(width)).c_str());
  options.SetNameValue("GEOMETRY_ENCODING", "WKB");
  options.SetNameValue("GEOMETRY_METADATA_ENCODING", "GEOARROW");
  options.SetNameValue("DATETIME_AS_STRING", times_as_text ? "YES" : "NO");
  const table::Checker check = table::reading(path);
  ArrowArrayStream raw{};
  if (!layer.GetArrowStream(&raw, options.List())) check.fail(messages.failure);
  stream->reader = check(arrow::ImportRecordBatchReader(&raw));
  if (!messages.failure.empty()) check.fail(messages.failure);

  forward_warnings(messages, path, *request.warnings);

  const DeclaredCrs declared = DeclaredCrs::from_gdal(layer.GetSpatialRef());
  const table::Schema schema = with_usual_names(*stream->reader->schema(), declared.crs);
  table::Description description = table::describe(path, schema, request.options->columns);
  description.crs_lack = declared.lack;
  description.row_bytes = width;
  description.fid = own_ids ? 0 : -1;
  description.geometry_type = layer.GetGeomType();
  const auto next = [=, warnings = request.warnings] {
    GdalMessages errors;
    const auto result = stream->reader->Next();
    if (!errors.failure.empty()) table::reading(path).fail(errors.failure);
    table::Batch batch = table::reading(path)(result);
    forward_warnings(errors, path, *warnings);
    if (batch) stream->rows += batch->num_rows();
    if (!batch && std::cmp_less(stream->rows, count)) {
      warnings->add(
          "{}: it counts {}, of which GDAL gives {}\n  The others are marked as deleted, or the "
          "file is cut short.",
          path, counted(count, "feature"), with_commas(stream->rows));
    }
    return batch;
  };
  const auto rows = count >= 0 ? std::optional<uint64_t>(count) : std::nullopt;
  return table::as_source(std::make_shared<table::BatchSource>(description, rows, next),
                          CPLStringList(source.dataset->GetFileList()));
}

}  // namespace pinpoly::ogr
