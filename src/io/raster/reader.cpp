#include <gdal_priv.h>

#include <cmath>

#include "io/crs/crs.hpp"
#include "io/crs/gdal.hpp"
#include "io/file/local_copy.hpp"
#include "io/file/paths.hpp"
#include "io/raster/raster.hpp"
#include "support/error.hpp"

namespace pinpoly::raster {

bool recognises(const std::string& path) {
  if (is_remote(path)) return path.ends_with(".tif") || path.ends_with(".tiff");
  const auto status = status_of(path);
  if (!path.starts_with("/vsi") && (!status || status->kind != FileStatus::Kind::file))
    return false;
  const GdalMessages quiet;
  // A table of x, y and z is points, however regular they are.
  constexpr std::array<const char*, 2> kDrivers{"-XYZ", nullptr};
  const GDALDatasetUniquePtr dataset(
      GDALDataset::Open(path.c_str(), GDAL_OF_RASTER, kDrivers.data()));
  return dataset && dataset->GetRasterCount() > 0;
}

struct Reader::State {
  std::unique_ptr<LocalCopy> copy;
  GDALDatasetUniquePtr dataset;
};

Reader::Reader(const std::string& path) : state_(std::make_unique<State>()), description_{path} {
  const GdalMessages messages;
  if (is_remote(path)) state_->copy = std::make_unique<LocalCopy>(path);
  state_->dataset.reset(
      GDALDataset::Open(readable_path(path).c_str(), GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR));
  if (!state_->dataset)
    throw Error("{}: it cannot be read as a raster: {}", path, messages.failure);
  GDALDataset& dataset = *state_->dataset;
  if (dataset.GetRasterCount() != 1) {
    throw Error("{}: it has {} bands, and a terrain has one\n  Choose it with `gdal_translate -b`.",
                path, dataset.GetRasterCount());
  }
  GDALRasterBand& band = *dataset.GetRasterBand(1);
  const GDALDataType type = band.GetRasterDataType();
  if (GDALDataTypeIsComplex(type) != 0)
    throw Error("{}: its values are complex numbers, not heights", path);
  Description& own = description_;
  own.width = dataset.GetRasterXSize();
  own.height = dataset.GetRasterYSize();
  if (const auto crs = Crs::from_gdal(dataset.GetSpatialRef())) own.crs = crs->wkt();
  own.placed = GDALGetGeoTransform(&dataset, own.transform.data()) == CE_None;
  own.doubles = type != GDT_Float32 && GDALGetDataTypeSizeBytes(type) > 2;
  int has_no_data = 0;
  const double no_data = band.GetNoDataValue(&has_no_data);
  // Keep only an extreme no-data value: an interpolated cell could equal one such as zero.
  own.no_data = has_no_data != 0 && std::abs(no_data) >= 9999 ? no_data : std::nan("");
  own.scale = band.GetScale();
  own.offset = band.GetOffset();
  own.unit = band.GetUnitType();
}

Reader::~Reader() = default;

std::vector<std::string> Reader::files() const {
  return CPLStringList(state_->dataset->GetFileList());
}

void Reader::read(const Area& area, double* cells) {
  const GdalMessages messages;
  const auto width = static_cast<int>(std::min(area.width, description_.width - area.x));
  const auto height = static_cast<int>(std::min(area.height, description_.height - area.y));
  std::vector<uint8_t> valid(area.width * area.height, 0);
  const auto fetch = [&](GDALRasterBand& band, void* into, GDALDataType type) {
    const int64_t size = GDALGetDataTypeSizeBytes(type);
    if (band.RasterIO(GF_Read, static_cast<int>(area.x), static_cast<int>(area.y), width, height,
                      into, width, height, type, size, size * area.width, nullptr) == CE_None)
      return;
    throw Error(
        "{}: reading fails near row {}: {}\n  The file is damaged or cut short. Copy it again.",
        description_.name, area.y, messages.failure);
  };
  GDALRasterBand& band = *state_->dataset->GetRasterBand(1);
  fetch(band, cells, GDT_Float64);
  fetch(*band.GetMaskBand(), valid.data(), GDT_Byte);
  for (size_t i = 0; i < valid.size(); ++i) {
    if (valid[i] == 0 || !std::isfinite(cells[i])) cells[i] = std::nan("");
  }
}

}  // namespace pinpoly::raster
