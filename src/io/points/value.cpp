#include "io/points/value.hpp"

#include <arrow/util/value_parsing.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include "io/points/parse.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

bool parse_time(std::string_view text, Datum& out) {
  const auto parse = [&](arrow::TimeUnit::type unit) {
    return arrow::internal::ParseTimestampISO8601(text.data(), text.size(), unit, &out);
  };
  if (parse(arrow::TimeUnit::MICRO)) return true;
  if (!parse(arrow::TimeUnit::NANO)) return false;
  out /= 1000;
  return true;
}

bool parse_integer(std::string_view text, bool decimal_comma, Datum& out) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), out);
  if (end == text.end()) return error == std::errc();
  const double real = parse_number(text, decimal_comma);
  if (!(std::abs(real) <= 0x1p53) || real != std::floor(real)) return false;
  out = static_cast<Datum>(real);
  return true;
}

}  // namespace

uint8_t parse_value(std::string_view text, ValueType type, bool decimal_comma,
                    Datum& out) noexcept {
  out = 0;
  text = trimmed(text);
  if (text.size() >= 2 && text.starts_with('"') && text.ends_with('"'))
    text = trimmed(text.substr(1, text.size() - 2));
  bool read = false;
  if (type == ValueType::integer) {
    read = parse_integer(text, decimal_comma, out);
  } else if (type == ValueType::real) {
    out = datum_of(parse_number(text, decimal_comma));
    read = !std::isnan(real_of(out));
  } else if (type == ValueType::boolean) {
    const std::string word = lower_case(text.substr(0, 6));
    out = word == "true" || word == "1" ? 1 : 0;
    read = out != 0 || word == "false" || word == "0";
  } else {
    read = parse_time(text, out);
    if (type == ValueType::date) out -= (out % kDay + kDay) % kDay;
  }
  if (read) return kValid;
  static constexpr std::array<std::string_view, 8> kMarkers{"",    "NA",   "N/A",  "nan",
                                                            "NaN", "NULL", "null", "\\N"};
  return std::ranges::find(kMarkers, text) != kMarkers.end() ? kNull : kUnreadable;
}

std::string format_value(Datum datum, ValueType type) {
  if (type == ValueType::text) return string_of(datum);
  if (type == ValueType::real) return fmt::format("{}", real_of(datum));
  if (type == ValueType::boolean) return datum != 0 ? "true" : "false";
  if (!is_time(type)) return std::to_string(datum);
  const int64_t in_day = (datum % kDay + kDay) % kDay;
  const std::chrono::year_month_day day(
      std::chrono::sys_days(std::chrono::days(datum / kDay - (datum % kDay < 0 ? 1 : 0))));
  std::string text =
      fmt::format("{:04}-{:02}-{:02}", static_cast<int>(day.year()),
                  static_cast<unsigned>(day.month()), static_cast<unsigned>(day.day()));
  if (type == ValueType::date) return text;
  const int64_t seconds = in_day / kMicroseconds;
  text += fmt::format(" {:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (in_day % kMicroseconds == 0) return text;
  text += fmt::format(".{:06}", in_day % kMicroseconds);
  return text.erase(text.find_last_not_of('0') + 1);
}

const char* describe(ValueType type) noexcept {
  constexpr std::array kNames{"null", "a condition", "a whole number", "a number",
                              "text", "a date",      "a time",         "of another type"};
  return kNames[static_cast<size_t>(type)];
}

}  // namespace pinpoly
