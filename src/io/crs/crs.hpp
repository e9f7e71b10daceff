#pragma once

#include <memory>
#include <optional>
#include <string>

#include "support/bytes.hpp"

class OGRSpatialReference;

namespace pinpoly {

/// A geographic or projected coordinate reference system. X is always easting or longitude.
/// Copies share their state, and must stay on one thread at a time.
class Crs {
 public:
  /// Takes an authority code, WKT, PROJJSON, a PROJ string or the name of a file that holds one.
  /// `origin` names the text in an error.
  static Crs parse(const std::string& text, std::string_view origin);
  // These give nothing for a CRS that cannot be placed on the Earth.
  static std::optional<Crs> from_wkt(const std::string& wkt);
  static std::optional<Crs> from_gdal(const OGRSpatialReference* crs);
  /// Takes the contents of GeoTIFF's three CRS tags, as LAS stores them. GDAL interprets them, so
  /// custom projections and compound systems work.
  static std::optional<Crs> from_geotiff_keys(Bytes keys, Bytes doubles, Bytes text);

  /// As "EPSG:2263 (NAD83 / New York Long Island (ftUS))".
  std::string description() const;
  /// The whole CRS, in the first version of WKT if that can hold it, as LAS 1.4 asks.
  std::string wkt() const;
  /// The whole CRS, as GeoParquet and GeoArrow store it.
  std::string projjson() const;
  /// The CRS without its heights.
  std::string horizontal_wkt() const;
  bool geographic() const;
  /// The most ground that one unit of X or Y spans.
  double metres_per_unit() const;
  bool has_heights() const;
  /// Without a vertical part, heights are taken to be in the unit of X and Y, or in metres if that
  /// is an angle.
  double metres_per_height_unit() const;
  /// Its equatorial radius in metres, and its flattening.
  std::pair<double, double> ellipsoid() const;
  /// The angles that it projects, or itself.
  Crs geographic_base() const;
  /// Whether a position has the same X and Y in both.
  bool same_as(const Crs& other) const;

 private:
  std::shared_ptr<OGRSpatialReference> whole_;
  std::shared_ptr<OGRSpatialReference> horizontal_;
};

/// For what `Crs::parse` takes, or nothing.
bool same_crs(const std::string& one, const std::string& other);

}  // namespace pinpoly
