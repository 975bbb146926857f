#include "Search.hpp"

#include "Bounds.hpp"
#include "Store.hpp"

#include <stdexcept>
#include <string_view>
#include <utility>

namespace gccs::popsolver {
namespace {

/// For each priority group, the length of the longest chain of groups that come before it.
std::vector<std::size_t> groupDepths(const Problem &problem) {
  const std::size_t groups = problem.laterGroups.size();
  std::vector<std::size_t> depths(groups);
  for (bool changed = true; std::exchange(changed, false);)
    for (Id group = 0; group != groups; ++group)
      for (const Id later : problem.laterGroups[group])
        if (depths[later] <= depths[group]) {
          depths[later] = depths[group] + 1;
          changed = true;
          if (depths[later] >= groups)
            throw std::invalid_argument("popsolver: the priorities of the groups form a circle");
        }
  return depths;
}

/// The variables to branch on, in tiers. One tier is fixed before the next is begun.
std::vector<std::vector<Id>> branchingTiers(const Problem &problem) {
  const std::vector<std::size_t> depths = groupDepths(problem);
  std::map<Id, Id> groups = problem.groupOfVariable;
  for (const Id choice : problem.choices)
    groups.emplace(choice, 0);
  std::vector<std::vector<Id>> tiers(depths.size());
  for (const auto &[variable, group] : groups)
    tiers[depths[group]].push_back(variable);
  return tiers;
}

struct HashOfValues {
  std::size_t operator()(const std::vector<Value> &values) const {
    const auto *bytes = reinterpret_cast<const char *>(values.data());
    return std::hash<std::string_view>()({bytes, values.size() * sizeof(Value)});
  }
};

class Search {
public:
  Search(const Problem &problem, std::vector<Id> ranked)
      : problem(problem), ranked(std::move(ranked)), tiers(branchingTiers(problem)), store(problem),
        remembered(problem.calls.size()) {}

  Outcome run() {
    std::vector<Alternative> alternatives;
    while (true) {
      if (settle()) {
        if (const std::optional<Id> variable = nextVariable()) {
          const auto [low, high] = store[*variable];
          const Value middle = low + (high - low) / 2;
          alternatives.push_back({store.checkpoint(), *variable, middle + 1});
          store.atMost(*variable, middle);
          continue;
        }
        recordSolution();
      }
      if (alternatives.empty())
        return std::move(outcome);
      const Alternative alternative = alternatives.back();
      alternatives.pop_back();
      store.rewind(alternative.checkpoint);
      store.atLeast(alternative.variable, alternative.low);
    }
  }

private:
  /// The upper part of a range, to be tried once the lower part has been.
  struct Alternative {
    std::size_t checkpoint;
    Id variable;
    Value low;
  };
  using Results = std::unordered_map<std::vector<Value>, std::optional<Value>, HashOfValues>;

  /// Narrows ranges until nothing more follows. False if they hold no better solution.
  bool settle() {
    const auto applyConstraint = [this](Id index) { return apply(index); };
    while (!store.failed()) {
      demandImprovement();
      if (store.failed())
        break;
      if (!store.staleConstraints.empty()) {
        // One sweep carries bounds from the choices to the costs, and the other carries limits back.
        store.staleConstraints.sweepUp(applyConstraint);
        if (!store.failed())
          store.staleConstraints.sweepDown(applyConstraint);
      } else if (!store.staleCalls.empty()) {
        // Calls come last: they are slow, and may count on the constraints on their arguments.
        store.staleCalls.sweepUp([this](Id index) { return call(index); });
      } else {
        return true;
      }
    }
    return false;
  }

  bool apply(Id index) {
    ++outcome.evaluations;
    boundResult(problem.constraints[index], store);
    if (store.failed())
      return false;
    // The new result is used at once, so only a change to an operand makes this one stale again.
    store.staleConstraints.remove(index);
    boundOperands(problem.constraints[index], store);
    return !store.failed();
  }

  bool call(Id index) {
    const Call &call = problem.calls[index];
    arguments.clear();
    for (const Id argument : call.arguments) {
      if (!store[argument].fixed())
        return true;
      arguments.push_back(store[argument].low);
    }
    ++outcome.evaluations;
    const auto [entry, isNew] = remembered[index].try_emplace(arguments);
    std::optional<Value> &result = entry->second;
    if (DataType returned; isNew && call.function(arguments, returned))
      result = *returned;
    if (result)
      store.narrow(call.result, *result, *result);
    else
      store.fail();
    return !store.failed();
  }

  /// A ranked variable may not pass its best value unless one before it can still improve.
  void demandImprovement() {
    if (!outcome.best)
      return;
    for (const Id variable : ranked) {
      const Value best = (*outcome.best)[variable];
      store.atMost(variable, best);
      if (store[variable].low != best)
        return;
    }
    store.fail();
  }

  /// The open variable with the fewest values, in the first tier that has any.
  std::optional<Id> nextVariable() const {
    const auto width = [this](Id variable) { return store[variable].high - store[variable].low; };
    for (const std::vector<Id> &tier : tiers) {
      std::optional<Id> narrowest;
      for (const Id variable : tier)
        if (width(variable) != 0 && (!narrowest || width(variable) < width(*narrowest)))
          narrowest = variable;
      if (narrowest)
        return narrowest;
    }
    return std::nullopt;
  }

  void recordSolution() {
    std::vector<Value> &values = outcome.best.emplace(problem.ranges.size());
    for (Id variable = 0; variable != values.size(); ++variable)
      values[variable] = store[variable].low;
  }

  const Problem &problem;
  const std::vector<Id> ranked;
  const std::vector<std::vector<Id>> tiers;
  Store store;
  std::vector<Results> remembered;
  std::vector<Value> arguments;
  Outcome outcome;
};

} // namespace

Outcome findLeast(const Problem &problem, std::vector<Id> objectives) {
  objectives.insert(objectives.end(), problem.choices.begin(), problem.choices.end());
  return Search(problem, std::move(objectives)).run();
}

} // namespace gccs::popsolver
