#include <gdal_priv.h>

#include <cmath>
#include <map>

#include "io/crs/gdal.hpp"
#include "io/gdal/checked_folder.hpp"
#include "io/raster/raster.hpp"
#include "support/error.hpp"

namespace pinpoly::raster {
namespace {

constexpr int kBlock = 512;

/// A band that computes its blocks on demand, so that the raster is never whole in memory.
class Band final : public GDALRasterBand {
 public:
  Band(const Description& description, const Cells& cells)
      : description_(&description), cells_(&cells) {
    eDataType = description.doubles ? GDT_Float64 : GDT_Float32;
    nBlockXSize = nBlockYSize = kBlock;
  }

  double GetNoDataValue(int* success) override {
    if (success != nullptr) *success = 1;
    return description_->no_data;
  }
  double GetScale(int* success) override { return given(description_->scale, 1, success); }
  double GetOffset(int* success) override { return given(description_->offset, 0, success); }
  const char* GetUnitType() override { return description_->unit.c_str(); }

  std::exception_ptr failure;
  std::map<std::pair<int, int>, uint64_t> cells_with_data;

 protected:
  CPLErr IReadBlock(int column, int row, void* block) override {
    try {
      const int64_t x = int64_t{column} * kBlock;
      const int64_t y = int64_t{row} * kBlock;
      const Area area{x, y, std::min<int64_t>(kBlock, description_->width - x),
                      std::min<int64_t>(kBlock, description_->height - y)};
      std::vector<double> values = (*cells_)(area);
      const auto is_nan = [](double value) { return std::isnan(value); };
      cells_with_data[{column, row}] = values.size() - std::ranges::count_if(values, is_nan);
      std::ranges::replace_if(values, is_nan, description_->no_data);
      const int size = GDALGetDataTypeSizeBytes(eDataType);
      for (int64_t i = 0; i < area.height; ++i)
        GDALCopyWords64(&values[i * area.width], GDT_Float64, sizeof(double),
                        static_cast<uint8_t*>(block) + i * kBlock * size, eDataType, size,
                        area.width);
      return CE_None;
    } catch (...) {
      failure = std::current_exception();
      return CE_Failure;
    }
  }

 private:
  static double given(double value, double usual, int* success) {
    if (success != nullptr) *success = value != usual ? 1 : 0;
    return value;
  }

  const Description* description_;
  const Cells* cells_;
};

class Dataset final : public GDALDataset {
 public:
  Dataset(const Description& description, std::unique_ptr<Band> band) : description_(&description) {
    nRasterXSize = static_cast<int>(description.width);
    nRasterYSize = static_cast<int>(description.height);
    SetBand(1, std::move(band));
    crs_.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
    if (!description.crs.empty()) crs_.importFromWkt(description.crs.c_str());
  }

  const OGRSpatialReference* GetSpatialRef() const override {
    return crs_.IsEmpty() ? nullptr : &crs_;
  }
  CPLErr GetGeoTransform(GDALGeoTransform& transform) const override {
    transform = GDALGeoTransform(description_->transform.data());
    return description_->placed ? CE_None : CE_Failure;
  }

 private:
  const Description* description_;
  OGRSpatialReference crs_;
};

}  // namespace

uint64_t write_cog(const Description& description, const Cells& cells, const std::string& path,
                   OutputSet& outputs, size_t threads) {
  const GdalMessages messages;
  auto own_band = std::make_unique<Band>(description, cells);
  const Band& band = *own_band;
  Dataset source(description, std::move(own_band));

  CheckedFolder folder(outputs, path);
  const auto goes_on = [](double, const char*, void* own) {
    return static_cast<CheckedFolder*>(own)->failed() ? 0 : 1;
  };
  CPLStringList options;
  for (const char* option :
       {"COMPRESS=DEFLATE", "PREDICTOR=YES", "OVERVIEW_RESAMPLING=AVERAGE", "BIGTIFF=IF_SAFER"})
    options.AddString(option);
  options.SetNameValue("NUM_THREADS", std::to_string(threads).c_str());
  GDALDatasetUniquePtr made(GetGDALDriverManager()->GetDriverByName("COG")->CreateCopy(
      folder.path_for_gdal("raster.tif").c_str(), &source, FALSE, options.List(), goes_on,
      &folder));
  const bool whole = made && made->Close() == CE_None;
  if (band.failure) std::rethrow_exception(band.failure);
  folder.check(whole, messages);
  folder.adopt("raster.tif");
  uint64_t count = 0;
  for (const auto& entry : band.cells_with_data) count += entry.second;
  return count;
}

}  // namespace pinpoly::raster
