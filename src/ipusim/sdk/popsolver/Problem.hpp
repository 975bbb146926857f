// A model as the search sees it: ranges of values, and a few kinds of constraint between them.
#pragma once

#include <gccs/popsolver/DataType.hpp>

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <unordered_map>
#include <vector>

namespace gccs::popsolver {

using Value = std::uint64_t;
using Id = std::uint32_t;

inline constexpr Value largestValue = std::numeric_limits<Value>::max();

/// The values from `low` to `high`, both included.
struct Range {
  Value low = 0;
  Value high = largestValue;

  bool fixed() const { return low == high; }
};

/// How a constraint's result follows from its operands.
enum class Relation : std::uint8_t {
  Sum,
  Product,
  Minimum,
  Maximum,
  FloorQuotient,
  CeilQuotient,
  CeilQuotientOfLeastDivisor,
  Remainder,
  IsLess,
  IsLessOrEqual,
};

/// The result is never one of the operands, unless it is a constant.
struct Constraint {
  Relation relation;
  Id result;
  std::vector<Id> operands;
};

/// A function of the user's, about which nothing is known until all its arguments are fixed.
struct Call {
  Id result;
  std::vector<Id> arguments;
  std::function<bool(const std::vector<Value> &, DataType &)> function;
};

struct Problem {
  std::vector<Range> ranges;
  /// In the order they were added, so an operand is computed before it is used.
  std::vector<Constraint> constraints;
  std::vector<Call> calls;
  /// The free variables. Fixing these fixes all the others.
  std::vector<Id> choices;
  std::unordered_map<Value, Id> constants;
  /// Holds only the variables that were given a group. The rest are in group 0.
  std::map<Id, Id> groupOfVariable;
  /// For each priority group, the groups that it directly comes before.
  std::vector<std::vector<Id>> laterGroups{1};
};

} // namespace gccs::popsolver
