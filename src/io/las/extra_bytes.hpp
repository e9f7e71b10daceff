// Fields that follow the standard ones in each record, and the VLR that describes them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/las/las_file.hpp"
#include "io/points/column.hpp"

namespace pinpoly::las {

struct ExtraField {
  Bytes descriptor;  ///< As in the VLR.
  size_t size = 0;

  std::string name() const;
  /// As "int32", or "3 x uint16".
  std::string type_name() const;
  /// The type of each element, from 1 for uint8 to 10 for double. Untyped bytes count as uint8.
  int element_type() const noexcept;
  size_t element_size() const noexcept;
  /// What an element's stored value means, if the field is scaled or offset.
  std::optional<AxisScale> scaling(size_t element) const noexcept;
  /// The stored value that means "none", if there is one.
  std::optional<double> no_data(size_t element) const noexcept;
};

/// Returns fields that cover all of the file's extra bytes, in record order. Bytes that no VLR
/// describes get fields without a type. Throws if the descriptions cannot fit the records.
std::vector<ExtraField> read_extra_fields(const LasFile& file);

/// The extra bytes of an output: the input's, less any that pinpoly wrote under the same names,
/// and then one field for each column.
struct ExtraBytesPlan {
  /// One line of the table that explains the integer codes which stand for text.
  struct Code {
    std::string field;
    int64_t code;
    std::string text;
  };

  /// What the columns add to any file.
  struct Addition {
    Bytes values;  ///< For no polygon, then for each polygon.
    Bytes descriptors;
    std::vector<Code> legend;
  };

  std::vector<uint16_t> kept;  ///< Which of the input's extra bytes stay, counted from the first.
  size_t added = 0;            ///< Bytes in each record.

  Bytes descriptors;  ///< The new VLR's payload, or nothing if there are no columns.
  const Addition* addition;

  /// The columns must outlive this. The one named `id_name` must keep -1 for "no polygon".
  ExtraBytesPlan(const LasFile& file, const NewColumns& added_columns, std::string_view id_name);

  const uint8_t* values_for(int32_t polygon) const noexcept {
    return addition->values.data() + static_cast<size_t>(polygon + 1L) * added;
  }
};

}  // namespace pinpoly::las
