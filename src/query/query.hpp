// One program for everything that a job computes for a point: whether it is chosen, its shape in
// each layer, the rules, and the command's own values.
#pragma once

#include "expr/graph.hpp"
#include "io/points/fields.hpp"
#include "query/outputs.hpp"
#include "query/request.hpp"

namespace pinpoly {

/// For each of `fields_named`, the field that an input has, or that all inputs have.
using FieldList = std::vector<std::optional<Field>>;

/// Makes `all` describe another input's fields too.
void unite(FieldList& all, const FieldList& other);

/// For each polygon, the number of its value of an attribute. The numbers rise with the values, and
/// null comes last.
std::vector<int32_t> group_numbers(const Column& attribute);

/// A compiled job. A QueryBuilder makes it. It then never changes, so any thread may use it.
struct Query {
  /// The `constant` of an Op::tally. One for each layer follows, and then one for each rule.
  enum Tally : uint8_t { kHeightless, kInAnyLayer, kFirstLayer };
  /// Stands for null in a column of integers.
  static constexpr Datum kNullInteger = INT64_MIN;

  struct Load {
    size_t field;  ///< Among `fields_named`.
    ValueType type;
    bool used = false;
  };
  struct CompiledRule {
    expr::Place place;
    std::string target;
    bool is_new = false;  ///< Its target is a new field.
    /// If its value depends on nothing: the instruction that would store it.
    std::optional<std::pair<expr::Graph::Node, std::pair<Datum, uint8_t>>> constant;
  };

  expr::Graph graph;  ///< It keeps the texts and the places that the program refers to.
  expr::Program program;
  expr::Routine for_points;
  expr::Routine for_pairs;    ///< Under `by_pairs`, the command's rules and values.
  expr::Routine for_matches;  ///< Only finds the polygon, so that its test can be run for a list.

  std::vector<Load> loads;
  std::vector<std::string> targets;  ///< The fields of the input that rules set.
  std::vector<CompiledRule> rules;
  size_t columns = 0;
  size_t values = 0;
  size_t layers = 1;
  std::vector<int32_t> groups;  ///< For Request::group.

  bool filters = false;
  bool plane = false;           ///< As in the Request.
  bool finds_polygon = false;   ///< `for_points` needs the index's answer for the layer of `-p`.
  bool stores_polygon = false;  ///< It may change that answer.
  bool has_distances = false;
  bool by_pairs = false;

  /// For each layer. Set after compiling, which needs no index.
  std::vector<std::shared_ptr<const PolygonMatcher>> matchers;

  const PolygonMatcher& polygons() const noexcept { return *matchers.front(); }
  /// Whether a point counts as matched if any layer of `--with` gives it a shape.
  bool matches_by_layers() const noexcept { return plane && layers > 1; }
  size_t rule_tally(size_t rule) const noexcept { return kFirstLayer + layers + rule; }
  size_t tallies() const noexcept { return rule_tally(rules.size()); }
  /// The view of a layer, with any groups.
  ShapesView shapes(size_t layer) const noexcept {
    ShapesView view = matchers[layer]->view();
    if (layer == 0 && !groups.empty()) view.groups = groups.data();
    return view;
  }
};

}  // namespace pinpoly
