#include "expr/compiler.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "support/text.hpp"

namespace pinpoly::expr {
namespace {

using Type = ValueType;

const std::map<std::string, TimePart> kTimeParts{
    {"date", TimePart::date},    {"year", TimePart::year},       {"month", TimePart::month},
    {"day", TimePart::day},      {"weekday", TimePart::weekday}, {"hour", TimePart::hour},
    {"minute", TimePart::minute}};
const std::map<std::string, Op> kRealFunctions{
    {"abs", Op::absolute}, {"floor", Op::floor}, {"ceil", Op::ceil}, {"sqrt", Op::square_root}};

[[noreturn]] void refuse_type(const Expression& expression, Type type, std::string_view wanted,
                              std::string_view way_out = {}) {
  expression.place.refuse(fmt::format("this is {}, where {} is needed", describe(type), wanted),
                          way_out);
}

void require_number(const Expression& expression, Term term) {
  if (is_number(term.type) || term.type == Type::null) return;
  refuse_type(expression, term.type, "a number",
              term.type == Type::text ? "cast(... as float) reads a number in text." : "");
}

void require_operands(const Expression& call, size_t least, size_t most) {
  const size_t count = call.operands.size();
  if (count >= least && count <= most) return;
  call.place.refuse(fmt::format("{} takes {}{}, not {}", call.name,
                                most == least ? "" : "at least ", counted(least, "value"), count));
}

[[noreturn]] void refuse_function(const Expression& call) {
  for (const char* name :
       {"count", "count distinct", "sum", "avg", "min", "max", "std", "percentile"}) {
    if (call.name == name)
      call.place.refuse(fmt::format(
          "{} sums up many points, so it can only be the whole value of a --measure", call.name));
  }
  std::vector<std::string> names{"inside", "distance", "cast", "coalesce", "round"};
  for (const auto& entry : kRealFunctions) names.push_back(entry.first);
  for (const auto& entry : kTimeParts) names.push_back(entry.first);
  Place name = call.place;
  name.end = name.begin + call.name.size();
  name.refuse(fmt::format("there is no function '{}'", call.name),
              fmt::format("{}The functions are {}.", suggestion(call.name, names), listed(names)));
}

bool is_name(const Expression& expression) {
  return expression.kind != Expression::Kind::literal && expression.kind != Expression::Kind::call;
}

}  // namespace

ValueType Wish::type_for(ValueType own, bool untyped) const noexcept {
  if (own == Type::null)
    return type == Type::null ? Type::text
                              : (type == Type::integer && !is_cast ? Type::real : type);
  if (untyped && type == Type::text) return type;
  // Text is read as a real even for a cast to an integer, if it may have a fraction.
  if (!is_cast || (!untyped && own != Type::text) || (type == Type::integer && own == Type::real))
    return own;
  return type == Type::boolean && is_number(own) ? own : type;
}

std::optional<ValueType> Compiler::common_type(ValueType a, ValueType b) noexcept {
  if (a == b || a == Type::null || b == Type::null || (is_number(a) && is_number(b)) ||
      (is_time(a) && is_time(b)))
    return std::max(a, b);
  return std::nullopt;
}

Term Compiler::widened(Term term, ValueType type) {
  if (term.type == type) return term;
  if (term.type == Type::null) return graph_.null(type);
  return type == Type::real ? apply(Op::to_real, type, term) : Term{term.node, type};
}

Term Compiler::value(const Expression& expression, ValueType wanted) {
  if (expression.kind == Expression::Kind::call) return call(expression);
  if (is_name(expression)) {
    const bool converts = expression.type != Type::null;
    return scope_.resolve(expression, {converts ? expression.type : wanted, converts});
  }
  if (expression.type == Type::null) return graph_.null(Type::null);
  if (expression.type != Type::text) return graph_.constant(expression.type, expression.value);
  Datum time = 0;
  if (is_time(wanted) && parse_value(expression.name, Type::time, false, time) == kValid)
    return graph_.constant(Type::time, time);
  return graph_.text(expression.name);
}

Term Compiler::number(const Expression& expression) {
  const Term term = value(expression, Type::real);
  require_number(expression, term);
  return term.type == Type::null ? graph_.null(Type::integer) : term;
}

Term Compiler::condition(const Expression& expression) {
  const Term term = value(expression, Type::boolean);
  if (term.type == Type::integer) return compare("<>", term, graph_.constant(Type::integer, 0));
  if (term.type == Type::boolean || term.type == Type::null) return widened(term, Type::boolean);
  refuse_type(expression, term.type, "a condition", "Compare it with something.");
}

std::vector<Term> Compiler::alike(const Expression& call) {
  const std::vector<Expression>& operands = call.operands;
  std::vector<Term> terms;
  terms.reserve(operands.size());
  for (const Expression& operand : operands) terms.push_back(value(operand));
  const auto all_in_one = [&]() -> std::optional<Type> {
    std::optional type = Type::null;
    for (const Term term : terms) type = type ? common_type(*type, term.type) : type;
    return type;
  };
  // A text in quotes may be a time, and a column of a text file may be read as the others' type.
  std::vector<Type> wishes;
  for (const Term term : terms) {
    if (term.type != Type::text && term.type != Type::null) wishes = {term.type};
  }
  wishes.push_back(Type::text);
  const std::vector<Term> as_written = terms;
  for (const Type wish : wishes) {
    if (all_in_one()) break;
    for (size_t i = 0; i < terms.size(); ++i) {
      if (operands[i].kind != Expression::Kind::call) terms[i] = value(operands[i], wish);
    }
  }
  if (const std::optional<Type> type = all_in_one()) {
    for (Term& term : terms) term = widened(term, *type == Type::null ? Type::integer : *type);
    return terms;
  }
  const Type first =
      std::ranges::find_if(as_written, [](Term term) { return term.type != Type::null; })->type;
  const auto odd =
      std::ranges::find_if(as_written, [&](Term term) { return !common_type(first, term.type); });
  refuse_type(operands[odd - as_written.begin()], odd->type,
              is_number(first) ? "a number" : describe(first),
              is_time(first) || is_time(odd->type)
                  ? "Write a time as '2024-03-01 08:30', or read text with cast(... as timestamp)."
                  : "Text goes in single quotes, and numbers do not. cast(... as float) reads a "
                    "number in text.");
}

Term Compiler::compare(std::string_view sign, Term a, Term b) {
  if (a.type == Type::text)
    return compare(sign, apply(Op::compare_texts, Type::integer, a, b),
                   graph_.constant(Type::integer, 0));
  const bool real = a.type == Type::real;
  if (sign == "=") return apply(real ? Op::equal : Op::equal_integers, Type::boolean, a, b);
  if (sign == "<") return apply(real ? Op::less : Op::less_integers, Type::boolean, a, b);
  if (sign == ">") return compare("<", b, a);
  return negated(compare(sign == "<>" ? "=" : (sign == "<=" ? ">" : "<"), a, b));
}

Term Compiler::arithmetic(char sign, Term a, Term b) {
  constexpr std::string_view kSigns = "+-*%/";
  constexpr std::array kForReals{Op::add, Op::subtract, Op::multiply, Op::remainder, Op::divide};
  constexpr std::array kForIntegers{Op::add_integers, Op::subtract_integers, Op::multiply_integers,
                                    Op::remainder_of_integers};
  if (sign != '/' && a.type != Type::real && b.type != Type::real)
    return apply(kForIntegers.at(kSigns.find(sign)), Type::integer, a, b);
  return apply(kForReals.at(kSigns.find(sign)), Type::real, widened(a, Type::real),
               widened(b, Type::real));
}

/// The difference of two times is in seconds, and seconds can be added to a time.
Term Compiler::sum(const Expression& call) {
  const char sign = call.name.front();
  const Expression& left = call.operands[0];
  const Expression& right = call.operands[1];
  Term a = value(left, Type::real);
  Term b = value(right, is_time(a.type) && sign == '-' ? Type::time : Type::real);
  if (is_time(b.type) && sign == '-' && left.kind != Expression::Kind::call)
    a = value(left, Type::time);
  const Term second = graph_.constant(Type::integer, kMicroseconds);
  if (is_time(a.type) && is_time(b.type) && sign == '-')
    return arithmetic('/', arithmetic('-', a, b), second);
  if (is_time(b.type) && sign == '+' && !is_time(a.type)) {
    require_number(left, a);
    std::swap(a, b);
  }
  if (!is_time(a.type)) require_number(left, a);
  require_number(right, b);
  if (!is_time(a.type)) return arithmetic(sign, a, b);
  const Term step = arithmetic('*', b, second);
  return {arithmetic(sign, a,
                     step.type == Type::real ? apply(Op::to_integer, Type::integer, step) : step)
              .node,
          Type::time};
}

Term Compiler::membership(const Expression& call) {
  const std::vector<Term> terms = alike(call);
  const Term item = terms.front();
  std::vector<Term> tests;
  std::set<Datum> constants;
  for (const Term term : std::span(terms).subspan(1)) {
    const auto known =
        terms.size() > 3 && item.type != Type::text ? graph_.value_of(term) : std::nullopt;
    if (!known || known->second != kValid) {
      tests.push_back(compare("=", item, term));
      continue;
    }
    constants.insert(known->first);
    if (item.type == Type::real && real_of(known->first) == 0)
      constants.insert({datum_of(0.0), datum_of(-0.0)});
  }
  if (!constants.empty()) {
    const int64_t table = graph_.table(
        {{constants.begin(), constants.end()}, Buffer<uint8_t>(constants.size(), kValid)});
    tests.push_back(graph_.add({.op = Op::among,
                                .type = Type::boolean,
                                .a = item,
                                .index = static_cast<uint32_t>(constants.size()),
                                .constant = table}));
  }
  // Joining them in pairs keeps the graph shallow.
  for (size_t i = 0; i + 1 < tests.size(); i += 2) tests.push_back(either(tests[i], tests[i + 1]));
  return tests.back();
}

Term Compiler::like(const Expression& call) {
  std::array<Term, 2> texts;
  for (size_t i = 0; i < texts.size(); ++i) {
    texts[i] = value(call.operands[i], Type::text);
    if (!common_type(texts[i].type, Type::text))
      refuse_type(call.operands[i], texts[i].type, "text", "cast(... as text) makes text of it.");
  }
  const Expression& escape = call.operands.back();
  const bool escapes = call.operands.size() == 3;
  if (escapes && (escape.kind != Expression::Kind::literal || escape.name.size() != 1))
    escape.place.refuse("the escape must be one character in single quotes");
  return graph_.add({.op = Op::like,
                     .type = Type::boolean,
                     .a = texts[0],
                     .b = texts[1],
                     .index = escapes ? static_cast<uint8_t>(escape.name.front()) : 0U,
                     .constant = call.name == "ilike" ? 1 : 0});
}

Term Compiler::cast(const Expression& call) {
  const Expression& operand = call.operands.front();
  const Type type = call.type;
  const Term term = is_name(operand) ? scope_.resolve(operand, {type, true}) : value(operand);
  if (term.type == type || term.type == Type::null) return widened(term, type);
  if (type == Type::text) return apply(Op::to_text, type, term);
  if (term.type == Type::text) {
    const Term read = apply(Op::from_text, type, term);
    if (const auto known = graph_.value_of(read); known && known->second == kUnreadable)
      operand.place.refuse(fmt::format("this text is not {}", describe(type)),
                           is_time(type) ? "Write it as '2024-03-01 08:30'." : "");
    return read;
  }
  if (is_time(term.type) != is_time(type))
    refuse_type(operand, term.type, is_time(type) ? "a time or text" : "a number or text");
  if (type == Type::date) return apply(Op::time_part, type, term);
  if (type == Type::boolean) return compare("<>", term, graph_.constant(term.type, 0));
  return type == Type::integer && term.type == Type::real ? apply(Op::to_integer, type, term)
                                                          : widened(term, type);
}

Term Compiler::rounded(const Expression& call) {
  require_operands(call, 1, 2);
  const Term term = number(call.operands.front());
  int64_t digits = 0;
  if (call.operands.size() == 2) {
    const Expression& given = call.operands.back();
    digits = given.value;
    if (given.kind != Expression::Kind::literal || given.type != Type::integer || digits < -15 ||
        digits > 15)
      given.place.refuse("the digits must be a whole number from -15 to 15");
  }
  if (digits >= 0 && term.type != Type::real) return widened(term, Type::integer);
  if (digits == 0) return apply(Op::round, Type::real, term);
  const Term power = graph_.constant(Type::real, datum_of(std::pow(10.0, std::abs(digits))));
  return arithmetic(digits > 0 ? '/' : '*',
                    apply(Op::round, Type::real, arithmetic(digits > 0 ? '*' : '/', term, power)),
                    power);
}

Term Compiler::function(const Expression& call) {
  if (call.name == "round") return rounded(call);
  if (call.name == "coalesce") {
    require_operands(call, 1, kDeepestExpression);
    const std::vector<Term> terms = alike(call);
    Term first = terms.front();
    for (const Term term : std::span(terms).subspan(1))
      first = apply(Op::coalesce, term.type, first, term);
    return first;
  }
  const auto part = kTimeParts.find(call.name);
  if (part == kTimeParts.end() && !kRealFunctions.contains(call.name)) refuse_function(call);
  require_operands(call, 1, 1);
  const Expression& operand = call.operands.front();
  if (part != kTimeParts.end()) {
    const Term time = value(operand, Type::time);
    if (!common_type(time.type, Type::time))
      refuse_type(operand, time.type, "a time",
                  time.type == Type::text
                      ? "cast(... as timestamp) reads text such as 2024-03-01 08:30:00."
                      : "");
    return graph_.add({.op = Op::time_part,
                       .type = part->second == TimePart::date ? Type::date : Type::integer,
                       .a = time,
                       .index = static_cast<uint32_t>(part->second)});
  }
  const Op op = kRealFunctions.at(call.name);
  const Term term = number(operand);
  if (term.type == Type::real || op == Op::square_root)
    return apply(op, Type::real, widened(term, Type::real));
  const Term zero = graph_.constant(Type::integer, 0);
  return op == Op::absolute ? choose(compare("<", term, zero), arithmetic('-', zero, term), term)
                            : widened(term, Type::integer);
}

Term Compiler::call(const Expression& call) {
  const std::string& name = call.name;
  const std::vector<Expression>& operands = call.operands;
  if (name == "not") return negated(condition(operands[0]));
  if (name == "and" || name == "or") {
    const Term left = condition(operands[0]);
    return apply(name == "and" ? Op::both : Op::either, Type::boolean, left,
                 condition(operands[1]));
  }
  if (name == "is null") return negated(present(value(operands[0])));
  if (name == "+" || name == "-") return sum(call);
  if (name == "*" || name == "/" || name == "%") {
    const Term left = number(operands[0]);
    return arithmetic(name.front(), left, number(operands[1]));
  }
  if (name == "unary -" || name == "unary +")
    return arithmetic('*', number(operands[0]),
                      graph_.constant(Type::integer, name == "unary -" ? -1 : 1));
  if (name == "in") return membership(call);
  if (name == "like" || name == "ilike") return like(call);
  if (name == "cast") return cast(call);
  if (is_plain_name(name) && name != "between") return function(call);
  if (name == "count distinct") refuse_function(call);
  const std::vector<Term> terms = alike(call);
  if (name != "between") return compare(name, terms[0], terms[1]);
  return both(compare(">=", terms[0], terms[1]), compare("<=", terms[0], terms[2]));
}

}  // namespace pinpoly::expr
