#pragma once

#include "expr/graph.hpp"
#include "support/interface.hpp"

namespace pinpoly::expr {

/// How an expression would like a name's value.
struct Wish {
  ValueType type = ValueType::null;
  bool is_cast = false;  ///< So any text is to be read as that type.

  /// The type in which to read a field or an attribute.
  ValueType type_for(ValueType own, bool untyped) const noexcept;
};

/// Gives the names in expressions their values.
class Scope : public Interface {
 public:
  /// The value of a field, an attribute or a function of a layer. Throws if there is none.
  virtual Term resolve(const Expression& name, Wish wish) = 0;
};

/// Checks the types of expressions, and adds their operations to a graph. Throws UsageError.
class Compiler {
 public:
  /// Both must outlive this.
  Compiler(Graph& graph, Scope& scope) noexcept : graph_(graph), scope_(scope) {}

  /// `wanted` only helps to read a name of no fixed type, or a time in quotes.
  Term value(const Expression& expression, ValueType wanted = ValueType::null);
  Term number(const Expression& expression);
  /// A whole number counts as true unless it is 0.
  Term condition(const Expression& expression);

  /// The type that can hold values of both types, if there is one.
  static std::optional<ValueType> common_type(ValueType a, ValueType b) noexcept;
  /// Converts a term to its `common_type` with another.
  Term widened(Term term, ValueType type);

  Term apply(Op op, ValueType type, Term a, Term b = {}) { return graph_.add({op, type, a, b}); }
  Term truth(bool value) { return graph_.constant(ValueType::boolean, value ? 1 : 0); }
  Term present(Term a) { return apply(Op::present, ValueType::boolean, a); }
  Term negated(Term a) { return apply(Op::negate, ValueType::boolean, a); }
  // With one of the two terms empty, these return the other.
  Term both(Term a, Term b) {
    return a && b ? apply(Op::both, ValueType::boolean, a, b) : (a ? a : b);
  }
  Term either(Term a, Term b) {
    return a && b ? apply(Op::either, ValueType::boolean, a, b) : (a ? a : b);
  }
  Term choose(Term test, Term yes, Term no) {
    return graph_.add({Op::choose, yes.type, yes, no, test});
  }
  Term arithmetic(char sign, Term a, Term b);

 private:
  Term call(const Expression& call);
  Term function(const Expression& call);
  Term cast(const Expression& call);
  Term sum(const Expression& call);
  Term membership(const Expression& call);
  Term like(const Expression& call);
  Term rounded(const Expression& call);
  /// The operands, in one type.
  std::vector<Term> alike(const Expression& call);
  Term compare(std::string_view sign, Term a, Term b);

  Graph& graph_;
  Scope& scope_;
};

}  // namespace pinpoly::expr
