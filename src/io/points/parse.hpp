// Parses coordinates from one value. Anything but a finite number or a single point gives NaN.
#pragma once

#include <cmath>
#include <limits>
#include <string_view>

#include "geometry/point.hpp"
#include "support/bytes.hpp"

namespace pinpoly {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr Point kNoPoint{kNan, kNan};

inline bool usable(Point p) noexcept { return std::isfinite(p.x) && std::isfinite(p.y); }

/// Without the spaces and tabs around it.
std::string_view trimmed(std::string_view text) noexcept;

/// The text may be quoted, or padded with blanks.
double parse_number(std::string_view text, bool decimal_comma) noexcept;

/// Parses a point, or a multipoint with one point, from ISO WKB or EWKB in either byte order. Sets
/// `*height` only if the point has a Z.
Point parse_wkb(ByteView bytes, double* height = nullptr) noexcept;

/// "POINT (4.3 52.1)", also with heights or after "SRID=4326;", or WKB in hexadecimal.
Point parse_geometry_text(std::string_view text, double* height = nullptr) noexcept;

/// The SRID of EWKT or hexadecimal EWKB, or 0.
int srid_in(std::string_view text) noexcept;

/// Says what a value is that is no usable coordinate, and the way out, to follow "they are". Null
/// if the value is usable, or the cause is not known.
const char* explain_unusable(std::string_view text);
const char* explain_wkb(ByteView bytes) noexcept;

/// "52.1, 4.3", in brackets or not. The first number comes back as x.
Point parse_pair(std::string_view text) noexcept;

}  // namespace pinpoly
