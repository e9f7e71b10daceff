#include "io/ogr/sheet.hpp"

#include <algorithm>

namespace pinpoly::ogr {
namespace {

using Row = std::vector<std::string>;

constexpr size_t kMostTitles = 100;

bool is_blank(const Row& row) { return std::ranges::all_of(row, &std::string::empty); }

OGRFieldType type_of_column(std::span<const Row> rows, size_t column) {
  CPLValueType widest = CPL_VALUE_INTEGER;  // The types are ordered from text to integer.
  for (const Row& row : rows) {
    const std::string& cell = row[column];
    // As numbers, a postcode would lose its zero, a telephone number its plus, and a long id
    // digits.
    const bool is_code = cell.starts_with('+') ||
                         (cell.size() > 1 && cell[0] == '0' && cell[1] != '.') ||
                         (cell.size() > 15 && cell.find('.') == std::string::npos);
    if (!cell.empty())
      widest = std::min(widest, is_code ? CPL_VALUE_STRING : CPLGetValueType(cell.c_str()));
  }
  return std::array{OFTString, OFTReal, OFTInteger64}[widest];
}

}  // namespace

void find_sheet_header(VectorLayer& sheet, const ReadRequest& request, GdalMessages& messages) {
  const TextOptions& flags = request.options->text;
  const ColumnChoice& choice = request.options->columns;
  const bool is_sheet =
      sheet.driver() == "XLSX" || sheet.driver() == "ODS" || sheet.driver() == "XLS";
  const bool told = flags.header || flags.skip_lines > 0;
  if (told && !is_sheet)
    throw UsageError(
        "{}: it is not delimited text or a spreadsheet, which --header and --skip-lines describe",
        request.path);
  if (!is_sheet) return;
  const auto names_points = [&](const Row& row) {
    return choice.geometry.empty() ? !coords_by_name(row, choice).empty()
                                   : std::ranges::count(row, choice.geometry) > 0;
  };
  Row names;
  for (const OGRFieldDefn* field : sheet.layer->GetLayerDefn()->GetFields())
    names.emplace_back(field->GetNameRef());
  if (!told && names_points(names)) return;

  const GDALDatasetUniquePtr cells =
      open_dataset(request.path, messages, {"HEADERS=DISABLE", "FIELD_TYPES=STRING"});
  OGRLayer& plain = *cells->GetLayerByName(sheet.layer->GetName());
  std::vector<Row> rows;
  for (const auto& feature : plain) {
    if (std::cmp_less_equal(feature->GetFID(), flags.skip_lines))
      continue;  // The FID is the row's number.
    Row& row = rows.emplace_back();
    for (int i = 0; i < feature->GetFieldCount(); ++i)
      row.emplace_back(feature->GetFieldAsString(i));
    if (is_blank(row)) rows.pop_back();
  }
  size_t titles = std::ranges::find_if(std::span(rows).first(std::min(rows.size(), kMostTitles)),
                                       names_points) -
                  std::span(rows).begin();
  const bool found = titles < std::min(rows.size(), kMostTitles);
  if (rows.empty() || (!told && !found)) return;
  if (flags.header || !found) titles = 0;
  if (titles > 0 && request.output != nullptr)
    request.warnings->add(
        "{}: the lines above the table have no place in the output, and are left out",
        request.path);
  const bool has_header = flags.header.value_or(true);
  const auto data = std::span<const Row>(rows).subspan(titles + (has_header ? 1 : 0));

  sheet.copy = memory_dataset();
  sheet.layer = sheet.copy->CreateLayer(plain.GetName(), nullptr, wkbNone);
  for (size_t c = 0; c < rows[titles].size(); ++c) {
    const std::string name =
        has_header && !rows[titles][c].empty() ? rows[titles][c] : fmt::format("Field{}", c + 1);
    const OGRFieldDefn field(name.c_str(), type_of_column(data, c));
    if (sheet.layer->CreateField(&field) != OGRERR_NONE) throw std::bad_alloc();
  }
  for (const Row& row : data) {
    OGRFeature feature(sheet.layer->GetLayerDefn());
    for (int c = 0; c < feature.GetFieldCount(); ++c) {
      if (!row[c].empty()) feature.SetField(c, row[c].c_str());
    }
    if (sheet.layer->CreateFeature(&feature) != OGRERR_NONE) throw std::bad_alloc();
  }
}

}  // namespace pinpoly::ogr
