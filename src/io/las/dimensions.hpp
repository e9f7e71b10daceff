#pragma once

#include "io/las/las_file.hpp"
#include "io/points/stored_number.hpp"

namespace pinpoly::las {

struct Dimension : StoredNumber {
  std::string name;
};

/// All fields of a file's records, with x, y and z first. The names are laspy's.
std::vector<Dimension> dimensions_of(const LasFile& file);

/// The point format of `--point-format`, or else the file's own. Throws if it would lose a field.
laz::PointFormat output_format(const LasFile& file, std::optional<int> point_format);

/// The smallest of formats 6 to 10 that holds all fields of `format`.
int extended_format_for(laz::PointFormat format);

/// A field to set, in records of that format with all of the file's extra bytes. Throws if it is
/// absent.
Dimension target_in(const LasFile& file, laz::PointFormat format, const std::string& name);

}  // namespace pinpoly::las
