// Turns the operations of a model into the few relations that the search knows.
#include <gccs/popsolver/Model.hpp>

#include "Problem.hpp"
#include "Search.hpp"

#include <algorithm>
#include <stdexcept>

namespace gccs::popsolver {
namespace {

Id idOf(const Problem &problem, Variable variable) {
  if (variable.id >= problem.ranges.size())
    throw std::invalid_argument("popsolver: a variable is unset, or belongs to another model");
  return variable.id;
}

Id idOf(const Problem &problem, PriorityGroupID group) {
  if (group.id >= problem.laterGroups.size())
    throw std::invalid_argument("popsolver: a priority group is unset, or belongs to another model");
  return group.id;
}

std::vector<Id> idsOf(const Problem &problem, const std::vector<Variable> &variables) {
  std::vector<Id> ids;
  ids.reserve(variables.size());
  for (const Variable variable : variables)
    ids.push_back(idOf(problem, variable));
  return ids;
}

Id addRange(Problem &problem, Range range = {}) {
  problem.ranges.push_back(range);
  return static_cast<Id>(problem.ranges.size() - 1);
}

Variable derive(Problem &problem, Relation relation, const std::vector<Variable> &operands) {
  std::vector<Id> ids = idsOf(problem, operands);
  const Id result = addRange(problem);
  problem.constraints.push_back({relation, result, std::move(ids)});
  return Variable(result);
}

/// Applies a relation of any number of operands, leaving out those that change nothing.
Variable combine(Problem &problem, Relation relation, std::vector<Variable> operands, Variable identity) {
  operands.erase(std::remove(operands.begin(), operands.end(), identity), operands.end());
  if (operands.empty())
    return identity;
  if (operands.size() == 1)
    return Variable(idOf(problem, operands.front()));
  return derive(problem, relation, operands);
}

Variable divide(Problem &problem, Relation relation, Variable dividend, Variable divisor) {
  Value &leastDivisor = problem.ranges[idOf(problem, divisor)].low;
  leastDivisor = std::max<Value>(leastDivisor, 1);
  return derive(problem, relation, {dividend, divisor});
}

} // namespace

Model::Model() : problem(std::make_unique<Problem>()) {}
Model::Model(Model &&) noexcept = default;
Model &Model::operator=(Model &&) noexcept = default;
Model::~Model() = default;

Variable Model::addVariable(DataType low, DataType high, Name) {
  problem->choices.push_back(addRange(*problem, {*low, *high}));
  return Variable(problem->choices.back());
}

Variable Model::addConstant(DataType value, Name) {
  const auto [entry, isNew] = problem->constants.try_emplace(*value);
  if (isNew)
    entry->second = addRange(*problem, {*value, *value});
  return Variable(entry->second);
}

Variable Model::sum(const std::vector<Variable> &terms, Name) {
  return combine(*problem, Relation::Sum, terms, zero());
}

Variable Model::sub(Variable left, Variable right, Name) {
  const Id whole = idOf(*problem, left);
  const Id part = idOf(*problem, right);
  if (whole == part)
    return zero();
  const Id difference = addRange(*problem);
  problem->constraints.push_back({Relation::Sum, whole, {part, difference}});
  return Variable(difference);
}

Variable Model::product(const std::vector<Variable> &factors, Name) {
  Variable result = one();
  for (const Variable factor : factors)
    result = combine(*problem, Relation::Product, {result, factor}, one());
  return result;
}

Variable Model::min(const std::vector<Variable> &operands, Name) {
  return combine(*problem, Relation::Minimum, operands, addConstant(largestValue));
}

Variable Model::max(const std::vector<Variable> &operands, Name) {
  return combine(*problem, Relation::Maximum, operands, zero());
}

Variable Model::floordiv(Variable dividend, Variable divisor, Name) {
  return divide(*problem, Relation::FloorQuotient, dividend, divisor);
}

Variable Model::ceildiv(Variable dividend, Variable divisor, Name) {
  return divide(*problem, Relation::CeilQuotient, dividend, divisor);
}

Variable Model::ceildivConstrainDivisor(Variable dividend, Variable divisor, Name) {
  return divide(*problem, Relation::CeilQuotientOfLeastDivisor, dividend, divisor);
}

Variable Model::mod(Variable dividend, Variable divisor, Name) {
  return divide(*problem, Relation::Remainder, dividend, divisor);
}

Variable Model::reifiedLess(Variable left, Variable right) {
  return derive(*problem, Relation::IsLess, {left, right});
}

Variable Model::reifiedLessOrEqual(Variable left, Variable right) {
  return derive(*problem, Relation::IsLessOrEqual, {left, right});
}

Variable Model::reifiedEqual(Variable left, Variable right) {
  return min({reifiedLessOrEqual(left, right), reifiedLessOrEqual(right, left)});
}

Variable Model::booleanAnd(Variable left, Variable right) { return min({left, right, one()}); }
Variable Model::booleanOr(Variable left, Variable right) { return min({max({left, right}), one()}); }
Variable Model::booleanNot(Variable operand) { return reifiedLessOrEqual(operand, zero()); }

void Model::less(Variable left, Variable right) { problem->ranges[reifiedLess(left, right).id].low = 1; }

void Model::lessOrEqual(Variable left, Variable right) {
  problem->ranges[reifiedLessOrEqual(left, right).id].low = 1;
}

void Model::equal(Variable left, Variable right) {
  lessOrEqual(left, right);
  lessOrEqual(right, left);
}

Variable Model::addCall(const std::vector<Variable> &arguments, DataType largestArgument, Callback callback) {
  std::vector<Id> ids = idsOf(*problem, arguments);
  for (const Id id : ids)
    problem->ranges[id].high = std::min(problem->ranges[id].high, *largestArgument);
  const Id result = addRange(*problem);
  problem->calls.push_back({result, std::move(ids), std::move(callback)});
  return Variable(result);
}

PriorityGroupID Model::addPriorityGroup() {
  problem->laterGroups.emplace_back();
  return PriorityGroupID(static_cast<Id>(problem->laterGroups.size() - 1));
}

void Model::setPriorityGroup(Variable variable, PriorityGroupID group) {
  problem->groupOfVariable[idOf(*problem, variable)] = idOf(*problem, group);
}

void Model::prioritiseOver(PriorityGroupID first, PriorityGroupID second) {
  problem->laterGroups[idOf(*problem, first)].push_back(idOf(*problem, second));
}

Solution Model::minimize(const std::vector<Variable> &objectives) const {
  const Outcome outcome = findLeast(*problem, idsOf(*problem, objectives));
  Solution solution;
  solution.valid = outcome.best.has_value();
  solution.evaluations = outcome.evaluations;
  if (outcome.best)
    solution.values = std::vector<DataType>(outcome.best->begin(), outcome.best->end());
  return solution;
}

} // namespace gccs::popsolver
