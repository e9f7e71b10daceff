#pragma once

#include "io/las/las_file.hpp"
#include "io/las/record.hpp"

namespace pinpoly::las {

struct Dimension : StoredNumber {
  std::string name;
};

/// All fields of a file's records, with x, y and z first. The names are laspy's.
std::vector<Dimension> dimensions_of(const LasFile& file);

}  // namespace pinpoly::las
