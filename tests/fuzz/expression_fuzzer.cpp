// Gives arbitrary bytes to the parser of expressions. What it accepts is checked, compiled and run.
#include <algorithm>

#include "check.hpp"
#include "expr/compiler.hpp"
#include "expr/evaluate.hpp"

namespace pinpoly {
namespace {

using expr::Op;

/// A name's first letter picks one of the types, and each type has one field.
struct Fields final : expr::Scope {
  explicit Fields(expr::Graph& own_graph) : graph(own_graph) {
    static const std::string kText = "2024-02-29";
    for (size_t type = 0; type < values.size(); ++type) {
      const auto own = static_cast<ValueType>(type);
      values[type] = {{0, 1, INT64_MIN, INT64_MAX, -1}, {kNull, kValid, kValid, kValid, kValid}};
      if (own == ValueType::text) std::ranges::fill(values[type].data, datum_of(kText));
      if (own == ValueType::boolean) values[type].data = {0, 1, 0, 1, 0};
    }
  }

  expr::Term resolve(const expr::Expression& name, expr::Wish /*wish*/) override {
    const uint32_t type = static_cast<uint8_t>((name.field.name + name.name).c_str()[0]) % 6 + 1;
    return graph.add({.op = Op::load, .type = static_cast<ValueType>(type), .index = type});
  }

  expr::Graph& graph;
  std::array<Values, 7> values;
};

void run(const expr::Expression& expression) {
  require(expression.depth <= expr::kDeepestExpression);
  expression.walk([](const expr::Expression& part) { part.place.marked(); });
  expr::Graph graph;
  Fields fields(graph);
  const expr::Term value = expr::Compiler(graph, fields).value(expression);
  const expr::Term store = graph.add({Op::store_with_faults, ValueType::null, value});
  expr::Program program;
  const expr::Routine routine = graph.emit({&store, 1}, program);
  Values results;
  results.resize(5);
  const expr::Output output{results.data.data(), results.states.data()};
  expr::Texts texts;
  expr::evaluate(program, routine,
                 {.rows = 5, .fields = fields.values, .outputs = {&output, 1}, .texts = &texts});
  for (size_t i = 0; i < results.data.size(); ++i) {
    if (results.states[i] != kValid) continue;
    require(value.type != ValueType::null &&
            (value.type != ValueType::boolean || results.data[i] == (results.data[i] & 1)));
    format_value(results.data[i], value.type);
  }
}

}  // namespace
}  // namespace pinpoly

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(pinpoly::text_of({data, size}));
  pinpoly::attempt([&] {
    pinpoly::run(pinpoly::expr::is_assignment(text)
                     ? pinpoly::expr::parse_assignment("--set", text).value
                     : pinpoly::expr::parse("--filter", text));
  });
  return 0;
}
