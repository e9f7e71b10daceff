#include "io/csv/field_finder.hpp"

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "io/csv/dialect.hpp"

namespace pinpoly::csv {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBlock = 64;

/// A bit for each of kBlock bytes that equals `byte`. Every processor's base instructions do for
/// this, so nothing is chosen at run time.
uint64_t places_of(const char* block, char byte) noexcept {
  const hn::CappedTag<uint8_t, 16> tag;
  uint64_t bits = 0;
  for (size_t i = 0; i < kBlock; i += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const uint8_t*>(block + i));
    bits |= hn::BitsFromMask(tag, hn::Eq(bytes, hn::Set(tag, static_cast<uint8_t>(byte)))) << i;
  }
  return bits;
}

}  // namespace

/// Fields are a few bytes long, so a search for each costs more than one pass for all. Returns
/// false if the row has a quote.
bool FieldFinder::find_unquoted(std::string_view row, Fields& fields) const noexcept {
  size_t count = 0;
  size_t start = 0;
  const auto end_field = [&](size_t end) {
    if (count == x_) fields.x = {row.begin() + start, row.begin() + end};
    if (count == y_) fields.y = {row.begin() + start, row.begin() + end};
    ++count;
    start = end + 1;
  };
  for (size_t at = 0; at < row.size(); at += kBlock) {
    const size_t left = row.size() - at;
    const uint64_t in_row = left < kBlock ? (uint64_t{1} << left) - 1 : UINT64_MAX;
    if ((places_of(&row[at], '"') & in_row) != 0) return false;
    for (uint64_t bits = places_of(&row[at], separator_) & in_row; bits != 0; bits &= bits - 1) {
      end_field(at + std::countr_zero(bits));
    }
  }
  end_field(row.size());
  fields.count = count;
  return true;
}

FieldFinder::Fields FieldFinder::operator()(std::string_view row) const noexcept {
  Fields fields;
  const bool may_read_on = text_.end() - row.end() >= static_cast<ptrdiff_t>(kBlock);
  if (separator_ != ' ' && may_read_on && find_unquoted(row, fields)) return fields;
  fields = {};
  size_t start = 0;
  for (; fields.count <= std::max(x_, y_) && start <= row.size(); ++fields.count) {
    const size_t end = end_of_field(row, start, separator_);
    if (fields.count == x_) fields.x = row.substr(start, end - start);
    if (fields.count == y_) fields.y = row.substr(start, end - start);
    start = end + 1;
  }
  if (start <= row.size()) fields.count += count_fields(row, start, separator_);
  return fields;
}

}  // namespace pinpoly::csv
