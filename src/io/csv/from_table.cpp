#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <fmt/ranges.h>
#include <ogr_geometry.h>

#include <nlohmann/json.hpp>

#include "io/crs/crs.hpp"
#include "io/crs/gdal.hpp"
#include "io/csv/tables.hpp"
#include "io/points/parse.hpp"
#include "io/table/column_values.hpp"
#include "io/table/geo_metadata.hpp"
#include "io/table/retyping.hpp"
#include "support/text.hpp"

namespace pinpoly::csv {
namespace {

using Json = nlohmann::ordered_json;

bool holds_binary(arrow::Type::type id) {
  return id == arrow::Type::BINARY || id == arrow::Type::LARGE_BINARY ||
         id == arrow::Type::BINARY_VIEW || id == arrow::Type::FIXED_SIZE_BINARY;
}

std::string hexadecimal(std::string_view bytes) {
  return fmt::format("{:02X}", fmt::join(bytes_of(bytes), ""));
}

/// Every number in it reads back to the same double.
std::string wkt(std::string_view wkb) {
  constexpr size_t kPlainPoint = 21;
  const Point point = parse_wkb(bytes_of(wkb));
  if (wkb.size() == kPlainPoint && usable(point))
    return fmt::format("POINT ({} {})", point.x, point.y);
  const GdalMessages quiet;
  OGRGeometry* parsed = nullptr;
  OGRGeometryFactory::createFromWkb(wkb.begin(), nullptr, &parsed, wkb.size());
  const std::unique_ptr<OGRGeometry> geometry(parsed);
  OGRWktOptions options(17, false);
  options.variant = wkbVariantIso;
  options.format = OGRWktFormat::G;
  options.zPrecision = options.mPrecision = options.xyPrecision;
  return geometry ? geometry->exportToWkt(options) : hexadecimal(wkb);
}

Json to_json(const arrow::Scalar& value) {
  if (!value.is_valid) return nullptr;
  const arrow::Type::type id = value.type->id();
  if (const auto* list = dynamic_cast<const arrow::BaseListScalar*>(&value)) {
    Json items = Json::array();
    for (int64_t i = 0; i < list->value->length(); ++i)
      items.push_back(to_json(*table::reading("a list")(list->value->GetScalar(i))));
    return items;
  }
  if (const auto* members = dynamic_cast<const arrow::StructScalar*>(&value)) {
    Json object = Json::object();
    for (int i = 0; i < value.type->num_fields(); ++i)
      object[value.type->field(i)->name()] = to_json(*members->value[i]);
    return object;
  }

  if (const auto* bytes = dynamic_cast<const arrow::BaseBinaryScalar*>(&value)) {
    return holds_binary(id) ? hexadecimal(bytes->view()) : std::string(bytes->view());
  }
  const Json number = arrow::is_numeric(id) || id == arrow::Type::BOOL
                          ? Json::parse(value.ToString(), nullptr, false)
                          : Json();
  return number.is_number() || number.is_boolean() ? number : Json(value.ToString());
}

class TextSink final : public table::TableSink {
 public:
  TextSink(const table::Rows& rows, char separator, OutputOptions options, OutputFile& out,
           Warnings& warnings)
      : TableSink(rows), separator_(separator), options_(options), out_(&out) {
    std::string header;
    std::vector<std::string> nested;
    for (const auto& field : schema()->fields()) {
      header += cell(field->name()) + separator;
      if (table::plain_type(field->type())->num_fields() > 0) nested.push_back(field->name());
    }
    header.back() = '\n';
    if (!nested.empty())
      warnings.add("{}: text has no nested values, so these columns are written as JSON: {}",
                   out.name(), listed(nested));
    if (!rows.crs.empty() && !rows.table->description().coords.geographic) {
      warnings.add("{}: text has no place for the CRS, {}", out.name(),
                   Crs::parse(rows.crs, rows.table->description().name).description());
    }
    Bytes bytes;
    append_bytes(bytes, bytes_of(header));
    compress(options_.compression, bytes);
    out.append(bytes);
  }

  void encode(Chunk& chunk, const Matches& matches) const override {
    TableSink::encode(chunk, matches);
    const arrow::RecordBatch& batch = *encoded(chunk);
    std::vector<std::shared_ptr<arrow::LargeStringArray>> columns;
    columns.reserve(batch.num_columns());
    for (int i = 0; i < batch.num_columns(); ++i)
      columns.push_back(cells(*schema()->field(i), batch.column(i)));
    const std::string_view null = separator_ == ' ' ? "nan" : "";
    Bytes& out = chunk.output;
    out.clear();
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      for (const auto& column : columns) {
        append_bytes(out, bytes_of(column->IsValid(row) ? column->GetView(row) : null));
        out.push_back(separator_);
      }
      out.back() = '\n';
    }
    if (!out.empty()) compress(options_.compression, out);
  }

  void place(Chunk& chunk) override { out_->append(chunk.output); }

 private:
  /// Quotes tell an empty text from a null.
  std::string cell(std::string text) const {
    if (text.empty()) return "\"\"";
    return csv::quoted(options_.formula_guard ? guarded(std::move(text)) : text, separator_);
  }

  std::shared_ptr<arrow::LargeStringArray> cells(const arrow::Field& field,
                                                 table::Array values) const {
    const table::Checker check = table::writing(out_->name());
    values = table::as_plain(values, check);
    const bool interval =
        arrow::is_interval(values->type_id());  // Arrow has no cast of these to text.
    const bool nested = values->type()->num_fields() > 0 || interval;
    const bool binary = holds_binary(values->type_id());
    const bool text = table::holds_bytes(*values->type());
    if (!nested)
      values = check(
          arrow::compute::Cast(*values, binary ? arrow::large_binary() : arrow::large_utf8()));
    // Times have a space in them.
    if (!nested && !binary && !text && separator_ != ' ')
      return std::static_pointer_cast<arrow::LargeStringArray>(values);

    const bool geometry = table::is_geometry(field);
    const auto spelled = [&](int64_t i) {
      if (interval) return check(values->GetScalar(i))->ToString();
      if (nested)
        return to_json(*check(values->GetScalar(i)))
            .dump(-1, ' ', false, Json::error_handler_t::replace);
      const std::string_view value =
          static_cast<const arrow::LargeBinaryArray&>(*values).GetView(i);
      if (!binary) return std::string(value);
      return geometry ? wkt(value) : hexadecimal(value);
    };
    arrow::LargeStringBuilder builder;
    for (int64_t i = 0; i < values->length(); ++i)
      check(values->IsNull(i) ? builder.AppendNull() : builder.Append(cell(spelled(i))));
    return std::static_pointer_cast<arrow::LargeStringArray>(check(builder.Finish()));
  }

  char separator_;
  OutputOptions options_;
  OutputFile* out_;
};

}  // namespace

std::unique_ptr<PointSink> make_text_sink(const table::Rows& rows, char separator,
                                          OutputOptions options, OutputFile& out,
                                          Warnings& warnings) {
  return std::make_unique<TextSink>(rows, separator, options, out, warnings);
}

}  // namespace pinpoly::csv
