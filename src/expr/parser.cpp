// A recursive-descent parser. From the loosest to the tightest, the operators are: or; and; not;
// comparisons, is, in, between and like; + and -; *, / and %; the sign.
#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "expr/lexer.hpp"
#include "io/points/parse.hpp"
#include "support/text.hpp"

namespace pinpoly::expr {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_keyword(const std::string& word) {
  static constexpr std::array kKeywords{"and",   "or", "not",   "in", "between", "like",
                                        "ilike", "is", "where", "as", "escape"};
  return std::ranges::find(kKeywords, lower_case(word)) != kKeywords.end();
}

class Parser {
 public:
  Parser(std::string flag, const std::string& text,
         const std::vector<Expression>* arguments = nullptr)
      : tokens_(tokens_of(
            std::make_shared<Place::Source>(std::move(flag), arguments != nullptr ? "" : text),
            text)),
        arguments_(arguments) {}

  Expression whole() {
    Expression all = expression();
    require_end();
    return all;
  }

  Assignment assignment() {
    const Token target = next();
    if ((target.kind != Token::Kind::word && target.kind != Token::Kind::quoted_name) ||
        target.text.empty() || !take({"="}))
      target.place.refuse("it must start with a name and =", "Write it as 'NAME = VALUE'.");
    Assignment all{.target = field_name(target)};
    all.value = expression();
    if (take({"where"})) all.condition = expression();
    require_end();
    all.place = since(target.place);
    return all;
  }

 private:
  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  const Token& next() { return tokens_[std::min(at_++, tokens_.size() - 1)]; }
  bool sees(Words words, size_t ahead = 0) const {
    const Token& token = peek(ahead);
    return (token.kind == Token::Kind::word || token.kind == Token::Kind::symbol) &&
           std::ranges::find(words, lower_case(token.text)) != words.end();
  }
  /// Returns the word that it has taken, in lower case.
  std::optional<std::string> take(Words words) {
    return sees(words) ? std::optional(lower_case(next().text)) : std::nullopt;
  }
  Place since(Place start) const {
    start.end = tokens_[std::min(at_, tokens_.size()) - 1].place.end;
    return start;
  }

  [[noreturn]] void refuse_next(std::string_view wanted) const {
    static const std::map<std::string, const char*> kWaysOut{
        {"&&", "Write `and`."}, {"&", "Write `and`."},
        {"||", "Write `or`."},  {"|", "Write `or`."},
        {"!", "Write `not`."},  {"--", "Put a space between two signs. There are no comments."}};
    const Token& token = peek();
    const auto way_out = kWaysOut.find(token.text);
    token.place.refuse(token.kind == Token::Kind::end
                           ? fmt::format("it ends where {} should follow", wanted)
                           : fmt::format("{} should stand here", wanted),
                       way_out != kWaysOut.end() ? way_out->second : "");
  }
  void require(std::string_view word) {
    if (!take({word})) refuse_next(fmt::format("'{}'", word));
  }
  void require_end() const {
    if (peek().kind != Token::Kind::end) refuse_next("an operator");
  }
  static void require_depth(size_t depth, const Place& place) {
    if (depth > kDeepestExpression)
      place.refuse(
          fmt::format("it is nested more than {} deep, which is the limit", kDeepestExpression),
          "Use `in (...)` for a long chain of `or`, or divide the rule.");
  }

  Expression call(std::string name, const Place& start, std::vector<Expression> operands) const {
    Expression made{.kind = Expression::Kind::call, .place = since(start), .name = std::move(name)};
    for (const Expression& operand : operands) made.depth = std::max(made.depth, operand.depth + 1);
    require_depth(made.depth, made.place);
    made.operands = std::move(operands);
    return made;
  }
  template <class... Operands>
  Expression call_with(std::string name, const Place& start, Operands... operands) const {
    std::vector<Expression> all;
    (all.push_back(std::move(operands)), ...);
    return call(std::move(name), start, std::move(all));
  }

  /// Parses with `method`, one level deeper. This bounds the stack.
  Expression nested(Expression (Parser::*method)()) {
    require_depth(++nesting_, peek().place);
    Expression inner = (this->*method)();
    --nesting_;
    return inner;
  }

  Expression chain(Words operators, Expression (Parser::*operand)()) {
    const Place start = peek().place;
    Expression left = (this->*operand)();
    while (const auto name = take(operators)) {
      Expression right = (this->*operand)();
      left = call_with(*name, start, std::move(left), std::move(right));
    }
    return left;
  }

  Expression expression() { return nested(&Parser::disjunction); }
  Expression disjunction() { return chain({"or"}, &Parser::conjunction); }
  Expression conjunction() { return chain({"and"}, &Parser::negation); }
  Expression sum() { return chain({"+", "-"}, &Parser::product); }
  Expression product() { return chain({"*", "/", "%"}, &Parser::signed_value); }

  Expression negation() {
    const Place start = peek().place;
    if (take({"not"})) return call_with("not", start, nested(&Parser::negation));
    Expression left = comparison();
    while (take({"is"})) {
      const bool negated = take({"not"}).has_value();
      require("null");
      left = call_with("is null", start, std::move(left));
      if (negated) left = call_with("not", start, std::move(left));
    }
    return left;
  }

  Expression comparison() {
    const Place start = peek().place;
    std::vector<Expression> operands;
    operands.push_back(sum());
    const Words comparisons{"=", "==", "<>", "!=", "<", "<=", ">", ">="};
    if (const auto name = take(comparisons)) {
      operands.push_back(sum());
      if (sees(comparisons))
        peek().place.refuse("comparisons cannot be chained",
                            "Join them with `and`, or use `between`.");
      return call(*name == "==" ? "=" : (*name == "!=" ? "<>" : *name), start, std::move(operands));
    }
    const Words tests{"in", "between", "like", "ilike"};
    const bool negated = sees(tests, 1) && take({"not"});
    const std::optional<std::string> name = take(tests);
    if (!name) return std::move(operands.front());
    if (name == "in") {
      require("(");
      list(operands);
    } else {
      operands.push_back(sum());
      if (name == "between") require("and");
      if (name == "between" || take({"escape"})) operands.push_back(sum());
    }
    Expression test = call(*name, start, std::move(operands));
    return negated ? call_with("not", start, std::move(test)) : test;
  }

  /// Parses the items after an opening bracket, and the closing one.
  void list(std::vector<Expression>& items) {
    do items.push_back(expression());
    while (take({","}));
    require(")");
  }

  Expression signed_value() {
    const Place start = peek().place;
    const std::optional<std::string> sign = take({"-", "+"});
    if (!sign) return value();
    if (peek().kind == Token::Kind::number) return number(sign == "-" ? "-" : "", start);
    return call_with("unary " + *sign, start, nested(&Parser::signed_value));
  }

  Expression number(const std::string& sign, const Place& start) {
    const std::string text = sign + next().text;
    Expression literal{.place = since(start), .type = ValueType::integer};
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), literal.value);
    if (end == text.data() + text.size()) {
      if (error == std::errc()) return literal;
      literal.place.refuse("this whole number does not fit in 64 bits",
                           "Add .0 to make it a real.");
    }
    const double real = parse_number(text, false);
    if (std::isnan(real)) literal.place.refuse("this is not a number");
    literal.type = ValueType::real;
    literal.value = datum_of(real);
    return literal;
  }

  static FieldName field_name(const Token& token) {
    return {.flag = token.place.flag(), .name = token.text, .place = token.place};
  }

  Expression value() {
    const Place start = peek().place;
    if (peek().kind == Token::Kind::number) return number("", start);
    if (peek().kind == Token::Kind::text)
      return {.place = start, .name = next().text, .type = ValueType::text};
    if (arguments_ != nullptr && take({"?"})) return arguments_->at(std::stoul(next().text) - 1);
    if (take({"null"})) return {.place = start};
    if (const auto truth = take({"true", "false"}))
      return {.place = start, .type = ValueType::boolean, .value = truth == "true" ? 1 : 0};
    if (take({"("})) {
      Expression inner = expression();
      require(")");
      return inner;
    }
    if (sees({"date", "timestamp"}) && peek(1).kind == Token::Kind::text) {
      const ValueType type = type_name();
      Expression cast = call_with("cast", start, value());
      cast.type = type;
      return cast;
    }
    const Token& name = peek();
    if (name.kind != Token::Kind::quoted_name &&
        (name.kind != Token::Kind::word || is_keyword(name.text)))
      refuse_next("a value");
    next();
    if (name.kind == Token::Kind::word && take({"("}))
      return function(lower_case(name.text), start);
    if (!take({"."}))
      return {.kind = Expression::Kind::field, .place = start, .field = field_name(name)};
    Expression attribute = Expression::attribute(name.text, plain_name("an attribute's name"));
    attribute.place = since(start);
    return attribute;
  }

  std::string plain_name(std::string_view wanted) {
    if ((peek().kind != Token::Kind::word && peek().kind != Token::Kind::quoted_name) ||
        peek().text.empty())
      refuse_next(wanted);
    return next().text;
  }

  Expression function(const std::string& name, const Place& start) {
    if (name == "inside" || name == "distance") {
      const std::string layer = plain_name("a layer's name");
      require(")");
      return {.kind = Expression::Kind::shape, .place = since(start), .name = name, .layer = layer};
    }
    std::vector<Expression> operands;
    if (name == "cast") {
      operands.push_back(expression());
      require("as");
      const ValueType type = type_name();
      require(")");
      Expression cast = call(name, start, std::move(operands));
      cast.type = type;
      return cast;
    }
    const bool distinct = name == "count" && take({"distinct"});
    if (name == "count" && !distinct && take({"*"})) {
      require(")");
    } else if (!take({")"})) {
      list(operands);
    }
    return call(distinct ? "count distinct" : name, start, std::move(operands));
  }

  ValueType type_name() {
    static const std::map<std::string, ValueType> kTypes{
        {"boolean", ValueType::boolean}, {"integer", ValueType::integer},
        {"int", ValueType::integer},     {"smallint", ValueType::integer},
        {"bigint", ValueType::integer},  {"float", ValueType::real},
        {"double", ValueType::real},     {"real", ValueType::real},
        {"numeric", ValueType::real},    {"text", ValueType::text},
        {"varchar", ValueType::text},    {"character", ValueType::text},
        {"date", ValueType::date},       {"timestamp", ValueType::time}};
    const Token& name = next();
    const auto found = kTypes.find(lower_case(name.text));
    if (found == kTypes.end())
      name.place.refuse("a type should stand here",
                        "The types are boolean, integer, float, text, date and timestamp.");
    if (sees({"("}))
      peek().place.refuse("a type takes no width", "Leave it out. round(x, 2) keeps two decimals.");
    return found->second;
  }

  std::vector<Token> tokens_;
  const std::vector<Expression>* arguments_;
  size_t at_ = 0;
  size_t nesting_ = 0;
};

}  // namespace

Expression parse(std::string flag, const std::string& text) {
  return Parser(std::move(flag), text).whole();
}

Assignment parse_assignment(std::string flag, const std::string& text) {
  return Parser(std::move(flag), text).assignment();
}

Expression stand_in(std::string flag, const std::string& text,
                    const std::vector<Expression>& arguments) {
  return Parser(std::move(flag), text, &arguments).whole();
}

}  // namespace pinpoly::expr
