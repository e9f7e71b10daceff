#include "io/ogr/lost_digits.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>

#include "io/points/parse.hpp"
#include "io/table/retyping.hpp"

namespace pinpoly::ogr {
namespace {

/// Whether a number survives being stored as a double and printed with `places` decimals.
bool keeps(std::string_view text, int places) {
  return fmt::format("{:.{}f}", parse_number(text, false), std::max(places, 0)) == text;
}

bool keeps_decimals(const arrow::Array& values, const arrow::DecimalType& type) {
  if (type.precision() <= 15) return true;
  const auto texts = std::static_pointer_cast<arrow::StringArray>(
      table::writing("a decimal")(arrow::compute::Cast(values, arrow::utf8())));
  return std::all_of(texts->begin(), texts->end(), [&](std::optional<std::string_view> text) {
    if (!text) return true;
    // Up to 15 significant digits always survive.
    const std::string_view digits = text->substr(0, text->find('E'));
    const size_t first = digits.find_first_of("123456789");
    return first == std::string_view::npos || digits.find_last_of("123456789") - first < 15 ||
           keeps(*text, type.scale());
  });
}

}  // namespace

const char* lost_digits(const table::Array& values, bool fixed_point) {
  const table::Array plain = table::as_plain(values, table::writing("a column"));
  const arrow::DataType& type = *plain->type();
  for (const auto& child : plain->data()->child_data) {
    if (const char* loss = lost_digits(arrow::MakeArray(child), false)) return loss;
  }
  constexpr auto kMilliseconds = arrow::TimeUnit::MILLI;
  const auto* stamp = dynamic_cast<const arrow::TimestampType*>(&type);
  if ((stamp != nullptr && stamp->unit() > kMilliseconds) || type.id() == arrow::Type::TIME64) {
    const auto coarser = stamp != nullptr ? arrow::timestamp(kMilliseconds, stamp->timezone())
                                          : arrow::time32(kMilliseconds);
    if (!arrow::compute::Cast(*plain, coarser).ok()) return "drops the fractions of a millisecond";
  }
  const auto* decimal = dynamic_cast<const arrow::DecimalType*>(&type);
  if (decimal != nullptr && !keeps_decimals(*plain, *decimal))
    return "rounds decimals to about 15 digits";
  if (!fixed_point || type.id() != arrow::Type::DOUBLE) return nullptr;
  // A number below 0.001 keeps fewer than 13 of its digits.
  for (const std::optional<double> value : static_cast<const arrow::DoubleArray&>(*plain)) {
    if (value && std::abs(*value) < 0.001 &&
        parse_number(fmt::format("{:.15f}", *value), false) != *value)
      return "rounds small numbers to 15 decimal places";
  }
  return nullptr;
}

}  // namespace pinpoly::ogr
