// Branch and bound.
#pragma once

#include "Problem.hpp"

#include <optional>

namespace gccs::popsolver {

struct Outcome {
  /// A value for every variable, if there is a solution.
  std::optional<std::vector<Value>> best;
  std::uint64_t evaluations = 0;
};

/// Finds the solution whose objectives, followed by the problem's choices, are lexicographically least.
/// Only one is, so the order of the search cannot change the answer.
Outcome findLeast(const Problem &problem, std::vector<Id> objectives);

} // namespace gccs::popsolver
