#pragma once

#include <fmt/format.h>

#include <memory>
#include <optional>
#include <string>

#include "geometry/point.hpp"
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
  // These return nullopt for a CRS that is neither geographic nor projected.
  static std::optional<Crs> from_wkt(const std::string& wkt);
  static std::optional<Crs> from_gdal(const OGRSpatialReference* crs);
  /// Takes the contents of GeoTIFF's three CRS tags, as LAS stores them. GDAL interprets them, so
  /// custom projections and compound systems work.
  static std::optional<Crs> from_geotiff_keys(Bytes keys, Bytes doubles, Bytes text);

  /// For example "EPSG:2263 (NAD83 / New York Long Island (ftUS))".
  std::string description() const;
  /// The full CRS as WKT1, which LAS 1.4 asks for, or as WKT2 if WKT1 cannot express it.
  std::string wkt() const;
  /// The full CRS, as GeoParquet and GeoArrow store it.
  std::string projjson() const;
  /// The CRS without its vertical part, as WKT2.
  std::string horizontal_wkt() const;
  bool geographic() const;
  /// The length of one X or Y unit. For an angular unit, its length along the equator.
  double metres_per_unit() const;
  bool has_heights() const;
  /// Without a vertical part, heights are taken to be in the unit of X and Y, or in metres if that
  /// is an angle.
  double metres_per_height_unit() const;
  /// The ellipsoid's semi-major axis in metres, and its flattening.
  std::pair<double, double> ellipsoid() const;
  /// The geographic CRS that this one is projected from, or this one if it is geographic.
  Crs geographic_base() const;
  /// Whether the horizontal parts are equivalent, whatever their axis order.
  bool same_as(const Crs& other) const;

 private:
  std::shared_ptr<OGRSpatialReference> whole_;
  std::shared_ptr<OGRSpatialReference> horizontal_;
};

/// Compares two texts that `Crs::parse` accepts. An empty text equals only another empty one.
bool same_crs(const std::string& one, const std::string& other);

inline std::string describe(const Box& box) {
  if (box.empty()) return "nothing";
  return fmt::format("x {:.10g} to {:.10g}, y {:.10g} to {:.10g}", box.min.x, box.max.x, box.min.y,
                     box.max.y);
}

inline std::string describe(const std::optional<Crs>& crs, const char* absent = "no CRS") {
  return crs ? crs->description() : absent;
}

/// `Crs::parse`, or nothing for an empty text.
inline std::optional<Crs> optional_crs(const std::string& text, std::string_view origin) {
  return text.empty() ? std::nullopt : std::optional(Crs::parse(text, origin));
}

}  // namespace pinpoly
