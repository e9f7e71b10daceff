// The flags that say how to read points. Each overrides a guess.
#pragma once

#include <array>

#include "io/points/coordinates.hpp"

namespace pinpoly {

enum class Encoding : uint8_t { utf8, utf16le, utf16be, windows1252 };
constexpr std::array kEncodingNames{"utf-8", "utf-16le", "utf-16be", "windows-1252"};

struct TextOptions {
  std::optional<char> separator;
  std::optional<bool> decimal_comma;
  std::optional<Encoding> encoding;
  std::optional<bool> header;
  size_t skip_lines = 0;
  bool ragged = false;  ///< Accept rows that have more fields than the header.

  friend bool operator==(const TextOptions&, const TextOptions&) = default;
};

struct ReadOptions {
  std::string crs;
  std::string layer;
  ColumnChoice columns;
  TextOptions text;
};

}  // namespace pinpoly
