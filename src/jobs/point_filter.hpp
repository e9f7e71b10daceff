#pragma once

#include <array>
#include <map>
#include <optional>

#include "io/points/source.hpp"
#include "jobs/plan.hpp"

namespace pinpoly {

/// By what is wrong, as in "without a number in 'z'", how many points it is true of.
using FieldFaults = std::map<std::string, uint64_t>;

/// The field that `flag` names, which the source is told to read. Throws if there is none.
size_t require_field(PointSource& source, const std::string& name, std::string_view flag);
/// The same for the height and the class, by their usual names.
size_t height_field(PointSource& source, const Plan& plan, std::string_view flag);
size_t class_field(PointSource& source, std::string_view flag);
std::optional<size_t> find_class_field(const PointSource& source);
std::optional<size_t> find_height_field(const PointSource& source, const Plan& plan);

/// Reads a field's numbers, and notes any text among them.
void read_numbers(const PointSource& source, const Chunk& chunk, size_t field, double* out,
                  FieldFaults& faults);

struct Chosen {
  size_t left_out = 0;
  Buffer<uint8_t> flags;   ///< 1 or 0 for each point, unless none is left out.
  Buffer<double> terrain;  ///< Under each point. The caller fills it, if the plan has a terrain.
  Buffer<double> heights;  ///< Above that.
  Buffer<double> scratch;

  bool operator[](size_t point) const noexcept { return left_out == 0 || flags[point] != 0; }
};

/// Chooses one source's points by class, return, height and the withheld flag.
class PointFilter {
 public:
  /// Those that it chooses by.
  struct Fields {
    std::optional<size_t> withheld;
    std::optional<size_t> classification;
    std::optional<size_t> return_number;
    std::optional<size_t> returns;
    std::optional<size_t> height;
  };

  static constexpr const char* kNoHeight = "without a height, which no range admits";

  /// Throws if the source lacks a field that the plan chooses by.
  PointFilter(const Plan& plan, PointSource& source);

  const Fields& fields() const noexcept { return fields_; }
  const std::array<bool, 256>& classes() const noexcept { return classes_; }
  /// Thread-safe.
  void apply(const Chunk& chunk, Chosen& chosen, FieldFaults& faults) const;

 private:
  const PointChoice* choice_;
  const PointSource* source_;
  Fields fields_;
  std::array<bool, 256> classes_{};
};

}  // namespace pinpoly
