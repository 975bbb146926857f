// A solver of constraints over unsigned integers, with which PopLibs plans its operations.
#pragma once

#include <gccs/popsolver/DataType.hpp>

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace gccs {
namespace popsolver {

/// Names something in the model that made it. One that is default-constructed names nothing.
template <class Tag> struct Handle {
  std::uint32_t id = std::numeric_limits<std::uint32_t>::max();

  constexpr Handle() = default;
  constexpr explicit Handle(std::uint32_t id) : id(id) {}

  friend constexpr bool operator==(Handle a, Handle b) { return a.id == b.id; }
  friend constexpr bool operator!=(Handle a, Handle b) { return a.id != b.id; }
  friend constexpr bool operator<(Handle a, Handle b) { return a.id < b.id; }
};

using Variable = Handle<struct VariableTag>;
using PriorityGroupID = Handle<struct PriorityGroupTag>;

/// How many times the solver applied a constraint: a measure of its work.
using ConstraintEvaluationSummary = std::uint64_t;

class Solution {
public:
  /// False if nothing satisfies the constraints. Variables then have no values.
  bool validSolution() const { return valid; }
  /// Zero for a variable that was never made, which PopLibs' planner reads.
  DataType operator[](Variable variable) const {
    return variable.id < values.size() ? values[variable.id] : DataType();
  }
  DataType &operator[](Variable variable) { return values.at(variable.id); }
  ConstraintEvaluationSummary constraintsEvaluated() const { return evaluations; }

private:
  friend class Model;
  bool valid = false;
  std::vector<DataType> values;
  ConstraintEvaluationSummary evaluations = 0;
};

struct Problem;

/// Variables and the constraints between them. Separate models may be used on separate threads.
///
/// Arithmetic is exact: a choice is ruled out if it makes any result negative or too large for 64 bits,
/// or divides by zero. Names are for readers of the calling code, and are not kept.
class Model {
public:
  using Name = const std::string &;
  using Number = DataType::UnderlyingType;

  Model();
  Model(Model &&) noexcept;
  Model &operator=(Model &&) noexcept;
  ~Model();

  /// A variable whose value the solver chooses. Both limits are included.
  Variable addVariable(DataType low, DataType high, Name = {});
  Variable addVariable(Number low, Number high, Name = {}) {
    return addVariable(DataType(low), DataType(high));
  }
  Variable addVariable(Name = {}) { return addVariable(DataType::min(), DataType::max()); }
  Variable addConstant(DataType value, Name = {});
  Variable addConstant(Number value, Name = {}) { return addConstant(DataType(value)); }
  Variable zero() { return addConstant(0); }
  Variable one() { return addConstant(1); }

  Variable sum(const std::vector<Variable> &terms, Name = {});
  Variable sub(Variable left, Variable right, Name = {});
  /// Multiplies from left to right, and every step must fit.
  Variable product(const std::vector<Variable> &factors, Name = {});
  Variable min(const std::vector<Variable> &operands, Name = {});
  Variable max(const std::vector<Variable> &operands, Name = {});
  Variable floordiv(Variable dividend, Variable divisor, Name = {});
  Variable ceildiv(Variable dividend, Variable divisor, Name = {});
  /// As `ceildiv`, and rules out a divisor if a smaller one gives the same quotient.
  Variable ceildivConstrainDivisor(Variable dividend, Variable divisor, Name = {});
  Variable mod(Variable dividend, Variable divisor, Name = {});

  // These give 1 for true and 0 for false. An operand is true unless it is 0.
  Variable reifiedLess(Variable left, Variable right);
  Variable reifiedLessOrEqual(Variable left, Variable right);
  Variable reifiedEqual(Variable left, Variable right);
  Variable booleanAnd(Variable left, Variable right);
  Variable booleanOr(Variable left, Variable right);
  Variable booleanNot(Variable operand);

  void less(Variable left, Variable right);
  void less(Variable left, DataType right) { less(left, addConstant(right)); }
  void less(DataType left, Variable right) { less(addConstant(left), right); }
  void lessOrEqual(Variable left, Variable right);
  void lessOrEqual(Variable left, DataType right) { lessOrEqual(left, addConstant(right)); }
  void lessOrEqual(DataType left, Variable right) { lessOrEqual(addConstant(left), right); }
  void equal(Variable left, Variable right);
  void equal(Variable left, DataType right) { equal(left, addConstant(right)); }
  void equal(DataType left, Variable right) { equal(addConstant(left), right); }
  void factorOf(Variable multiple, Variable factor) { equal(mod(multiple, factor), zero()); }
  void factorOf(DataType multiple, Variable factor) { factorOf(addConstant(multiple), factor); }

  /// The result of `function`, which is given the values of `arguments` as a `std::vector<T>`.
  ///
  /// It returns a `DataType`, or an optional one (Boost's or the standard's) that is empty to rule the
  /// arguments out. Arguments too large for `T` are ruled out too. Results are remembered, so they must
  /// depend on the arguments alone.
  template <class T, class Function>
  Variable call(const std::vector<Variable> &arguments, Function function, Name = {}) {
    std::vector<T> converted(arguments.size());
    return addCall(arguments, largest(T()), [=](const std::vector<Number> &values, DataType &result) mutable {
      for (std::size_t i = 0; i != values.size(); ++i)
        converted[i] = static_cast<T>(values[i]);
      return unwrap(function(static_cast<const std::vector<T> &>(converted)), result);
    });
  }

  // Priorities say which variables to choose first. They change the time taken, but never the solution.
  PriorityGroupID getDefaultPriorityGroup() const { return PriorityGroupID(0); }
  PriorityGroupID addPriorityGroup();
  void setPriorityGroup(Variable variable, PriorityGroupID group);
  void prioritiseOver(PriorityGroupID first, PriorityGroupID second);

  /// The solution with the least first objective, then the least second one, and so on.
  /// Ties go to the least values of the variables from `addVariable`, in the order they were added.
  Solution minimize(const std::vector<Variable> &objectives) const;
  Solution minimize(Variable objective) const { return minimize(std::vector<Variable>(1, objective)); }

private:
  using Callback = std::function<bool(const std::vector<Number> &arguments, DataType &result)>;
  Variable addCall(const std::vector<Variable> &arguments, DataType largestArgument, Callback callback);

  static DataType largest(DataType) { return DataType::max(); }
  template <class T> static DataType largest(T) { return DataType(std::numeric_limits<T>::max()); }

  static bool unwrap(DataType returned, DataType &result) {
    result = returned;
    return true;
  }
  template <class Optional> static bool unwrap(const Optional &returned, DataType &result) {
    return returned && unwrap(*returned, result);
  }

  std::unique_ptr<Problem> problem;
};

} // namespace popsolver
} // namespace gccs
