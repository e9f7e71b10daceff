#include "io/points/axis_names.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <vector>

#include "support/bytes.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

struct Vocabulary {
  Axis axis;
  bool degrees;
  std::string_view words;  ///< Folded, with a space on either side of each.
};

/// Names in degrees come first, so that "Longitude (x)" is taken as degrees.
constexpr std::array<Vocabulary, 4> kVocabularies{{
    {Axis::x, true,
     " longitude lon lng long londd longdd longitud longitudine lange laenge langengrad laengengrad"
     " lengte lengtegraad długosc dlugosc lengdegrad boylam долгота 经度 經度 経度 경도 "},
    {Axis::y, true,
     " latitude lat latdd latitud latitudine breite breitengrad breedte breedtegraad szerokosc"
     " breddegrad enlem широта 纬度 緯度 위도 "},
    {Axis::x, false,
     " x easting eastings east xcoord coordx xcoordinate xpos posx utmx rechtswert ostwert este "},
    {Axis::y, false,
     " y northing northings north ycoord coordy ycoordinate ypos posy utmy hochwert nordwert "
     "norte "},
}};

std::string folded(const std::string& word) {
  if (std::ranges::all_of(bytes_of(word), [](uint8_t byte) { return byte < 0x80; }))
    return lower_case(word);
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK);
  uint8_t* result = nullptr;
  const auto size = utf8proc_map(bytes_of(word).data(), std::ssize(word), &result, options);
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(result, std::free);
  return size < 0 ? word : std::string(text_of({result, static_cast<size_t>(size)}));
}

/// "pickupLongitude2" gives "pickup", "longitude" and "2".
std::vector<std::string> words_of(std::string_view name) {
  constexpr size_t kLongestName = 200;
  const auto kind = [](unsigned char c) {
    return c >= 0x80 || std::isalpha(c) != 0 ? 1 : (std::isdigit(c) != 0 ? 2 : 0);
  };
  std::vector<std::string> words;
  unsigned char previous = ' ';
  for (const unsigned char c : name.substr(0, kLongestName)) {
    const bool hump = std::isupper(c) != 0 && std::islower(previous) != 0;
    if (kind(c) != 0 && (hump || kind(c) != kind(previous))) words.emplace_back();
    if (kind(c) != 0) words.back() += static_cast<char>(c);
    previous = c;
  }
  std::vector<std::string> result;
  for (const std::string& word : words) {
    std::string plain = folded(word);
    // "gpslatitude" has no hump to divide it.
    for (const std::string_view ending : {"longitude", "latitude"}) {
      if (!plain.ends_with(ending) || plain == ending) continue;
      result.push_back(plain.substr(0, plain.size() - ending.size()));
      plain = ending;
    }
    result.push_back(std::move(plain));
  }
  return result;
}

}  // namespace

AxisName axis_named(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  AxisName result;
  const auto* best = kVocabularies.end();
  for (const std::string& word : words) {
    const auto knows = [key = ' ' + word + ' '](const Vocabulary& v) {
      return v.words.find(key) != std::string_view::npos;
    };
    const bool number = std::isdigit(static_cast<unsigned char>(word[0])) != 0;
    const auto* found = number ? kVocabularies.end() : std::ranges::find_if(kVocabularies, knows);
    if (found == kVocabularies.end()) result.rest += word + ' ';
    best = std::min(best, found);
  }
  if (best != kVocabularies.end()) result = {best->axis, best->degrees, result.rest};
  return result;
}

std::optional<PairOrder> pair_order_named(std::string_view name) {
  const std::string plain = folded(std::string(name));
  const size_t latitude = plain.find("lat");
  const size_t longitude = std::min(plain.find("lon"), plain.find("lng"));
  if (latitude == std::string::npos || longitude == std::string::npos) return std::nullopt;
  return latitude < longitude ? PairOrder::lat_lon : PairOrder::lon_lat;
}

}  // namespace pinpoly
