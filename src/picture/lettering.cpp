// A small stroke font, so that a picture needs no font file and looks the same everywhere.
#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "picture/canvas.hpp"

namespace pinpoly::picture {
namespace {

/// Printable ASCII. Each word is a stroke, and each pair of digits in it an x and a y. The baseline
/// is at 2, small letters reach 6 and capitals 8.
// clang-format off
constexpr std::array<std::string_view, 95> kGlyphs{
    "", "0804 0202", "0807 2827", "1218 3238 0444 0646", "4717061535443303 2821",     //   ! " # $
    "0248 0818170708 3343423233", "4216172837360403122244", "0807",                   // % & '
    "18060311", "08161301", "2723 0644 0446", "2723 0545", "131201", "0535", "0202",  // ( to .
    "0138", "120307183847433212", "172822 1242", "07183847460242",                    // / 0 1 2
    "07183847463525 354443321203", "32380444", "480805354443321203",                  // 3 4 5
    "3818070312324344351504", "084812", "15060718384746351504031232434435",           // 6 7 8
    "1232434738180706153546", "0202 0505", "131201 1515", "470543", "0444 0646",      // 9 : ; < =
    "074503", "07183847462524 2222", "4424253646 444738180703123242",                 // > ? @
    "022842 1434", "020838474635 053544433202", "4738180703123243", "02082847432202", // A to D
    "48080242 0535", "480802 0535", "47381807031232434525", "0208 4248 0545",         // E to H
    "1218 0222 0828", "3833221203", "0208 4804 1542", "080242", "0208244842",         // I to M
    "02084248", "120307183847433212", "02083847463505", "120307183847433212 2441",    // N to Q
    "02083847463505 2542", "473818070615354443321203", "2228 0848", "080312324348",   // R to U
    "082248", "0812263248", "0248 0842", "0825 4825 2522", "08480242",                // V to Z
    "18080111", "0831", "08181101", "062846", "0141", "0817",                         // [ to `
    "16364542 441403123243", "0802 0516364543321203", "4536160503123243",             // a b c
    "4842 4536160503123243", "04444536160503123242", "38281712 0636",                 // d e f
    "46413010 4536160503123243", "0802 0516364542", "0206 0808", "161100 1818",       // g h i j
    "0802 3603 1432", "080312", "0206 05162522 25364542", "0206 0516364542",          // k l m n
    "120305163645433212", "0600 0516364543321203", "4640 4536160503123243",           // o p q
    "0206 04162636", "46160514344332 3202", "18132232 0636", "0603123243 4642",       // r s t u
    "062246", "0612253246", "0246 0642", "0622 462210 1000", "06460242",              // v to z
    "28171605141221", "0108", "08171625141201", "05163445"};                          // { | } ~
// clang-format on

constexpr double kUnit = 1.6;  // Pixels.

std::string ascii(std::string_view text) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_STRIPMARK);
  const auto size = utf8proc_map(bytes_of(text).data(), std::ssize(text), &mapped, options);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(mapped, &std::free);
  std::string plain;
  for (const uint8_t byte : size < 0 ? bytes_of(text) : ByteView(mapped, size)) {
    if ((byte & 0xC0) != 0x80) plain += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '?';
  }
  return plain;
}

/// A glyph's advance width, in whole pixels so that every letter's stems are equally sharp.
double advance(std::string_view glyph, double unit) {
  int width = glyph.empty() ? 1 : 0;
  for (size_t i = 0; i < glyph.size(); i += glyph[i] == ' ' ? 1 : 2)
    width = std::max(width, glyph[i] - '0');
  return std::round((width + 1.7) * unit);
}

}  // namespace

double Strokes::text_width(std::string_view text, double scale) {
  double width = 0;
  for (const char letter : ascii(text)) width += advance(kGlyphs[letter - ' '], kUnit * scale);
  return width;
}

void Strokes::text(Point at, std::string_view text, double scale) {
  const double unit = kUnit * scale;
  at = {std::round(at.x) + 0.5, std::round(at.y) + 0.5};
  for (const char letter : ascii(text)) {
    const std::string_view glyph = kGlyphs[letter - ' '];
    const auto point = [&](size_t i) {
      return Point{at.x + std::round((glyph[i] - '0') * unit),
                   at.y - std::round((glyph[i + 1] - '2') * unit)};
    };
    for (size_t i = 0; i + 3 < glyph.size(); i += 2) {
      if (glyph[i + 2] == ' ') i += 3;
      line(point(i), point(i + 2),
           (glyph.substr(i, 2) == glyph.substr(i + 2, 2) ? 1.7 : 1.1) * scale);
    }
    at.x += advance(glyph, unit);
  }
}

}  // namespace pinpoly::picture
