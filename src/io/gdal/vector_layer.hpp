// Opens vector layers, for points and polygons alike. Only modules that link GDAL include this.
#pragma once

#include <gdal_priv.h>
#include <ogrsf_frmts.h>

#include <string>

#include "geometry/point.hpp"
#include "io/crs/gdal.hpp"
#include "support/warnings.hpp"

namespace pinpoly {

/// Opens `readable_path(name)`. `options` are GDAL's open options, which a driver may lack.
GDALDatasetUniquePtr open_dataset(const std::string& name, GdalMessages& messages,
                                  const std::vector<std::string>& options = {});

/// An empty data set in memory.
GDALDatasetUniquePtr memory_dataset();

struct LayerChoice {
  std::string name;  ///< Empty to take the only layer that suits best.
  std::string flag;  ///< The flag that selects a layer, for messages.
  const char* contents;
  /// 0 for a layer that does not suit. The higher, the better it does.
  std::function<int(OGRLayer&)> rank;
  std::string way_out;  ///< If no layer suits. It follows another sentence.
};

/// An open data set, and the layer to read.
struct VectorLayer {
  /// Passes over empty layers, and joins the folders of a KML file.
  VectorLayer(GDALDatasetUniquePtr opened, const std::string& path, const LayerChoice& choice);

  std::string_view driver() const { return dataset->GetDriverName(); }
  /// Warns of the features of a GeoJSON file that GDAL drops without a word.
  void warn_of_dropped_features(const std::string& path, Warnings& warnings) const;

  GDALDatasetUniquePtr dataset;
  GDALDatasetUniquePtr copy;  ///< Holds `layer` if that is not the file's own.
  OGRLayer* layer = nullptr;
};

/// Without `may_scan`, nothing unless the driver knows it at once.
std::optional<Box> extent_of(OGRLayer& layer, bool may_scan);

/// Passes on what GDAL has warned of, and forgets it.
void forward_warnings(GdalMessages& messages, const std::string& path, Warnings& warnings);

}  // namespace pinpoly
