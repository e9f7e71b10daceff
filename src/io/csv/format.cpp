// Delimited text. Text that is written as text keeps each row's bytes.
#include "io/points/format.hpp"

#include "io/csv/csv_sink.hpp"
#include "io/csv/lookalikes.hpp"
#include "io/csv/tables.hpp"
#include "io/table/batch_source.hpp"
#include "support/text.hpp"

namespace pinpoly::csv {
namespace {

std::shared_ptr<CsvSource> open_text(InputStream stream, const ReadRequest& request) {
  const ReadOptions& options = *request.options;
  return std::make_shared<CsvSource>(FileHead(std::move(stream), options.text, options.columns),
                                     options.columns, *request.warnings);
}

OpenSource open(ReadRequest& request) {
  InputStream stream = std::move(request.stream).value();
  const bool is_file = request.path != "-" && stream.size();
  const auto source = open_text(std::move(stream), request);
  const bool keeps_values =
      request.output != nullptr && request.output->format->text && !request.changes_rows;
  if (request.output == nullptr || (keeps_values && !request.adds_columns)) {
    if (request.merging) source->end_every_row();
    if (request.output != nullptr && (request.merging || request.rows != RowSelection::all))
      refuse_counted_rows(source->info().name, source->layout());
    return {source};
  }
  // The output has a decimal point.
  if (keeps_values && !source->layout().dialect.decimal_comma)
    return {source, text_as_spelled(*source, *request.warnings)};
  const auto second_pass = is_file ? open_text(InputStream(request.path), request) : nullptr;
  return {source,
          text_as_table(*source, {second_pass.get(), request.may_guess_types}, *request.warnings)};
}

std::string describe(ReadRequest& request) {
  FileHead head(std::move(request.stream).value(), {}, {});
  const char separator = head.layout.dialect.separator;
  const std::vector<std::string> names = head.layout.names();
  const std::string text =
      fact("format",
           fmt::format("{} text, separated by {}, with {} header", name(head.layout.encoding),
                       separator == '\t' ? "tabs" : fmt::format("'{}'", separator),
                       head.sample.header ? "a" : "no")) +
      fact("columns", listed(names, 100));
  try {
    const CsvSource source(std::move(head), {}, *request.warnings);
    const auto rows = source.info().points;
    return text + table::points_facts(&source.layout().coords, names, source.info().crs) +
           (rows ? fact("rows", "about " + with_commas(*rows)) : "");
  } catch (const Error&) {
    return text + table::points_facts(nullptr, names, "");
  }
}

std::unique_ptr<PointSink> write_table(const table::Rows& rows, const WriteRequest& request) {
  const std::string& name = request.output.typed_name;
  const char separator = name.ends_with(".tsv") ? '\t' : name.ends_with(".xyz") ? ' ' : ',';
  return make_text_sink(rows, separator,
                        {request.options.formula_guard, request.output.compression}, *request.file,
                        request.warnings);
}

std::unique_ptr<PointSink> write_records(const OpenSource& from, const WriteRequest& request) {
  const auto& source = static_cast<const CsvSource&>(*from.source);
  const OutputOptions options{request.options.formula_guard, request.output.compression};
  if (request.options.rows == RowSelection::subset)
    return make_subset_sink(source, options.compression, *request.file);
  return std::make_unique<CsvSink>(source, request.options.columns, options, *request.file);
}

}  // namespace

extern const Format kFormat{
    .extensions = {{".csv", "csv"}, {".tsv", "tsv"}, {".xyz"}, {".txt", nullptr, false}},
    .usual_extension = ".csv",
    .geometry = Format::Geometry::as_text,
    .text = true,
    .open = open,
    .describe = describe,
    .write_table = write_table,
    .write_records = write_records,
    .store_records =
        [](const OpenSource& from, const WriteRequest& request, const auto&,
           RowStore::Create create) {
          return make_row_store(static_cast<const CsvSource&>(*from.source),
                                request.output.compression, std::move(create));
        },
    .merge_records =
        [](PointSource& source, const PointSource& first, const Conversion&, Warnings& warnings) {
          static_cast<CsvSource&>(source).merge_into(static_cast<const CsvSource&>(first),
                                                     warnings);
        }};

}  // namespace pinpoly::csv
