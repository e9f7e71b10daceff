// Opens vector layers, for points and polygons alike. Only modules that link GDAL include this.
#pragma once

#include <gdal_priv.h>
#include <ogrsf_frmts.h>

#include <string>

#include "io/crs/gdal.hpp"

namespace pinpoly {

GDALDatasetUniquePtr open_dataset(const std::string& path, GdalMessages& messages);

struct LayerChoice {
  std::string name;  ///< Empty to take the only layer that `suits` accepts.
  const char* flag;  ///< The flag that selects a layer, for messages.
  const char* contents;
  bool (*suits)(OGRLayer&);
};

OGRLayer& choose_layer(GDALDataset& dataset, const std::string& path, const LayerChoice& choice);

}  // namespace pinpoly
