#include "io/las/legend.hpp"

#include <set>

#include "io/csv/dialect.hpp"
#include "io/file/companions.hpp"
#include "support/text.hpp"

namespace pinpoly::las {

std::string legend_rows(const LasFile& file, const std::vector<Column>& replaced) {
  if (file.find(kind::kExtraBytes) == nullptr) return "";
  std::set<std::string> names;
  for (const ExtraField& field : read_extra_fields(file)) {
    if (field.written_by_pinpoly()) names.insert(lower_case(field.name()));
  }
  for (const Column& column : replaced) names.erase(lower_case(column.name));
  const std::string path = beside(file.name(), kLegendSuffix);
  if (names.empty() || !companion_status(path)) return "";
  const InputFile legend(path);
  const Bytes bytes = legend.read(0, legend.size());
  const std::string_view text = text_of(bytes);
  csv::RowFinder finder(text, {});
  std::string rows;
  for (size_t start = finder.end_of_row(0).value_or(text.size()), end = 0; start < text.size();
       start = end) {
    end = finder.end_of_row(start).value_or(text.size());
    const std::string_view row = csv::row_content(text.substr(start, end - start), ',');
    if (names.contains(lower_case(csv::split_row(row, ',', 1).front()))) (rows += row) += '\n';
  }
  return rows;
}

void write_legend(std::string kept, const std::vector<ExtraBytesPlan::Code>& added,
                  const std::string& path, const WriteRequest& request) {
  if (path == "-" && !added.empty()) {
    throw UsageError(
        "text in LAS needs a legend beside the file, which a pipe cannot carry\n  Name a file with "
        "-o, or copy fields that are numbers.");
  }
  const auto cell = [&](const std::string& text) {
    return csv::quoted(request.options.formula_guard ? csv::guarded(text) : text, ',');
  };
  for (const auto& row : added)
    kept += fmt::format("{},{},{}\n", cell(row.field), row.code, cell(row.text));
  if (kept.empty()) return;
  if (path == "-")
    return request.warnings.add(
        "the input has a legend for its codes, which a pipe does not carry");
  const auto file = request.files.create_staged(beside(path, kLegendSuffix));
  file->append(bytes_of("field,code,value\n" + kept));
  request.files.adopt(*file);
}

}  // namespace pinpoly::las
