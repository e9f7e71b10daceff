#include "io/csv/lookalikes.hpp"

#include <regex>

namespace pinpoly::csv {
namespace {

bool starts_as(std::string_view text, const std::regex& pattern) {
  text = text.substr(0, 500);
  return std::regex_search(text.begin(), text.end(), pattern,
                           std::regex_constants::match_continuous);
}

}  // namespace

void refuse_lookalike(const std::string& file, std::string_view text) {
  static const std::regex kJson(R"(\s*(\[\s*)?\{\s*")");
  static const std::regex kMarkup(R"(\s*<(\?xml|!doctype|html))", std::regex::icase);
  // The scan's columns and rows, the scanner's position and axes, and then a matrix.
  static const std::regex kPtx(
      R"((\d+[ \t]*\r?\n){2}(([-+.\deE]+[ \t]+){2}[-+.\deE]+[ \t]*\r?\n){4}([-+.\deE]+[ \t]+){3})");
  if (starts_as(text, kJson)) {
    throw Error(
        "{}: it is JSON or JSON Lines, and not GeoJSON\n  Convert it to CSV or Parquet first, as "
        "DuckDB's read_json() can.",
        file);
  }
  if (starts_as(text, kMarkup)) {
    throw Error(
        "{}: it is XML or HTML that holds no layer that GDAL knows\n  Save the table as CSV. If it "
        "is KML, GPX or GML, give the file that extension.",
        file);
  }
  if (starts_as(text, kPtx)) {
    throw Error(
        "{}: it is a PTX scan, whose matrix pinpoly does not apply\n  Convert it to LAZ first, as "
        "`pdal translate` does.",
        file);
  }
}

void refuse_counted_rows(const std::string& file, const Layout& layout) {
  static const std::regex kPts(R"((\xEF\xBB\xBF)?\s*\d+\s*)");
  const std::string& above = layout.above;
  const char* format = layout.header.empty() && above.size() < 100 && std::regex_match(above, kPts)
                           ? "PTS"
                           : nullptr;
  if (above.starts_with("ply") && above.find("element vertex") != std::string::npos) format = "PLY";
  if (above.find("\nPOINTS ") != std::string::npos) format = "PCD";
  if (format == nullptr) return;
  throw Error(
      "{}: it is {}, and the count above its points would be wrong for other points\n  Write "
      "Parquet or GeoPackage, or remove the lines above the points first.",
      file, format);
}

}  // namespace pinpoly::csv
