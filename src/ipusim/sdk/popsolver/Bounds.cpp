#include "Bounds.hpp"

#include <gccs/Algorithm.hpp>

namespace gccs::popsolver {
namespace {

// Holds any product of two values, and any sum of them, exactly.
__extension__ using Wide = unsigned __int128;

Wide times(Wide a, Value b) { return a * b; }

void narrowWide(Store &store, Id variable, Wide low, Wide high) {
  if (low > largestValue)
    return store.fail();
  store.narrow(variable, static_cast<Value>(low), static_cast<Value>(std::min<Wide>(high, largestValue)));
}

struct Totals {
  Wide low = 0;
  Wide high = 0;
};

Totals totalsOf(const std::vector<Id> &terms, const Store &store) {
  Totals totals;
  for (const Id term : terms) {
    totals.low += store[term].low;
    totals.high += store[term].high;
  }
  return totals;
}

void boundTerms(const Constraint &sum, Store &store) {
  const Totals totals = totalsOf(sum.operands, store);
  const Wide roomAbove = store[sum.result].high - totals.low;
  const Wide roomBelow = totals.high - store[sum.result].low;
  for (const Id term : sum.operands) {
    const auto [low, high] = store[term];
    if (high - low > roomAbove)
      store.atMost(term, low + static_cast<Value>(roomAbove));
    if (high - low > roomBelow)
      store.atLeast(term, high - static_cast<Value>(roomBelow));
  }
}

// The tests spare a division when it would change nothing, and also keep it from being by zero.
void boundFactor(Id factor, Range other, Range product, Store &store) {
  if (times(store[factor].high, other.low) > product.high)
    store.atMost(factor, product.high / other.low);
  if (times(store[factor].low, other.high) < product.low)
    store.atLeast(factor, ceildiv(product.low, other.high));
}

template <class Pick> Range extremeOf(const std::vector<Id> &operands, const Store &store, Pick pick) {
  Range extreme = store[operands.front()];
  for (const Id operand : operands)
    extreme = {pick(extreme.low, store[operand].low), pick(extreme.high, store[operand].high)};
  return extreme;
}

/// No operand passes the extreme, and if only one can reach it then that one is it.
void boundCandidates(const Constraint &extreme, Range allowed, Store &store) {
  const Range result = store[extreme.result];
  std::size_t reaching = 0;
  Id lastReaching = 0;
  for (const Id operand : extreme.operands) {
    store.narrow(operand, allowed.low, allowed.high);
    if (store[operand].low <= result.high && store[operand].high >= result.low) {
      ++reaching;
      lastReaching = operand;
    }
  }
  if (reaching == 1)
    store.narrow(lastReaching, result.low, result.high);
}

// quotient * divisor <= dividend < (quotient + 1) * divisor
void boundFloorDivision(Id dividend, Id divisor, Range quotient, Store &store) {
  const Range a = store[dividend];
  const Range b = store[divisor];
  narrowWide(store, dividend, times(quotient.low, b.low), times(Wide{quotient.high} + 1, b.high) - 1);
  if (times(quotient.low, b.high) > a.high)
    store.atMost(divisor, a.high / quotient.low);
  if (times(Wide{quotient.high} + 1, b.low) <= a.low)
    store.atLeast(divisor, a.low / (quotient.high + 1) + 1);
}

// (quotient - 1) * divisor < dividend <= quotient * divisor
void boundCeilDivision(Id dividend, Id divisor, Range quotient, Store &store) {
  const Range a = store[dividend];
  const Range b = store[divisor];
  const Wide least = quotient.low == 0 ? 0 : times(quotient.low - 1, b.low) + 1;
  narrowWide(store, dividend, least, times(quotient.high, b.high));
  if (quotient.low > 1 && times(quotient.low - 1, b.high) >= a.high)
    store.atMost(divisor, (a.high - 1) / (quotient.low - 1));
  if (times(quotient.high, b.low) < a.low)
    store.atLeast(divisor, ceildiv(a.low, quotient.high));
}

// A divisor above 1 is the least for its quotient if (divisor - 1) * quotient < dividend.
void boundLeastDivisor(Id dividend, Id divisor, Id quotient, Store &store) {
  const Range a = store[dividend];
  const Range b = store[divisor];
  const Range q = store[quotient];
  if (a.high == 0)
    return store.atMost(divisor, 1);
  if (times(b.high - 1, q.low) >= a.high)
    store.atMost(divisor, (a.high - 1) / q.low + 1);
  if (times(b.low - 1, q.high) >= a.high)
    store.atMost(quotient, (a.high - 1) / (b.low - 1));
}

Range remainderOf(Range dividend, Range divisor) {
  if (dividend.high < divisor.low)
    return dividend;
  if (divisor.fixed() && dividend.low / divisor.low == dividend.high / divisor.low)
    return {dividend.low % divisor.low, dividend.high % divisor.low};
  return {0, std::min(dividend.high, divisor.high - 1)};
}

void boundRemainderOperands(Id dividend, Id divisor, Range remainder, Store &store) {
  store.atLeast(dividend, remainder.low);
  store.atLeast(divisor, remainder.low + 1);
  const Range a = store[dividend];
  const Range b = store[divisor];
  // A dividend above the remainder holds the divisor at least once.
  if (a.low > remainder.high)
    store.atMost(divisor, a.high - remainder.low);
  if (!b.fixed())
    return;
  // Move up to the first dividend that leaves an allowed remainder.
  const Value left = a.low % b.low;
  if (left < remainder.low || left > remainder.high) {
    const Wide multiple = Wide{a.low - left} + (left > remainder.high ? b.low : 0);
    narrowWide(store, dividend, multiple + remainder.low, largestValue);
  }
}

/// The truth of left + gap <= right.
Range truthOfOrder(Range left, Value gap, Range right) {
  return {Wide{left.high} + gap <= right.low, Wide{left.low} + gap <= right.high};
}

void imposeOrder(Id left, Value gap, Id right, Store &store) {
  // Bounds alone would take a step for each value to find that nothing is less than itself.
  if (store[right].high < gap || (left == right && gap != 0))
    return store.fail();
  store.atMost(left, store[right].high - gap);
  narrowWide(store, right, Wide{store[left].low} + gap, largestValue);
}

void boundCompared(Id left, Value gap, Id right, Range truth, Store &store) {
  if (truth.low == 1)
    imposeOrder(left, gap, right, store);
  else if (truth.high == 0)
    imposeOrder(right, 1 - gap, left, store);
}

} // namespace

void boundResult(const Constraint &constraint, Store &store) {
  const auto &[relation, result, operands] = constraint;
  const Range a = store[operands.front()];
  const Range b = store[operands.back()];
  Range range;
  switch (relation) {
  case Relation::Sum: {
    const Totals totals = totalsOf(operands, store);
    return narrowWide(store, result, totals.low, totals.high);
  }
  case Relation::Product:
    return narrowWide(store, result, times(a.low, b.low), times(a.high, b.high));
  case Relation::Minimum:
    range = extremeOf(operands, store, [](Value x, Value y) { return std::min(x, y); });
    break;
  case Relation::Maximum:
    range = extremeOf(operands, store, [](Value x, Value y) { return std::max(x, y); });
    break;
  case Relation::FloorQuotient:
    range = {a.low / b.high, a.high / b.low};
    break;
  case Relation::CeilQuotient:
  case Relation::CeilQuotientOfLeastDivisor:
    range = {ceildiv(a.low, b.high), ceildiv(a.high, b.low)};
    break;
  case Relation::Remainder:
    range = remainderOf(a, b);
    break;
  case Relation::IsLess:
    range = truthOfOrder(a, 1, b);
    break;
  case Relation::IsLessOrEqual:
    range = truthOfOrder(a, 0, b);
    break;
  }
  store.narrow(result, range.low, range.high);
}

void boundOperands(const Constraint &constraint, Store &store) {
  const Id left = constraint.operands.front();
  const Id right = constraint.operands.back();
  const Range result = store[constraint.result];
  switch (constraint.relation) {
  case Relation::Sum:
    return boundTerms(constraint, store);
  case Relation::Product:
    boundFactor(left, store[right], result, store);
    if (!store.failed())
      boundFactor(right, store[left], result, store);
    return;
  case Relation::Minimum:
    return boundCandidates(constraint, {result.low, largestValue}, store);
  case Relation::Maximum:
    return boundCandidates(constraint, {0, result.high}, store);
  case Relation::FloorQuotient:
    return boundFloorDivision(left, right, result, store);
  case Relation::CeilQuotient:
    return boundCeilDivision(left, right, result, store);
  case Relation::CeilQuotientOfLeastDivisor:
    boundCeilDivision(left, right, result, store);
    return boundLeastDivisor(left, right, constraint.result, store);
  case Relation::Remainder:
    return boundRemainderOperands(left, right, result, store);
  case Relation::IsLess:
    return boundCompared(left, 1, right, result, store);
  case Relation::IsLessOrEqual:
    return boundCompared(left, 0, right, result, store);
  }
}

} // namespace gccs::popsolver
