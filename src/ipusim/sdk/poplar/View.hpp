// The algebra of views. Every element of a graph has a number, and a view is an array of those numbers.
//
// A view is strides over a sequence: the numbers themselves, or a `Source`. What strides cannot express
// becomes a new source, so making a view never lists its elements. Nothing here checks its arguments.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <ipusim/poplar/references.hpp>

namespace poplar::core {

using Index = std::int64_t;

// `length` numbers from `start`, `step` apart.
struct Run {
  Index start = 0;
  Index length = 0;
  Index step = 1;

  Index at(Index position) const { return start + position * step; }
  bool isDense() const { return step == 1 || length == 1; }
  Run part(const Run &positions) const {
    return {at(positions.start), positions.length, positions.step * step};
  }
  // How many numbers from this position on lie in [low, high). The first of them does.
  Index countWithin(Index position, Index low, Index high) const;
  bool operator==(const Run &other) const {
    return start == other.start && length == other.length && step == other.step;
  }
};

using Runs = std::vector<Run>;

// Adds a run, as more of the last one if both count on by one.
void extend(Runs &runs, Run run);

struct Source;
using SourcePointer = std::shared_ptr<const Source>; // Null stands for the numbers themselves.

// A view of one dimension.
struct Strip {
  SourcePointer source;
  Run run;

  Strip part(const Run &positions) const { return {source, run.part(positions)}; }
  void appendRunsTo(Runs &runs) const; // No run leaves its variable.
  Runs runs() const;
};

struct Axis {
  Index length;
  Index stride;
};

using Axes = std::vector<Axis>;

struct View {
  SourcePointer source;
  Index offset = 0;
  Axes axes;

  static View of(const Strip &strip, ArrayRef<std::size_t> shape); // In row-major order.

  Index size() const;
  std::vector<std::size_t> shape() const;
  Strip flat() const;
  View reshaped(ArrayRef<std::size_t> shape) const;
  View shuffled(ArrayRef<unsigned> order) const;
  View part(unsigned dimension, const Run &positions) const;

  // The dimensions by falling stride, with those that only repeat first.
  std::vector<unsigned> storageOrder() const;
  // The same sequence of elements as plain strides over their numbers, in any shape, if it is that.
  std::optional<View> asStrides() const;
  // The elements in the order that is quickest to list, and without the repeats of broadcast dimensions.
  View unordered() const;
};

Index firstElement(const View &view);                // Of one that has any.
View pickedFrom(const Strip &strip, View positions); // Which are plain strides.
Strip joined(const std::vector<Strip> &strips);
View joined(const std::vector<const View *> &views, unsigned dimension);

} // namespace poplar::core
