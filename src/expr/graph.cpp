#include "expr/graph.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "expr/evaluate.hpp"

namespace pinpoly::expr {
namespace {

bool is_shape(Op op) { return op == Op::find || op == Op::candidate || op == Op::given; }

bool reads_points(Op op) {
  return op == Op::load || op == Op::ground || op == Op::distance || op == Op::assign ||
         op == Op::store || op == Op::store_with_faults || op == Op::tally;
}

[[noreturn]] void refuse_size() {
  throw UsageError(
      "the expressions together need more than 60,000 steps, which is the limit\n  Divide them "
      "among several runs.");
}

/// Gives each value a register that is free from its first use to its last. Until then, each
/// instruction has had registers of its own. Returns how many are needed.
uint32_t reuse_registers(std::span<Instruction> code, size_t values) {
  std::vector<size_t> born(values);
  std::vector<size_t> last(values);
  // A test is run again and again, so what it takes from outside lives until its end.
  for (size_t at = 0, test_start = 0, test_end = 0; at < code.size(); ++at) {
    const Instruction& step = code[at];
    if (step.op == Op::find) test_end = (test_start = at) + step.constant;
    for (const uint16_t made : {step.to, step.distance}) {
      if (made != Instruction::kNone)
        last[made] = step.op == Op::find ? test_end : at, born[made] = at;
    }
    for (const uint16_t used : {step.a, step.b, step.c}) {
      if (used != Instruction::kNone)
        last[used] = std::max({last[used], at, born[used] <= test_start ? test_end : 0});
    }
  }
  std::vector<uint16_t> given(values, Instruction::kNone);
  std::multimap<size_t, uint16_t> in_use;
  std::vector<uint16_t> free;
  uint16_t count = 0;
  for (size_t at = 0; at < code.size(); ++at) {
    for (; !in_use.empty() && in_use.begin()->first < at; in_use.erase(in_use.begin()))
      free.push_back(in_use.begin()->second);
    Instruction& step = code[at];
    for (uint16_t* value : {&step.to, &step.distance, &step.a, &step.b, &step.c}) {
      if (*value == Instruction::kNone) continue;
      if (given[*value] == Instruction::kNone) {
        if (free.empty()) free.push_back(count++);
        in_use.emplace(last[*value], given[*value] = free.back());
        free.pop_back();
      }
      *value = given[*value];
    }
  }
  return count;
}

}  // namespace

class Graph::Emitter {
 public:
  /// `shape` is the node that the frame gives, when a table is being made.
  Emitter(Graph& graph, Program& program, std::optional<int> shape)
      : graph_(graph),
        program_(program),
        first_(program.code.size()),
        tabulates_(shape.has_value()) {
    if (shape && *shape >= 0)
      values_[*shape] = push({.op = Op::given, .to = fresh(), .distance = fresh()});
  }

  uint16_t emit(Term term) {
    if (!term) return Instruction::kNone;
    if (const auto known = values_.find(term.node); known != values_.end()) return known->second;
    const uint16_t value = emit_new(term.node);
    return values_[term.node] = value;
  }

  Routine finish() {
    program_.registers = std::max(
        program_.registers, reuse_registers(std::span(program_.code).subspan(first_), count_));
    return {static_cast<uint32_t>(first_), static_cast<uint32_t>(program_.code.size())};
  }

 private:
  uint16_t fresh() {
    if (count_ >= 60'000) refuse_size();
    return count_++;
  }
  uint16_t push(const Instruction& step) { return program_.code.emplace_back(step).to; }

  int64_t offset_of(int64_t table) {
    const auto [entry, is_new] = offsets_.try_emplace(table, program_.tables.data.size());
    if (is_new) {
      const Values& values = graph_.tables_[table];
      Values& all = program_.tables;
      all.data.insert(all.data.end(), values.data.begin(), values.data.end());
      all.states.insert(all.states.end(), values.states.begin(), values.states.end());
    }
    return entry->second;
  }

  bool becomes_table(const Entry& node) const {
    const bool is_direct = node.op == Op::constant || node.op == Op::lookup || is_shape(node.op) ||
                           (node.op == Op::present && node.a.node == node.depends_on);
    return !tabulates_ && node.depends_on != kPoint && !is_direct;
  }

  uint16_t emit_new(int number) {
    const Entry node = graph_.nodes_[number];
    Instruction step{.op = node.op,
                     .type = node.type,
                     .operand_type = node.op == Op::assign ? node.b.type : node.a.type,
                     .site = node.site,
                     .index = node.index,
                     .constant = node.constant};
    if (node.op == Op::find) return emit_find(node, step);
    if (node.op == Op::distance) return emit(node.a) + 1;
    if (!becomes_table(node)) {
      step.a = emit(node.a);
      step.b = emit(node.b);
      step.c = emit(node.c);
      if (node.op == Op::lookup || node.op == Op::among) step.constant = offset_of(node.constant);
    } else if (const int64_t table = graph_.tabulate(number); node.depends_on == kNothing) {
      step = {.op = Op::constant,
              .type = node.type,
              .index = graph_.tables_[table].states[0],
              .constant = graph_.tables_[table].data[0]};
    } else {
      step = {.op = Op::lookup,
              .type = node.type,
              .a = emit({node.depends_on}),
              .constant = offset_of(table)};
    }
    step.to = fresh();
    if (node.op == Op::given) step.distance = fresh();
    return push(step);
  }

  /// Emits the parts of a test that do not depend on the layer's candidate.
  void emit_outside(Term term, uint32_t layer_bit, std::set<int>& seen) {
    if (!term || !seen.insert(term.node).second) return;
    const Entry node = graph_.nodes_[term.node];
    if ((node.candidates & layer_bit) == 0) return void(emit(term));
    if (becomes_table(node)) return;
    for (const Term operand : {node.a, node.b, node.c}) emit_outside(operand, layer_bit, seen);
  }

  uint16_t emit_find(const Entry& node, Instruction step) {
    std::set<int> seen;
    emit_outside(node.a, 1U << node.index, seen);
    step.c = emit(node.c);
    step.to = fresh();
    step.distance = fresh();
    const size_t at = program_.code.size();
    push(step);
    // The test's registers end up holding any candidate's values, so nothing later may use them.
    const std::map<int, uint16_t> outside = values_;
    values_[graph_.add({.op = Op::candidate, .type = ValueType::integer, .index = node.index})
                .node] = step.to;
    const uint16_t verdict = emit(node.a);
    values_ = outside;
    program_.code[at].a = verdict;
    program_.code[at].constant = static_cast<int64_t>(program_.code.size() - at - 1);
    return step.to;
  }

  Graph& graph_;
  Program& program_;
  size_t first_;
  bool tabulates_;
  uint16_t count_ = 0;
  std::map<int, uint16_t> values_;
  std::map<int64_t, int64_t> offsets_;
};

Term Graph::add(const Node& node) {
  const int types = static_cast<int>(node.type) << 16 | static_cast<int>(node.a.type) << 8 |
                    static_cast<int>(node.b.type);
  const std::array<int64_t, 7> content{static_cast<int64_t>(node.op),
                                       types,
                                       node.a.node,
                                       node.b.node,
                                       node.c.node,
                                       node.index,
                                       node.constant};
  const auto [known, is_new] = by_content_.try_emplace(content, static_cast<int>(nodes_.size()));
  if (!is_new) return {known->second, node.type};
  Entry entry{node, reads_points(node.op) ? kPoint : kNothing};
  for (const Term operand : {node.a, node.b, node.c}) {
    if (!operand) continue;
    const Entry& own = nodes_[operand.node];
    entry.candidates |= own.candidates;
    if (own.depends_on != kNothing)
      entry.depends_on = entry.depends_on == kNothing || entry.depends_on == own.depends_on
                             ? own.depends_on
                             : kPoint;
  }
  if (is_shape(node.op)) {
    entry.depends_on = known->second;
    entry.candidates = node.op == Op::candidate ? 1U << node.index : 0;
  }
  nodes_.push_back(entry);
  return {known->second, node.type};
}

Term Graph::text(const std::string& value) {
  return constant(ValueType::text, datum_of(texts_.emplace_back(value)));
}

int64_t Graph::table(Values values) {
  tables_.push_back(std::move(values));
  return std::ssize(tables_) - 1;
}

uint16_t Graph::site(const Place& place) {
  if (sites_.size() >= 60'000) refuse_size();
  sites_.push_back(place);
  return static_cast<uint16_t>(sites_.size() - 1);
}

int64_t Graph::tabulate(int node) {
  if (const auto known = tabulated_.find(node); known != tabulated_.end()) return known->second;
  const int shape = nodes_[node].depends_on;
  std::vector<int32_t> shapes(shape == kNothing ? 1 : shapes_[nodes_[shape].index] + 1);
  std::iota(shapes.begin(), shapes.end(), -1);
  const Term root =
      add({.op = Op::store_with_faults, .type = ValueType::null, .a = {node, nodes_[node].type}});
  Program program;
  Emitter emitter(*this, program, shape);
  emitter.emit(root);
  Values values;
  values.resize(shapes.size());
  const Output output{values.data.data(), values.states.data()};
  const Routine routine = emitter.finish();
  evaluate(
      program, routine,
      {.rows = shapes.size(), .shapes = shapes.data(), .outputs = {&output, 1}, .texts = &texts_});
  return tabulated_[node] = table(std::move(values));
}

std::optional<std::pair<Datum, uint8_t>> Graph::value_of(Term term) {
  const Entry node = nodes_[term.node];
  if (node.depends_on != kNothing) return std::nullopt;
  if (node.op == Op::constant) return std::pair(node.constant, static_cast<uint8_t>(node.index));
  const Values& values = tables_[tabulate(term.node)];
  return std::pair(values.data[0], values.states[0]);
}

std::optional<std::vector<std::string>> Graph::possible_texts(Term term) {
  std::set<std::string> all;
  std::set<int> seen;
  for (std::vector<Term> open{term}; !open.empty();) {
    const int number = open.back().node;
    open.pop_back();
    if (!seen.insert(number).second) continue;
    const Entry node = nodes_[number];
    if (node.depends_on != kPoint) {
      const Values& values = tables_[tabulate(number)];
      for (size_t i = 0; i < values.data.size(); ++i) {
        if (values.states[i] == kValid) all.insert(string_of(values.data[i]));
      }
    } else if (node.op == Op::assign || node.op == Op::choose || node.op == Op::coalesce) {
      open.insert(open.end(), {node.a, node.b});
    } else {
      return std::nullopt;
    }
  }
  return std::vector(all.begin(), all.end());
}

Routine Graph::emit(std::span<const Term> roots, Program& program) {
  Emitter emitter(*this, program, std::nullopt);
  for (const Term root : roots) emitter.emit(root);
  return emitter.finish();
}

}  // namespace pinpoly::expr
