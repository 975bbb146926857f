#include "Store.hpp"

namespace gccs::popsolver {

Store::Store(const Problem &problem)
    : staleConstraints(problem.constraints.size()), staleCalls(problem.calls.size()), ranges(problem.ranges),
      listeners(ranges.size()), epochSaved(ranges.size()) {
  contradiction =
      std::any_of(ranges.begin(), ranges.end(), [](Range range) { return range.low > range.high; });
  for (Id index = 0; index != problem.constraints.size(); ++index) {
    const Constraint &constraint = problem.constraints[index];
    staleConstraints.add(index);
    listeners[constraint.result].constraints.push_back(index);
    for (const Id operand : constraint.operands)
      listeners[operand].constraints.push_back(index);
  }
  for (Id index = 0; index != problem.calls.size(); ++index) {
    staleCalls.add(index);
    for (const Id argument : problem.calls[index].arguments)
      listeners[argument].calls.push_back(index);
  }
}

void Store::replace(Id variable, Range range) {
  if (range.low > range.high)
    return fail();
  if (epochSaved[variable] != epoch) {
    epochSaved[variable] = epoch;
    trail.push_back({variable, ranges[variable]});
  }
  ranges[variable] = range;
  for (const Id constraint : listeners[variable].constraints)
    staleConstraints.add(constraint);
  if (range.fixed())
    for (const Id call : listeners[variable].calls)
      staleCalls.add(call);
}

std::size_t Store::checkpoint() {
  ++epoch;
  return trail.size();
}

void Store::rewind(std::size_t checkpoint) {
  for (; trail.size() != checkpoint; trail.pop_back())
    ranges[trail.back().variable] = trail.back().before;
  ++epoch;
  staleConstraints.clear();
  staleCalls.clear();
  contradiction = false;
}

} // namespace gccs::popsolver
