// Reads the attributes of polygons into columns.
#pragma once

#include "io/gdal/vector_layer.hpp"
#include "io/points/column.hpp"

namespace pinpoly {

/// Fills one column from one field.
class FieldReader {
 public:
  /// `encoding` is that of any text that GDAL has not recoded, or empty.
  FieldReader(OGRLayer& layer, const std::string& name, const std::string& path,
              std::string encoding);

  int field() const noexcept { return field_; }
  void read(const OGRFeature& feature);

  Column column;
  bool guessed_encoding = false;  ///< Some text was not UTF-8, and was taken as Latin-1.

 private:
  std::string as_utf8(std::string text);

  int field_;
  std::string encoding_;
};

/// Spares the driver from decoding attributes other than `used`.
void ignore_other_fields(OGRLayer& layer, const std::vector<int>& used);

}  // namespace pinpoly
