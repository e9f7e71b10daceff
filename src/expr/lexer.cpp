#include "expr/lexer.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace pinpoly::expr {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || (c & 0x80) != 0;
}

size_t name_length(std::string_view text) {
  if (text.empty() || !is_letter(text.front())) return 0;
  return std::ranges::find_if(text, [](char c) { return !is_letter(c) && !is_digit(c); }) -
         text.begin();
}

/// Takes letters too, so that "3ft" is one token, which the parser refuses.
size_t number_length(std::string_view text) {
  size_t length = 1;
  const auto continues = [&](char c) {
    return is_digit(c) || is_letter(c) || c == '.' ||
           ((c == '+' || c == '-') && (text[length - 1] | 32) == 'e');
  };
  while (length < text.size() && continues(text[length])) ++length;
  return length;
}

/// Two quotes within the quotes stand for one. Returns 0 if the text ends first.
size_t read_quoted(std::string_view text, std::string& value) {
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == text.front()) {
      ++i;
      if (i == text.size() || text[i] != text.front()) return i;
    }
    value += text[i];
  }
  return 0;
}

}  // namespace

bool is_plain_name(std::string_view text) {
  return !text.empty() && name_length(text) == text.size();
}

bool is_assignment(const std::string& text) {
  std::string_view rest = text;
  std::string name;
  rest.remove_prefix(std::min(rest.find_first_not_of(kBlanks), rest.size()));
  const size_t length = rest.starts_with('"') ? read_quoted(rest, name) : name_length(rest);
  const size_t next = rest.find_first_not_of(kBlanks, length);
  return length > 0 && next != std::string_view::npos && rest[next] == '=';
}

std::vector<Token> tokens_of(const std::shared_ptr<const Place::Source>& source,
                             std::string_view text) {
  if (text.size() > kLongestExpression) {
    throw UsageError(
        "{}: it has {} bytes, and the limit is {}\n  Put a long list into a layer's attributes, or "
        "divide the rule.",
        source->flag, with_commas(text.size()), with_commas(kLongestExpression));
  }
  std::vector<Token> tokens;
  for (size_t at = text.find_first_not_of(kBlanks); at != std::string_view::npos;
       at = text.find_first_not_of(kBlanks, at)) {
    const std::string_view rest = text.substr(at);
    Token token{.kind = Token::Kind::symbol, .place = {source, at, text.size()}};
    size_t length = 1;
    if (rest.front() == '\'' || rest.front() == '"') {
      token.kind = rest.front() == '"' ? Token::Kind::quoted_name : Token::Kind::text;
      length = read_quoted(rest, token.text);
      if (length == 0) token.place.refuse("this quote is never closed");
    } else {
      if (is_letter(rest.front())) {
        token.kind = Token::Kind::word;
        length = name_length(rest);
      } else if (is_digit(rest[rest.size() > 1 && rest.front() == '.' ? 1 : 0])) {
        token.kind = Token::Kind::number;
        length = number_length(rest);
      }
      for (const std::string_view pair : {"<=", ">=", "<>", "!=", "==", "&&", "||", "--"}) {
        if (rest.starts_with(pair)) length = 2;
      }
      token.text = rest.substr(0, length);
    }
    token.place.end = at += length;
    tokens.push_back(std::move(token));
  }
  tokens.push_back({.place = {source, text.size(), text.size()}});
  return tokens;
}

}  // namespace pinpoly::expr
