// The state of a search: what each variable may still be, and which constraints have yet to hear of it.
#pragma once

#include "Problem.hpp"

#include <algorithm>
#include <cstddef>

namespace gccs::popsolver {

/// A set of small numbers, which is visited in order while it changes.
class Agenda {
public:
  explicit Agenda(std::size_t limit) : words((limit + wordBits - 1) / wordBits) {}

  void add(Id item) { words[item / wordBits] |= bit(item); }
  void remove(Id item) { words[item / wordBits] &= ~bit(item); }
  void clear() { std::fill(words.begin(), words.end(), 0); }
  bool empty() const {
    return std::all_of(words.begin(), words.end(), [](std::uint64_t word) { return word == 0; });
  }

  /// Removes and visits items from the least up, until `visit` returns false.
  /// Items added behind the one being visited wait for the next sweep.
  template <class Visit> void sweepUp(Visit visit) {
    for (std::size_t word = 0; word != words.size(); ++word)
      for (std::uint64_t ahead = allBits; words[word] & ahead;) {
        const Id item = word * wordBits + __builtin_ctzll(words[word] & ahead);
        ahead = -bit(item) << 1;
        remove(item);
        if (!visit(item))
          return;
      }
  }

  template <class Visit> void sweepDown(Visit visit) {
    for (std::size_t word = words.size(); word-- != 0;)
      for (std::uint64_t ahead = allBits; words[word] & ahead;) {
        const Id item = word * wordBits + (wordBits - 1 - __builtin_clzll(words[word] & ahead));
        ahead = bit(item) - 1;
        remove(item);
        if (!visit(item))
          return;
      }
  }

private:
  static constexpr Id wordBits = 64;
  static constexpr std::uint64_t allBits = ~std::uint64_t{0};
  static std::uint64_t bit(Id item) { return std::uint64_t{1} << item % wordBits; }

  std::vector<std::uint64_t> words;
};

/// Ranges only shrink, until `rewind`. None is ever empty: the store is marked as failed instead.
class Store {
public:
  /// Everything starts on the agendas.
  explicit Store(const Problem &problem);

  Range operator[](Id variable) const { return ranges[variable]; }
  bool failed() const { return contradiction; }
  void fail() { contradiction = true; }

  void narrow(Id variable, Value low, Value high) {
    const Range old = ranges[variable];
    if (low > old.low || high < old.high)
      replace(variable, {std::max(low, old.low), std::min(high, old.high)});
  }
  void atLeast(Id variable, Value low) { narrow(variable, low, largestValue); }
  void atMost(Id variable, Value high) { narrow(variable, 0, high); }

  /// A point to rewind to. The agendas must be empty.
  std::size_t checkpoint();
  void rewind(std::size_t checkpoint);

  /// Constraints of which a variable has changed.
  Agenda staleConstraints;
  /// Calls of which an argument has become fixed.
  Agenda staleCalls;

private:
  struct Listeners {
    std::vector<Id> constraints;
    std::vector<Id> calls;
  };
  struct Change {
    Id variable;
    Range before;
  };

  void replace(Id variable, Range range);

  std::vector<Range> ranges;
  std::vector<Listeners> listeners;
  std::vector<Change> trail;
  // An epoch lasts from one checkpoint or rewind to the next. A variable joins the trail once in each.
  std::uint64_t epoch = 1;
  std::vector<std::uint64_t> epochSaved;
  bool contradiction = false;
};

} // namespace gccs::popsolver
