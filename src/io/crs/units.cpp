#include "io/crs/units.hpp"

#include <proj.h>

#include <algorithm>
#include <array>
#include <memory>

#include "io/crs/gdal.hpp"
#include "support/text.hpp"

namespace pinpoly {

std::optional<Unit> Unit::named(const std::string& text) {
  static constexpr std::array<std::pair<int, std::string_view>, 6> kSpellings{
      {{9001, " m metre metres meter meters "},
       {9002, " ft foot feet internationalfoot internationalfeet footinternational intlft "},
       {9003,
        " usft ftus footus feetus usfoot usfeet ussurveyfoot ussurveyfeet surveyfoot surveyfeet "},
       {1033, " cm centimetre centimetres centimeter centimeters "},
       {1025, " mm millimetre millimetres millimeter millimeters "},
       {9036, " km kilometre kilometres kilometer kilometers "}}};
  std::string word = lower_case(text);
  std::erase_if(word, [](char letter) { return letter < 'a' || letter > 'z'; });
  for (const auto& [code, spellings] : kSpellings) {
    if (spellings.find(' ' + word + ' ') != std::string_view::npos) return coded(code);
  }
  return std::nullopt;
}

std::optional<Unit> Unit::coded(int code) {
  if (code == 9001) return Unit{};
  start_gdal();
  const std::unique_ptr<PJ_CONTEXT, decltype(&proj_context_destroy)> context(proj_context_create(),
                                                                             proj_context_destroy);
  const char* name = nullptr;
  const char* category = nullptr;
  double metres = 0;
  const bool found =
      proj_uom_get_info_from_database(context.get(), "EPSG", std::to_string(code).c_str(), &name,
                                      &metres, &category) != 0;
  return found && std::string_view(category) == "linear" ? std::optional(Unit{name, metres, code})
                                                         : std::nullopt;
}

}  // namespace pinpoly
