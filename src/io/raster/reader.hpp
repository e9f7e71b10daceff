#pragma once

#include <memory>
#include <vector>

#include "io/raster/description.hpp"

namespace pinpoly::raster {

/// Whether GDAL takes the file for a raster.
bool recognises(const std::string& path);

/// Reads heights from any raster of one band that GDAL opens. One thread uses it at a time.
class Reader {
 public:
  explicit Reader(const std::string& path);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  const Description& description() const noexcept { return description_; }
  std::vector<std::string> files() const;
  /// Writes the stored values row by row, and NaN for no data or beyond the raster's end.
  void read(const Area& area, double* cells);

 private:
  struct State;
  std::unique_ptr<State> state_;
  Description description_;
};

}  // namespace pinpoly::raster
