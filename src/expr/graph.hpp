#pragma once

#include <array>
#include <map>
#include <optional>

#include "expr/program.hpp"
#include "expr/syntax.hpp"

namespace pinpoly::expr {

/// A typed value in a Graph.
struct Term {
  int node = -1;
  ValueType type = ValueType::null;

  explicit operator bool() const noexcept { return node >= 0; }
  bool operator==(const Term&) const = default;
};

/// Operations on values, from which routines are made. Equal operations are one node, so each is
/// computed once for a point. One that depends only on a shape becomes a table with an entry for
/// each shape, and one that depends on nothing becomes a constant.
class Graph {
 public:
  static constexpr size_t kMostLayers = 32;

  /// The fields are those of an Instruction. For Op::lookup and Op::among, `constant` comes from
  /// `table`.
  struct Node {
    Op op;
    ValueType type;
    Term a;
    Term b;
    Term c;
    uint32_t index = 0;
    int64_t constant = 0;
    uint16_t site = 0;
  };

  Term add(const Node& node);
  Term constant(ValueType type, Datum datum) {
    return add({.op = Op::constant, .type = type, .constant = datum});
  }
  Term null(ValueType type) { return add({.op = Op::constant, .type = type, .index = kNull}); }
  Term text(const std::string& value);

  /// Keeps values for Op::lookup or Op::among, and returns their number.
  int64_t table(Values values);
  /// Says how many shapes the layer of an Op::find, Op::candidate or Op::given has.
  void set_shapes(uint32_t layer, size_t count) { shapes_[layer] = count; }
  /// Returns the number by which an instruction names the place in a flag that it comes from.
  uint16_t site(const Place& place);
  const Place& place(uint16_t site) const { return sites_.at(site); }

  /// The value and its state, if the term depends on nothing.
  std::optional<std::pair<Datum, uint8_t>> value_of(Term term);
  /// All values of a term of text, unless they come from the points.
  std::optional<std::vector<std::string>> possible_texts(Term term);

  /// Appends a routine that computes the terms, in their order.
  Routine emit(std::span<const Term> roots, Program& program);

 private:
  class Emitter;

  static constexpr int kNothing = -1;
  static constexpr int kPoint = -2;

  struct Entry : Node {
    int depends_on = kNothing;  ///< kNothing, kPoint, or the node of a shape.
    uint32_t candidates = 0;    ///< A bit for each layer whose Op::candidate it depends on.
  };

  /// The node's value for null and then for each shape, or its one value. Returns the table's
  /// number.
  int64_t tabulate(int node);

  std::vector<Entry> nodes_;
  std::map<std::array<int64_t, 7>, int> by_content_;
  std::deque<Values> tables_;
  std::map<int, int64_t> tabulated_;
  std::array<size_t, kMostLayers> shapes_{};
  std::vector<Place> sites_{Place()};
  Texts texts_;
};

}  // namespace pinpoly::expr
