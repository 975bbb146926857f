// What each relation says about the ranges of its variables. No rule loses a solution, and once the
// operands are fixed the two together accept only the exact result.
#pragma once

#include "Store.hpp"

namespace gccs::popsolver {

/// Narrows the result to what the operands can give.
void boundResult(const Constraint &constraint, Store &store);

/// Narrows the operands to what can give the result. Call it after `boundResult` has succeeded.
void boundOperands(const Constraint &constraint, Store &store);

} // namespace gccs::popsolver
