#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include <charconv>
#include <mutex>
#include <set>

#include "io/csv/tables.hpp"
#include "io/points/chunk_steps.hpp"
#include "io/points/parse.hpp"
#include "io/table/batch_source.hpp"
#include "support/text.hpp"

namespace pinpoly::csv {
namespace {

/// Each holds all the values of the one before. Integers beyond 2^53 fit only their own and text.
enum class Type : uint8_t { integer, real, text };

/// As numbers, a postcode would lose its zero and a telephone number its plus.
bool is_padded(std::string_view value) noexcept {
  const std::string_view digits = value.substr(value.starts_with('-') ? 1 : 0);
  return digits.starts_with('+') || (digits.size() > 1 && digits[0] == '0' &&
                                     std::isdigit(static_cast<unsigned char>(digits[1])) != 0);
}

struct Seen {
  Type type = Type::integer;
  bool long_integers = false;
  bool any = false;

  /// `number` is the value as `parse_number` reads it. The value is not empty.
  void add(std::string_view value, double number) {
    any = true;
    int64_t integer = 0;
    const auto parsed = std::from_chars(value.begin(), value.end(), integer);
    if (is_padded(value) || std::isnan(number) ||
        (parsed.ptr == value.end() && parsed.ec != std::errc())) {
      type = Type::text;
    } else if (parsed.ptr != value.end()) {
      type = std::max(type, Type::real);
    } else {
      long_integers |= integer > (int64_t{1} << 53) || integer < -(int64_t{1} << 53);
    }
  }

  void add(const Seen& other) noexcept {
    type = std::max(type, other.type);
    long_integers |= other.long_integers;
    any |= other.any;
  }

  Type result() const noexcept {
    return !any || (long_integers && type == Type::real) ? Type::text : type;
  }
};

class TextTable final : public table::Table {
 public:
  TextTable(const CsvSource& source, bool typed, TypeSearch search, Warnings& warnings)
      : source_(&source),
        layout_(&source.layout()),
        warnings_(&warnings),
        types_(layout_->columns.size(), Type::text) {
    const std::string& name = source.info().name;
    const CoordColumns& coords = layout_->coords;
    if (search.text != nullptr) {
      find_types(*search.text, search.may_guess);
    } else if (typed) {
      if (coords.content == Content::numbers) types_[coords.x] = types_[coords.y] = Type::real;
      if (std::ranges::count(types_, Type::text) > 0) {
        warnings.add(
            "{}: a pipe cannot be read twice to find its columns' types, so all but the "
            "coordinates are written as text\n  Name a file instead.",
            name);
      }
    }
    if (layout_->above.find_first_not_of("\xEF\xBB\xBF\r\n ") != std::string::npos) {
      warnings.add("{}: the lines above the table have no place in the output, and are left out",
                   name);
    }
    description_ = {.name = name,
                    .schema = make_schema(),
                    .coords = coords,
                    .crs = layout_->crs,
                    .valid_text = true,
                    .guessed_types = true};
    for (size_t c = 0; c < types_.size() && coords.content == Content::numbers; ++c) {
      if (lower_case(layout_->columns[c].name) == "z" && types_[c] != Type::text)
        description_.z = static_cast<int>(c);
    }
  }

  const table::Description& description() const noexcept override { return description_; }

  void positions(Chunk& chunk, const table::Batch& rows, Point* out) const override {
    const CoordColumns& coords = layout_->coords;
    const bool parsed = coords.content == Content::numbers && types_[coords.x] == Type::real &&
                        types_[coords.y] == Type::real;
    parsed ? Table::positions(chunk, rows, out) : source_->decode(chunk, out);
  }

  table::Batch batch(Chunk& chunk) const override {
    const table::Checker check = table::reading(description_.name);
    std::vector<std::unique_ptr<arrow::ArrayBuilder>> builders;
    for (const auto& field : description_.schema->fields())
      builders.push_back(check(arrow::MakeBuilder(field->type())));
    for_each_value(static_cast<Rows&>(chunk), [&](size_t column, const std::string& value) {
      check(add(*builders[column], types_[column], value));
    });
    arrow::ArrayVector columns;
    for (const auto& builder : builders) columns.push_back(check(builder->Finish()));
    return arrow::RecordBatch::Make(description_.schema, static_cast<int64_t>(chunk.points),
                                    columns);
  }

 private:
  /// Gives `visit` every column of every row, with an empty value where a row is short.
  template <class Visit>
  void for_each_value(const Rows& rows, Visit visit) const {
    const char separator = layout_->dialect.separator;
    std::vector<std::string> values;
    for (size_t i = 0; i < rows.rows.size(); ++i) {
      const std::string_view row = row_content(rows.row(i), separator);
      if (rows.rows[i].fields == 0) {
        if (comment_mark(row) > 0) {
          warnings_->add(
              "{}: lines that start with # or // and hold no point are comments, and are left "
              "out\n  Write CSV to keep them.",
              source_->info().name);
        }
        continue;
      }
      split_row_into(values, row, separator);
      while (values.size() > types_.size() && values.back().empty()) values.pop_back();
      if (values.size() > types_.size()) {
        throw Error(
            "{}, line {}: the row has fields that belong to no column\n  Name them in the header, "
            "or write CSV.",
            source_->info().name, with_commas(rows.line_of(i, layout_->dialect)));
      }
      values.resize(types_.size());
      for (size_t column = 0; column < values.size(); ++column) visit(column, values[column]);
    }
  }

  void find_types(CsvSource& text, bool may_guess) {
    std::vector<Seen> seen(types_.size());
    std::mutex mutex;
    const auto examine = [&](Chunk& chunk) {
      auto& rows = static_cast<Rows&>(chunk);
      Buffer<Point> points(rows.rows.size());
      text.decode(rows, points.data());
      std::vector<Seen> own(seen.size());
      for_each_value(rows, [&](size_t column, const std::string& value) {
        if (value.empty() || own[column].type == Type::text) return;
        own[column].add(value, parse_number(value, layout_->dialect.decimal_comma));
      });
      const std::scoped_lock lock(mutex);
      for (size_t column = 0; column < own.size(); ++column) seen[column].add(own[column]);
    };
    text.plan({.points = table::kBatchRows});
    if (const auto first = text.make_chunk(); text.claim(*first)) examine(*first);
    // No single value could show that an empty column is not one of text.
    guessed_ = may_guess && std::ranges::all_of(seen, &Seen::any);
    if (!guessed_) for_each_chunk(text, {{false, examine}});
    std::ranges::transform(seen, types_.begin(), &Seen::result);
  }

  /// Other formats need each column to have a name of its own.
  table::Schema make_schema() const {
    arrow::FieldVector fields;
    std::set<std::string> taken;
    for (size_t c = 0; c < types_.size(); ++c) {
      std::string name = layout_->columns[c].name;
      if (name.empty()) name = fmt::format("field_{}", c + 1);
      while (!taken.insert(lower_case(name)).second) name += fmt::format("_{}", c + 1);
      const std::array types{arrow::int64(), arrow::float64(), arrow::utf8()};
      fields.push_back(arrow::field(name, types[static_cast<size_t>(types_[c])]));
    }
    return arrow::schema(fields);
  }

  arrow::Status add(arrow::ArrayBuilder& builder, Type type, const std::string& value) const {
    if (value.empty()) return builder.AppendNull();
    if (type == Type::integer) {
      int64_t integer = 0;
      const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), integer);
      if (guessed_ &&
          (end != value.data() + value.size() || error != std::errc() || is_padded(value)))
        throw WrongTypes(description_.name);
      return static_cast<arrow::Int64Builder&>(builder).Append(integer);
    }
    if (type == Type::real) {
      const double number = parse_number(value, layout_->dialect.decimal_comma);
      if (guessed_) {
        Seen seen{type};
        seen.add(value, number);
        if (seen.result() != type) throw WrongTypes(description_.name);
      }
      return std::isnan(number) ? builder.AppendNull()
                                : static_cast<arrow::DoubleBuilder&>(builder).Append(number);
    }
    auto& texts = static_cast<arrow::StringBuilder&>(builder);
    if (layout_->encoding != Encoding::windows1252 && is_utf8(value)) return texts.Append(value);
    const auto recoded = layout_->encoding == Encoding::windows1252
                             ? recode(value, layout_->encoding, Encoding::utf8)
                             : std::nullopt;
    if (recoded) return texts.Append(*recoded);
    throw Error("{}: some of its text is not {}\n  Name its encoding with --encoding.",
                description_.name, name(layout_->encoding));
  }

  const CsvSource* source_;
  const Layout* layout_;
  Warnings* warnings_;
  std::vector<Type> types_;
  bool guessed_ = false;  ///< The types are those of the first rows, so each value is checked.
  table::Description description_;
};

}  // namespace

std::unique_ptr<table::Table> text_as_table(const CsvSource& source, TypeSearch search,
                                            Warnings& warnings) {
  return std::make_unique<TextTable>(source, true, search, warnings);
}

std::unique_ptr<table::Table> text_as_spelled(const CsvSource& source, Warnings& warnings) {
  return std::make_unique<TextTable>(source, false, TypeSearch{}, warnings);
}

}  // namespace pinpoly::csv
