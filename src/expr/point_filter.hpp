// Binds the names of fields to a source's columns, and applies a Filter to whole chunks.
#pragma once

#include <map>

#include "expr/filter.hpp"
#include "io/points/source.hpp"

namespace pinpoly::expr {

/// The flags that choose points.
struct FilterOptions {
  std::vector<int> only_classes;
  std::vector<int> ignored_classes;
  Returns returns = Returns::all;
  std::string z;        ///< The field of heights, if it has no usual name.
  std::string terrain;  ///< A raster. Heights are then measured from it.
  std::optional<double> z_min;
  std::optional<double> z_max;
  bool polygons_have_heights = false;  ///< So a point without a height matches nothing.
  bool drops_withheld = false;
};

/// A field that a command reads.
struct FieldName {
  enum class Kind : uint8_t {
    named,
    height,           ///< The field of `--z`, or one with a usual name for heights.
    classification,   ///< One with a usual name for classes.
    filtered_height,  ///< The height that the filter saw, which is above any terrain.
  };

  Kind kind = Kind::named;
  std::string flag;  ///< What needs the field, for messages.
  std::string name;
  bool optional = false;
};

/// Finds a field, and tells the source to read it. Throws if a required field is missing. Returns
/// nothing for a missing optional field, and for Kind::filtered_height.
std::optional<size_t> bind(const FieldName& wanted, PointSource& source,
                           const FilterOptions& options);

/// For each fault, such as "with text in 'z'", the number of points that have it.
using FieldFaults = std::map<std::string, uint64_t>;

/// Reads a field's numbers, and counts any text among them as a fault.
void read_numbers(const PointSource& source, const Chunk& chunk, size_t field, double* out,
                  FieldFaults& faults);

/// What a PointFilter found in a chunk.
struct Selection {
  size_t left_out = 0;
  Buffer<uint8_t> flags;  ///< 1 for each chosen point, and otherwise 0. Valid if any is left out.
  std::array<Buffer<double>, Filter::kOperands> values;
};

/// A Filter, and the fields of one source that give its operands.
class PointFilter {
 public:
  static constexpr const char* kNoHeight = "without a height, which no range admits";

  /// Throws if the source lacks a field that the options need.
  PointFilter(const FilterOptions& options, PointSource& source);

  /// `terrain` is null, or has the ground's height under each point. Thread-safe.
  void apply(const Chunk& chunk, const double* terrain, Selection& out, FieldFaults& faults) const;

  Filter rule;
  std::array<std::optional<size_t>, Filter::kOperands> fields;

 private:
  const PointSource* source_;
};

}  // namespace pinpoly::expr
