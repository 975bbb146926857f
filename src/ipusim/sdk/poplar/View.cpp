#include "View.hpp"

#include <numeric>

namespace poplar::core {

// A sequence that can be looked up by position: a view in row-major order, or else strips end to end.
struct Source {
  View strided;
  std::vector<Strip> strips;
  std::vector<Index> ends; // Of each strip.
  Index size = 0;
  unsigned depth = 0;
};

namespace {

// A deeper source is replaced by its runs, which bounds the cost of a look-up and the recursion.
constexpr unsigned maxSourceDepth = 24;

unsigned depthOf(const SourcePointer &source) { return source ? source->depth : 0; }

void lookUp(const Source *source, const Run &positions, Runs &runs);

void lookUpStrides(const View &view, const Run &positions, Runs &runs) {
  // Positions move along the outermost axis whose items they step over whole.
  std::size_t moving = view.axes.size() - 1;
  Index itemSize = 1;
  while (moving > 0 && positions.step % (itemSize * view.axes[moving].length) == 0)
    itemSize *= view.axes[moving--].length;
  const Axis along = view.axes[moving];

  for (Index done = 0; done < positions.length;) {
    Run items{0, positions.length - done, positions.step / itemSize};
    Index first = view.offset, rest = positions.at(done);
    for (std::size_t axis = view.axes.size(); axis-- > 0;) {
      const Index item = rest % view.axes[axis].length;
      rest /= view.axes[axis].length;
      first += item * view.axes[axis].stride;
      if (axis == moving)
        items.start = item;
    }
    const Index count = items.countWithin(0, 0, along.length);
    lookUp(view.source.get(), {first, count, items.step * along.stride}, runs);
    done += count;
  }
}

void lookUpStrips(const Source &source, const Run &positions, Runs &runs) {
  for (Index done = 0; done < positions.length;) {
    const auto end = std::upper_bound(source.ends.begin(), source.ends.end(), positions.at(done));
    const Strip &strip = source.strips[end - source.ends.begin()];
    const Index begin = *end - strip.run.length;
    const Index count = positions.countWithin(done, begin, *end);
    lookUp(strip.source.get(), strip.run.part({positions.at(done) - begin, count, positions.step}), runs);
    done += count;
  }
}

void lookUp(const Source *source, const Run &positions, Runs &runs) {
  if (!source)
    extend(runs, positions);
  else if (source->strips.empty())
    lookUpStrides(source->strided, positions, runs);
  else
    lookUpStrips(*source, positions, runs);
}

// The same sequence on as few axes as can be, and at least one.
Axes mergedAxes(const Axes &axes) {
  Axes merged;
  for (const Axis &axis : axes) {
    if (axis.length == 0)
      return {{0, 1}};
    if (axis.length == 1)
      continue;
    if (!merged.empty() && merged.back().stride == axis.length * axis.stride)
      merged.back() = {merged.back().length * axis.length, axis.stride};
    else
      merged.push_back(axis);
  }
  return merged.empty() ? Axes{{1, 1}} : merged;
}

Strip wholeOf(Source made) {
  const Run all{0, made.size, 1};
  Strip whole{std::make_shared<const Source>(std::move(made)), all};
  if (whole.source->depth <= maxSourceDepth)
    return whole;
  std::vector<Strip> strips;
  for (const Run &run : whole.runs())
    strips.push_back({nullptr, run});
  return joined(strips);
}

// The new shape as strides, if each of its dimensions lies within one merged axis.
std::optional<Axes> restrided(const Axes &merged, ArrayRef<std::size_t> shape) {
  Axes axes(shape.size());
  auto next = merged.rbegin();
  Axis left{1, 1};
  for (std::size_t dimension = shape.size(); dimension-- > 0;) {
    const auto length = static_cast<Index>(shape[dimension]);
    if (left.length == 1 && next != merged.rend())
      left = *next++;
    if (length == 0 || left.length % length)
      return std::nullopt;
    axes[dimension] = {length, left.stride};
    left = {left.length / length, left.stride * length};
  }
  return axes;
}

// Whether a view with merged axes is all of a strided source, in order.
bool isWholeStridedSource(const View &view) {
  return view.source && view.source->strips.empty() && view.axes.size() == 1 &&
         view.axes[0].length == view.source->size && view.axes[0].stride == 1;
}

} // namespace

Index Run::countWithin(Index position, Index low, Index high) const {
  const Index left = length - position;
  if (step == 0)
    return left;
  const Index room = step > 0 ? high - 1 - at(position) : at(position) - low;
  return std::min(left, room / std::abs(step) + 1);
}

void extend(Runs &runs, Run run) {
  if (run.length == 0)
    return;
  if (run.length == 1)
    run.step = 1;
  if (!runs.empty() && run.step == 1 && runs.back().step == 1 &&
      runs.back().at(runs.back().length) == run.start)
    runs.back().length += run.length;
  else
    runs.push_back(run);
}

void Strip::appendRunsTo(Runs &runs) const { lookUp(source.get(), run, runs); }

Runs Strip::runs() const {
  Runs found;
  appendRunsTo(found);
  return found;
}

View View::of(const Strip &strip, ArrayRef<std::size_t> shape) {
  View view{strip.source, strip.run.start, Axes(shape.size())};
  Index stride = strip.run.step;
  for (std::size_t dimension = shape.size(); dimension-- > 0;) {
    view.axes[dimension] = {static_cast<Index>(shape[dimension]), stride};
    stride *= view.axes[dimension].length;
  }
  return view;
}

Index View::size() const {
  Index count = 1;
  for (const Axis &axis : axes)
    count *= axis.length;
  return count;
}

std::vector<std::size_t> View::shape() const {
  std::vector<std::size_t> lengths(axes.size());
  for (std::size_t dimension = 0; dimension < axes.size(); ++dimension)
    lengths[dimension] = axes[dimension].length;
  return lengths;
}

Strip View::flat() const {
  if (axes.size() == 1)
    return {source, {offset, axes[0].length, axes[0].stride}};
  Axes merged = mergedAxes(axes);
  if (merged.size() == 1)
    return {source, {offset, merged[0].length, merged[0].stride}};
  return wholeOf({{source, offset, std::move(merged)}, {}, {}, size(), depthOf(source) + 1});
}

View View::reshaped(ArrayRef<std::size_t> shape) const {
  View view{source, offset, mergedAxes(axes)};
  // Undoing a flatten finds the earlier strides again.
  const View &candidate = isWholeStridedSource(view) ? source->strided : view;
  for (const View *each : {&candidate, static_cast<const View *>(&view)})
    if (auto strides = restrided(each->axes, shape))
      return {each->source, each->offset, std::move(*strides)};
  return of(view.flat(), shape);
}

View View::shuffled(ArrayRef<unsigned> order) const {
  View view{source, offset, Axes(order.size())};
  for (std::size_t dimension = 0; dimension < order.size(); ++dimension)
    view.axes[dimension] = axes[order[dimension]];
  return view;
}

View View::part(unsigned dimension, const Run &positions) const {
  View view = *this;
  view.offset += positions.start * axes[dimension].stride;
  view.axes[dimension] = {positions.length, positions.step * axes[dimension].stride};
  return view;
}

std::vector<unsigned> View::storageOrder() const {
  std::vector<unsigned> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](unsigned axis) {
    return axes[axis].stride ? std::abs(axes[axis].stride) : INT64_MAX;
  };
  std::stable_sort(order.begin(), order.end(), [&](unsigned a, unsigned b) { return rank(a) > rank(b); });
  return order;
}

std::optional<View> View::asStrides() const {
  if (!source)
    return *this;
  const View view{source, offset, mergedAxes(axes)};
  return isWholeStridedSource(view) ? source->strided.asStrides() : std::nullopt;
}

View View::unordered() const {
  View view = shuffled(storageOrder());
  for (Axis &axis : view.axes) {
    if (axis.stride == 0)
      axis.length = std::min<Index>(axis.length, 1);
    if (axis.stride < 0) {
      view.offset += (axis.length - 1) * axis.stride;
      axis.stride = -axis.stride;
    }
  }
  view.axes = mergedAxes(view.axes);
  return isWholeStridedSource(view) ? source->strided.unordered() : view;
}

Index firstElement(const View &view) { return Strip{view.source, {view.offset, 1, 1}}.runs()[0].start; }

View pickedFrom(const Strip &strip, View positions) {
  positions.source = strip.source;
  positions.offset = strip.run.at(positions.offset);
  for (Axis &axis : positions.axes)
    axis.stride *= strip.run.step;
  return positions;
}

Strip joined(const std::vector<Strip> &strips) {
  Source made;
  made.strips.reserve(strips.size());
  made.ends.reserve(strips.size());
  for (const Strip &strip : strips) {
    if (strip.run.length == 0)
      continue;
    made.size += strip.run.length;
    made.depth = std::max(made.depth, depthOf(strip.source) + 1);
    Strip *last = made.strips.empty() ? nullptr : &made.strips.back();
    if (last && last->source == strip.source && last->run.isDense() && strip.run.isDense() &&
        last->run.start + last->run.length == strip.run.start) {
      last->run = {last->run.start, last->run.length + strip.run.length, 1};
      made.ends.back() = made.size;
    } else {
      made.strips.push_back(strip);
      made.ends.push_back(made.size);
    }
  }
  if (made.strips.size() <= 1)
    return made.strips.empty() ? Strip{} : made.strips[0];
  return wholeOf(std::move(made));
}

View joined(const std::vector<const View *> &views, unsigned dimension) {
  std::vector<unsigned> toFront(views[0]->axes.size());
  std::iota(toFront.begin(), toFront.end(), 0);
  std::rotate(toFront.begin(), toFront.begin() + dimension, toFront.begin() + dimension + 1);

  std::vector<std::size_t> shape = views[0]->shuffled(toFront).shape();
  shape[0] = 0;
  std::vector<Strip> strips;
  strips.reserve(views.size());
  for (const View *view : views) {
    strips.push_back(dimension == 0 ? view->flat() : view->shuffled(toFront).flat());
    shape[0] += view->axes[dimension].length;
  }
  View result = View::of(joined(strips), shape);
  std::rotate(result.axes.begin(), result.axes.begin() + 1, result.axes.begin() + dimension + 1);
  return result;
}

} // namespace poplar::core
