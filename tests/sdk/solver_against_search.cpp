// Compares the solver with a search of every choice, on random models.
// Arguments: the first seed, the number of models, and the number of threads that share them.
#include <gccs/popsolver/Model.hpp>

#include <algorithm>
#include <atomic>
#include <iostream>
#include <optional>
#include <random>
#include <thread>

using namespace gccs::popsolver;

namespace {

using Number = std::uint64_t;
__extension__ using Exact = __int128;
using Values = std::vector<Exact>;
constexpr Number largest = ~Number{0};
constexpr Exact ruledOut = -1;

Exact times(Exact a, Exact b) { return a < 0 || (b != 0 && a > largest / b) ? ruledOut : a * b; }
Exact roundedUp(Exact a, Exact b) { return b == 0 ? ruledOut : (a + b - 1) / b; }
Exact holds(bool condition) { return condition ? 0 : ruledOut; }
Exact scrambled(Exact a, Exact b) { return (a * 7 + b * 13) % 23 - 2; }

/// An operation of the model, beside its meaning in plain arithmetic. Constraints give 0.
struct Operation {
  Variable (*add)(Model &, Variable, Variable, Variable);
  Exact (*evaluate)(Exact, Exact, Exact);
};

#define OPERATION(added, meaning)                                                                            \
  Operation {                                                                                                \
    [](Model &m, [[maybe_unused]] Variable a, [[maybe_unused]] Variable b, [[maybe_unused]] Variable c) {    \
      return added;                                                                                          \
    },                                                                                                       \
        []([[maybe_unused]] Exact a, [[maybe_unused]] Exact b, [[maybe_unused]] Exact c) -> Exact {          \
          return meaning;                                                                                    \
        }                                                                                                    \
  }

std::optional<DataType> scramble(const std::vector<unsigned> &values) {
  const Exact result = scrambled(values[0], values[1]);
  return result < 0 ? std::nullopt : std::optional(DataType(static_cast<Number>(result)));
}

DataType flip(const std::vector<DataType> &values) { return DataType(*values[0] ^ 5); }

const Operation operations[] = {
    OPERATION(m.sum({a, b}), a + b),
    OPERATION(m.sum({a, b, c}), a + b + c),
    OPERATION(m.sub(a, b), a - b),
    OPERATION(m.product({a, b}), times(a, b)),
    OPERATION(m.product({a, b, c}), times(times(a, b), c)),
    OPERATION(m.min({a, b, c}), std::min({a, b, c})),
    OPERATION(m.max({a, b, c}), std::max({a, b, c})),
    OPERATION(m.floordiv(a, b), b == 0 ? ruledOut : a / b),
    OPERATION(m.ceildiv(a, b), roundedUp(a, b)),
    OPERATION(m.ceildivConstrainDivisor(a, b),
              b > 1 && roundedUp(a, b - 1) == roundedUp(a, b) ? ruledOut : roundedUp(a, b)),
    OPERATION(m.mod(a, b), b == 0 ? ruledOut : a % b),
    OPERATION(m.reifiedLess(a, b), a < b),
    OPERATION(m.reifiedLessOrEqual(a, b), a <= b),
    OPERATION(m.reifiedEqual(a, b), a == b),
    OPERATION(m.booleanAnd(a, b), a != 0 && b != 0),
    OPERATION(m.booleanOr(a, b), a != 0 || b != 0),
    OPERATION(m.booleanNot(a), a == 0),
    OPERATION((m.less(a, b), m.zero()), holds(a < b)),
    OPERATION((m.lessOrEqual(a, b), m.zero()), holds(a <= b)),
    OPERATION((m.equal(a, b), m.zero()), holds(a == b)),
    OPERATION((m.factorOf(a, b), m.zero()), holds(b != 0 && a % b == 0)),
    OPERATION(m.call<unsigned>({a, b}, scramble), std::max(a, b) > ~0U ? ruledOut : scrambled(a, b)),
    OPERATION(m.call<DataType>({a}, flip), a ^ 5),
};

class RandomModel {
public:
  explicit RandomModel(Number seed) : random(seed) {
    const bool nearLimits = below(4) == 0;
    const Number limits[] = {0, 0, Number{1} << 32, Number{1} << 63, largest - 12};
    const auto first = model.addPriorityGroup();
    model.prioritiseOver(first, model.getDefaultPriorityGroup());
    for (Number count = 2 + below(4); count != 0; --count) {
      const Number limit = nearLimits ? limits[below(std::size(limits))] : 0;
      const bool isConstant = below(3) == 0;
      const Number low = limit == 0 ? below(isConstant ? 40 : 4) : limit - below(4);
      const Number high = isConstant ? low : low + below(12);
      ranges.emplace_back(low, high);
      variables.push_back(isConstant ? model.addConstant(low) : model.addVariable(low, high));
    }
    for (Number count = 1 + below(9); count != 0; --count) {
      const Step step{&operations[below(std::size(operations))], any(), any(), any()};
      steps.push_back(step);
      variables.push_back(
          step.operation->add(model, variables[step.a], variables[step.b], variables[step.c]));
    }
    for (Number count = below(3); count != 0; --count)
      model.setPriorityGroup(variables[below(ranges.size())], first);
    for (Number count = below(4); count != 0; --count)
      objectives.push_back(any());
  }

  std::optional<Values> solved() const {
    std::vector<Variable> ranked;
    for (const std::size_t objective : objectives)
      ranked.push_back(variables[objective]);
    const Solution solution = model.minimize(ranked);
    if (!solution.validSolution())
      return std::nullopt;
    Values values;
    for (const Variable variable : variables)
      values.push_back(*solution[variable]);
    return values;
  }

  /// Choices are tried in rising order, so the first of equal cost is the one that the solver promises.
  std::optional<Values> searched() const {
    std::optional<Values> best;
    Values values(variables.size());
    search(0, values, best);
    return best;
  }

private:
  struct Step {
    const Operation *operation;
    std::size_t a, b, c;
  };

  Number below(Number limit) { return random() % limit; }
  std::size_t any() { return below(variables.size()); }

  void search(std::size_t next, Values &values, std::optional<Values> &best) const {
    if (next != ranges.size()) {
      for (values[next] = ranges[next].first; values[next] <= ranges[next].second; ++values[next])
        search(next + 1, values, best);
      return;
    }
    for (const Step &step : steps) {
      const Exact result = step.operation->evaluate(values[step.a], values[step.b], values[step.c]);
      if (result < 0 || result > largest)
        return;
      values[next++] = result;
    }
    if (!best || cheaper(values, *best))
      best = values;
  }

  bool cheaper(const Values &a, const Values &b) const {
    for (const std::size_t objective : objectives)
      if (a[objective] != b[objective])
        return a[objective] < b[objective];
    return false;
  }

  std::mt19937_64 random;
  Model model;
  std::vector<std::pair<Number, Number>> ranges;
  std::vector<Step> steps;
  std::vector<Variable> variables;
  std::vector<std::size_t> objectives;
};

} // namespace

int main(int, char **arguments) {
  const Number firstSeed = std::stoull(arguments[1]);
  const Number end = firstSeed + std::stoull(arguments[2]);
  std::atomic<Number> nextSeed{firstSeed}, solvable{0}, wrong{0};
  std::vector<std::thread> threads(std::stoul(arguments[3]));
  for (std::thread &thread : threads)
    thread = std::thread([&] {
      for (Number seed; (seed = nextSeed++) < end;) {
        const RandomModel model(seed);
        const auto expected = model.searched();
        solvable += expected.has_value();
        if (model.solved() != expected) {
          ++wrong;
          std::cerr << "wrong for seed " + std::to_string(seed) + "\n";
        }
      }
    });
  for (std::thread &thread : threads)
    thread.join();
  std::cout << solvable << '\n';
  return wrong != 0;
}
