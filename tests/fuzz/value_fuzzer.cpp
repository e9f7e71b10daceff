// Gives arbitrary bytes to the parsers of one value, WKB among them, and to that of Parquet's
// metadata.
#include <algorithm>

#include "check.hpp"
#include "io/parquet/thrift.hpp"
#include "io/points/parse.hpp"

namespace pinpoly {
namespace {

void parse(ByteView bytes) {
  const std::string_view text = text_of(bytes);
  for (const Point p : {parse_wkb(bytes), parse_geometry_text(text), parse_pair(text)}) {
    require(usable(p) || (std::isnan(p.x) && std::isnan(p.y)));
  }
  require(!std::isinf(parse_number(text, true)));
  srid_in(text);

  const auto value = parquet::Struct::parse(bytes);
  require(std::ranges::equal(parquet::Struct::parse(value.bytes()).bytes(), value.bytes()));
  attempt([&] { value.integer(1); });
  attempt([&] { value.text(1); });
  attempt([&] { value.child(3); });
  value.children(2);
}

}  // namespace
}  // namespace pinpoly

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pinpoly::attempt([&] { pinpoly::parse({data, size}); });
  return 0;
}
