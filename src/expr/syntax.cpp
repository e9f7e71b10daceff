#include "expr/syntax.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace pinpoly::expr {
namespace {

bool continues_letter(char byte) { return (byte & 0xC0) == 0x80; }

size_t letters_in(std::string_view text) {
  return text.size() - std::ranges::count_if(text, continues_letter);
}

}  // namespace

std::string Place::text() const {
  return source && end <= source->text.size() ? source->text.substr(begin, end - begin) : "";
}

std::string Place::marked() const {
  if (!source || source->text.empty()) return "";
  // Only the text around the place is shown, so that the mark stays on the same line of a terminal.
  constexpr size_t kAround = 36;
  const std::string& all = source->text;
  size_t from = begin - std::min(begin, kAround);
  size_t to = std::min(all.size(), from + 2 * kAround + 20);
  while (from > 0 && continues_letter(all[from])) --from;
  while (to < all.size() && continues_letter(all[to])) ++to;
  std::string shown = all.substr(from, to - from);
  std::ranges::replace_if(shown, [](char c) { return c >= 0 && c < ' '; }, ' ');
  const std::string_view cut = from > 0 ? "..." : "";
  const size_t before = cut.size() + letters_in(std::string_view(shown).substr(0, begin - from));
  const size_t width = letters_in(std::string_view(shown).substr(begin - from, end - begin));
  return fmt::format("\n    {}{}{}\n    {}{}", cut, shown, to < all.size() ? "..." : "",
                     std::string(before, ' '), std::string(std::max<size_t>(width, 1), '^'));
}

void Place::refuse(std::string_view fault, std::string_view way_out) const {
  throw UsageError("{}: {}{}{}{}", flag(), fault, marked(), way_out.empty() ? "" : "\n  ", way_out);
}

Expression Expression::number(FieldName field) {
  field.place = {std::make_shared<Place::Source>(field.flag)};
  return {.kind = Kind::field, .place = field.place, .field = field, .type = ValueType::real};
}

Expression Expression::number(double value) {
  return {.type = ValueType::real, .value = datum_of(value)};
}

Expression Expression::attribute(std::string layer, std::string name) {
  return {.kind = Kind::attribute, .name = std::move(name), .layer = std::move(layer)};
}

bool Expression::mentions(std::string_view layer_name) const {
  bool found = false;
  walk([&](const Expression& part) { found |= lower_case(part.layer) == lower_case(layer_name); });
  return found;
}

}  // namespace pinpoly::expr
