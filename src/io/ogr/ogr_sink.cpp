#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "io/crs/crs.hpp"
#include "io/gdal/checked_folder.hpp"
#include "io/gdal/vector_layer.hpp"
#include "io/ogr/lost_digits.hpp"
#include "io/ogr/ogr.hpp"
#include "io/table/geo_metadata.hpp"
#include "io/table/retyping.hpp"
#include "support/text.hpp"

namespace pinpoly::ogr {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kShapefile = "ESRI Shapefile";

/// Owns a structure of Arrow's C interface.
template <class T>
struct Exported : T {
  Exported() : T{} {}
  Exported(const Exported&) = delete;
  Exported& operator=(const Exported&) = delete;
  ~Exported() {
    if (this->release != nullptr) this->release(this);
  }
};

/// The closest type that GDAL can write without loss: no dictionaries, views or uint64.
table::Type type_for_gdal(const table::Type& type) {
  return table::mapped(table::plain_type(type), [](const table::Type& one) {
    if (one->id() == arrow::Type::NA) return arrow::utf8();
    return one->id() == arrow::Type::UINT64 ? arrow::int64()
                                            : one;  // GDAL would round it to a double.
  });
}

/// SQLite and GeoPackage keep some names for themselves, and GDAL refuses one that starts with a
/// sign.
std::string table_name(const std::string& name) {
  const std::string lower = lower_case(name);
  const bool reserved = lower.starts_with("gpkg") || lower.starts_with("sqlite_") ||
                        lower == "geometry_columns" || lower == "spatial_ref_sys" ||
                        lower == "ogr_empty_table";
  return reserved || name.find_first_of(R"(`~!@#$%^&*()+-={}|[]\:";'<>?,./)") == 0 ? "layer_" + name
                                                                                   : name;
}

class OgrSink final : public table::TableSink {
 public:
  OgrSink(const table::Rows& rows, const WriteRequest& request)
      : TableSink(rows),
        path_(request.output.path),
        driver_(driver_for(request.output.typed_name)),
        warnings_(&request.warnings),
        folder_(request.files, path_) {
    const GdalMessages messages;
    GDALDriver* writer = GetGDALDriverManager()->GetDriverByName(driver_.c_str());
    main_file_ = staged_name(*writer);
    const std::string staged = folder_.path_for_gdal(main_file_);
    // SQLite and a driver's temporary files would go around the checked folder.
    const CPLConfigOptionSetter through_gdal("SQLITE_USE_OGR_VFS", "YES", false);
    const CPLConfigOptionSetter temporary("CPL_TMPDIR", folder_.path_for_gdal("").c_str(), false);
    dataset_.reset(writer->Create(staged.c_str(), 0, 0, 0, GDT_Unknown, nullptr));
    if (!dataset_) folder_.check(false, messages);
    if (VSIStatBufL status{}; VSIStatL(staged.c_str(), &status) == 0 && VSI_ISDIR(status.st_mode)) {
      throw UsageError("{}: {} is a folder, which pinpoly does not write\n  Write GeoPackage.",
                       path_, driver_);
    }
    create_layer(rows, request.options.rows == RowSelection::repeated, messages);
    std::vector<std::string> changes = create_fields();
    changes.insert(changes.end(), messages.warnings.begin(), messages.warnings.end());
    if (!changes.empty()) {
      warnings_->add("{}: {} cannot hold the columns as they are:\n  {}", path_, driver_,
                     fmt::join(changes, "\n  "));
    }
    in_transaction_ = dataset_->StartTransaction() == OGRERR_NONE;
  }
  ~OgrSink() override {
    const GdalMessages quiet;
    dataset_.reset();
  }

  void place(Chunk& chunk) override {
    if (encoded(chunk)->num_rows() == 0) return;
    const table::Checker check = table::writing(path_);
    for (int i = 0; i < written_->num_fields(); ++i) {
      if (const char* loss =
              lossy_[i] ? nullptr : lost_digits(encoded(chunk)->column(i), driver_ == kShapefile)) {
        warnings_->add("{}: {} {} in the column '{}'\n  Write Parquet or Arrow to keep them.",
                       path_, driver_, loss, written_->field(i)->name());
        lossy_[i] = true;
      }
    }
    Exported<ArrowArray> array;
    check(arrow::ExportRecordBatch(*table::cast_to(written_, encoded(chunk)->columns(), check),
                                   &array));
    const GdalMessages messages;
    const bool written = layer_->WriteArrowBatch(&exported_, &array, write_options_.List());
    folder_.check(written, messages);
    // GDAL only warns when it cuts a value short.
    for (const std::string& text : messages.warnings) {
      throw Error("{}: {} cannot hold a value: {}\n  Write GeoPackage or Parquet.", path_, driver_,
                  text);
    }
  }

  void finish() override {
    const GdalMessages messages;
    const bool committed = !in_transaction_ || dataset_->CommitTransaction() == OGRERR_NONE;
    const bool closed = dataset_->Close() == CE_None;
    dataset_.reset();
    folder_.check(committed && closed, messages);
    if (VSIStatBufL status{}; VSIStatL(folder_.path_for_gdal(main_file_).c_str(), &status) != 0) {
      throw Error("{}: GDAL does not write points under this extension\n  Write GeoPackage.",
                  path_);
    }
    folder_.adopt(main_file_);
  }

 private:
  std::string file_name() const { return path_ == "-" ? "points" : name_of(path_); }

  /// Drivers go by the extension, which `--format` may have overruled.
  fs::path staged_name(GDALDriver& writer) const {
    fs::path name = file_name();
    // The shapefile driver writes its extension in lower case.
    if (driver_for(path_) == driver_ && !lower_case(path_).ends_with(".shp")) return name;
    const CPLStringList extensions(CSLTokenizeString(writer.GetMetadataItem(GDAL_DMD_EXTENSIONS)));
    return name.replace_extension(extensions[0]);
  }

  void create_layer(const table::Rows& rows, bool repeats, const GdalMessages& messages) {
    const table::Description& table = rows.table->description();
    const std::string& geometry = schema()->field(geometry_column())->name();
    write_options_.SetNameValue("GEOMETRY_NAME", geometry.c_str());
    CPLStringList options;
    if (driver_ == kShapefile) options.SetNameValue("ENCODING", "UTF-8");
    if (driver_ == "FlatGeobuf")
      options.SetNameValue("SPATIAL_INDEX", "NO");  // The index would reorder the features.
    if (driver_.starts_with("GeoJSON")) options.SetNameValue("SIGNIFICANT_FIGURES", "17");
    if (driver_ == "GPKG") {
      options.SetNameValue("GEOMETRY_NAME", geometry.c_str());
      // FIDs must be unique. If they may repeat, a column named "fid" stays an attribute.
      fid_ = repeats || rows.merged ? -1 : table.fid;
      std::string name = fid_ >= 0 ? schema()->field(fid_)->name() : "fid";
      const auto names = schema()->field_names();
      while (fid_ < 0 && std::ranges::find(names, name, lower_case) != names.end()) name += '_';
      options.SetNameValue("FID", name.c_str());
      if (fid_ >= 0) write_options_.SetNameValue("FID", name.c_str());
    }

    auto type = static_cast<OGRwkbGeometryType>(table.geometry_type);
    if (geometry_column() != static_cast<int>(table.coords.x))
      type = table.z >= 0 ? wkbPoint25D : wkbPoint;
    OGRSpatialReference crs;
    crs.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
    if (!rows.crs.empty())
      crs.SetFromUserInput(Crs::parse(rows.crs, table.name).projjson().c_str());
    if (driver_ == "GeoJSON" && crs.GetAuthorityCode(nullptr) == nullptr &&
        crs.IsGeographic() == 0) {
      warnings_->add(
          "{}: GeoJSON can name a CRS only by its code, so readers will take the points as "
          "longitude and latitude\n  Give the code with --points-crs, or write GeoPackage.",
          path_);
    }
    const std::string name = file_name();
    const std::string stem = name.substr(0, name.find('.', 1));
    layer_ = dataset_->CreateLayer(
        (driver_ == "GPKG" || driver_ == "SQLite" ? table_name(stem) : stem).c_str(),
        rows.crs.empty() ? nullptr : &crs, type, options.List());
    if (layer_ == nullptr) folder_.check(false, messages);
    if (layer_->GetLayerDefn()->GetGeomFieldCount() == 0) {
      throw UsageError("{}: {} holds no geometry\n  Write CSV or GeoPackage.", path_, driver_);
    }
  }

  /// Creates the layer's fields, and returns the driver's warnings about those that it changed.
  std::vector<std::string> create_fields() {
    arrow::FieldVector fields = schema()->fields();
    for (auto& field : fields) {
      const bool other_geometry = table::is_geometry(*field) && field != fields[geometry_column()];
      field = (other_geometry ? field->RemoveMetadata() : field)
                  ->WithType(type_for_gdal(field->type()));
    }
    written_ = arrow::schema(fields);
    lossy_.resize(fields.size());
    table::writing(path_)(arrow::ExportSchema(*written_, &exported_));
    std::vector<std::string> changes;
    for (int i = 0; i < written_->num_fields(); ++i) {
      const GdalMessages messages;
      if (i != geometry_column() && i != fid_ &&
          !layer_->CreateFieldFromArrowSchema(exported_.children[i])) {
        folder_.check(true, GdalMessages());
        throw Error("{}: {} cannot hold column '{}', of type {}: {}\n  Write Parquet or Arrow.",
                    path_, driver_, fields[i]->name(), fields[i]->type()->ToString(),
                    messages.failure);
      }
      changes.insert(changes.end(), messages.warnings.begin(), messages.warnings.end());
    }
    return changes;
  }

  std::string path_;
  std::string driver_;

  Warnings* warnings_;
  CheckedFolder folder_;
  std::string main_file_;
  GDALDatasetUniquePtr dataset_;
  OGRLayer* layer_ = nullptr;
  int fid_ = -1;
  bool in_transaction_ = false;
  table::Schema written_;
  std::vector<bool> lossy_;  ///< The columns that have had their warning.
  Exported<ArrowSchema> exported_;
  CPLStringList write_options_;
};

}  // namespace

std::string driver_for(const std::string& path) {
  if (lower_case(path).ends_with(".json")) return "GeoJSON";
  const GdalMessages quiet;
  const CPLStringList drivers(
      GDALGetOutputDriversForDatasetName(path.c_str(), GDAL_OF_VECTOR, true, false));
  // GDAL takes a name without an extension for a folder of shapefiles.
  return drivers.empty() || !fs::path(path).has_extension() ? "" : drivers[0];
}

std::unique_ptr<PointSink> write_table(const table::Rows& rows, const WriteRequest& request) {
  return std::make_unique<OgrSink>(rows, request);
}

}  // namespace pinpoly::ogr
