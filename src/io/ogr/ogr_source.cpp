#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "io/crs/crs.hpp"
#include "io/crs/dataset.hpp"
#include "io/file/local_copy.hpp"
#include "io/ogr/ogr.hpp"
#include "io/table/geo_metadata.hpp"

namespace pinpoly::ogr {
namespace {

bool may_hold_points(OGRLayer& layer) {
  const OGRwkbGeometryType type = wkbFlatten(layer.GetGeomType());
  const bool lone_table =
      type == wkbNone && layer.GetDataset() != nullptr && layer.GetDataset()->GetLayerCount() == 1;
  return type == wkbPoint || type == wkbMultiPoint || type == wkbUnknown || lone_table;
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
  GDALDatasetUniquePtr dataset;
  std::shared_ptr<arrow::RecordBatchReader> reader;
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
  const auto stream = std::make_shared<Stream>(open_dataset(readable_path(path), messages));
  OGRLayer& layer =
      choose_layer(*stream->dataset, path,
                   {request.options->layer, "--points-layer", "points", may_hold_points});
  const bool own_ids = has_own_ids(layer, *stream->dataset);
  const int64_t count = layer.GetFeatureCount(FALSE);
  layer.ResetReading();  // The stream starts at the layer's read position.

  CPLStringList options;
  options.SetNameValue("INCLUDE_FID", own_ids ? "YES" : "NO");
  options.SetNameValue("GEOMETRY_ENCODING", "WKB");
  options.SetNameValue("GEOMETRY_METADATA_ENCODING", "GEOARROW");
  options.SetNameValue("DATETIME_AS_STRING", times_as_text ? "YES" : "NO");
  const table::Checker check = table::reading(path);
  ArrowArrayStream raw{};
  if (!layer.GetArrowStream(&raw, options.List())) check.fail(messages.failure);
  stream->reader = check(arrow::ImportRecordBatchReader(&raw));
  if (!messages.failure.empty()) check.fail(messages.failure);

  const table::Schema schema =
      with_usual_names(*stream->reader->schema(), Crs::from_gdal(layer.GetSpatialRef()));
  table::Description description = table::describe(path, schema, request.options->columns);
  description.fid = own_ids ? 0 : -1;
  description.geometry_type = layer.GetGeomType();
  const auto next = [stream, path] {
    const GdalMessages errors;
    const auto batch = stream->reader->Next();
    if (!errors.failure.empty()) table::reading(path).fail(errors.failure);
    return table::reading(path)(batch);
  };
  const auto rows = count >= 0 ? std::optional<uint64_t>(count) : std::nullopt;
  return table::as_source(std::make_shared<table::BatchSource>(description, rows, next),
                          CPLStringList(stream->dataset->GetFileList()));
}

}  // namespace pinpoly::ogr
