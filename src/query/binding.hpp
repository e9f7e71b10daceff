#pragma once

#include "io/points/source.hpp"
#include "query/query.hpp"

namespace pinpoly {

/// For each fault, such as "with text in 'z'", the number of points that have it.
using FieldFaults = std::map<std::string, uint64_t>;

/// Where one input has what a job's expressions name.
struct Binding {
  /// A layer's own coordinates: two fields of numbers, or the same field of geometries twice.
  struct Coordinates {
    size_t x;
    size_t y;
  };

  /// Finds the fields, and tells the source to read them. Throws if one that is needed is missing.
  Binding(const Selection& selection, const Request& request, PointSource& own_source);

  /// Completes the binding once the job is compiled. Throws if a target cannot be set as a rule
  /// says.
  void attach(const Query& query, const std::string& crs, std::optional<int> point_format);

  /// Says that a rule gives a value that its target cannot hold. `where` names the file or the
  /// point.
  Error misfit(const std::string& where, const Query& query, size_t rule, size_t target,
               Datum value, uint8_t state, ValueType type) const;

  const PointSource* source;
  std::vector<std::optional<size_t>> fields;  ///< The source's field for each of `fields_named`.
  FieldList types;
  // For each layer.
  std::vector<std::optional<Coordinates>> coordinates;
  std::vector<const CrsMapping*> mappings;

  std::vector<StoredNumber> targets;
};

}  // namespace pinpoly
