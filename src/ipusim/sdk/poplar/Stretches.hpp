// A view's elements in the order of memory, which is what questions about layout turn on.
#pragma once

#include "Variables.hpp"

namespace poplar::core {

// Ascending and apart.
std::vector<Stretch> distinctElements(const View &view);

// Consecutive elements, which a flat view lists from `position` on.
struct Occurrence {
  Stretch elements;
  Index position;
  Index repeat = 0;        // How often the view has listed them before,
  Index firstPosition = 0; // and where first.
};

// Those at some positions of a strip, sorted by repeat and then by number. Two of them have the same
// elements or none in common.
std::vector<Occurrence> occurrences(const Strip &strip, ArrayRef<Interval> positions, bool withRepeats);

// Calls `use` with the numbers of a run in order, as stretches.
template <class Use> void forEachStretch(const Run &run, const Use &use) {
  const Index width = run.isDense() ? run.length : 1;
  for (Index position = 0; position < run.length; position += width)
    use(Stretch{run.at(position), run.at(position) + width});
}

} // namespace poplar::core
