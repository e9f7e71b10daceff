// Typed values with SQL's nulls, as expressions read and give them. Host and device.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>

#include "geometry/portable.hpp"
#include "support/bytes.hpp"

namespace pinpoly {

enum class ValueType : uint8_t {
  null,  ///< Not known: that of `null`, or of a text file's column that starts empty.
  boolean,
  integer,
  real,
  text,
  date,  ///< A time at midnight.
  time,  ///< Microseconds since 1970, in UTC if the time has a zone.
  other,
};

constexpr bool is_number(ValueType type) noexcept {
  return type >= ValueType::boolean && type <= ValueType::real;
}
constexpr bool is_time(ValueType type) noexcept {
  return type == ValueType::date || type == ValueType::time;
}

/// One value of any type: an integer, a double's bits, or the address of a std::string.
using Datum = int64_t;

/// The bits of a value's state. A datum means something only if its state is kValid. A fault
/// travels with the value, so it is an error only if a result depends on it.
enum ValueState : uint8_t {
  kValid = 0,
  kNull = 1,
  kOverflow = 2,
  kUnreadable = 4,
  kAnyFault = kOverflow | kUnreadable,
};

constexpr int64_t kMicroseconds = 1'000'000;  ///< In a second.
constexpr int64_t kDay = 86'400 * kMicroseconds;

PINPOLY_INLINE double real_of(Datum datum) noexcept {
  double real = 0;
  memcpy(&real, &datum, sizeof real);
  return real;
}
PINPOLY_INLINE Datum datum_of(double real) noexcept {
  Datum datum = 0;
  memcpy(&datum, &real, sizeof datum);
  return datum;
}

inline Datum datum_of(const std::string& text) noexcept { return std::bit_cast<Datum>(&text); }
inline const std::string& string_of(Datum datum) noexcept {
  return *std::bit_cast<const std::string*>(datum);
}

/// A column of values of one type. It does not own its texts.
struct Values {
  Buffer<Datum> data;
  Buffer<uint8_t> states;

  void resize(size_t count) {
    data.resize(count);
    states.resize(count);
  }
};

/// Converts text to any other type. Times are in ISO 8601. Returns the state: kNull for empty text
/// and for the usual null markers, such as "NA", and kUnreadable for text of another type.
uint8_t parse_value(std::string_view text, ValueType type, bool decimal_comma, Datum& out) noexcept;

/// Formats a valid value so that it reads back the same.
std::string format_value(Datum datum, ValueType type);

/// "a number", "text" and so on, for messages.
const char* describe(ValueType type) noexcept;

}  // namespace pinpoly
