// Making views: the checks of each call, and its meaning in the algebra of View.hpp.
#include <numeric>

#include <ipusim/poplar/graph.hpp>

#include "Text.hpp"
#include "Types.hpp"
#include "Variables.hpp"

namespace poplar {
namespace {

using core::Index;

template <class... Parts>
[[noreturn, gnu::cold]] void refuseView(const char *call, const Tensor &tensor, const Parts &...problem) {
  core::fail<index_error>(call, " of ", core::describe(tensor), ": ", problem...);
}

const core::Axis &axisOf(const char *call, const Tensor &tensor, std::size_t dimension) {
  const core::Axes &axes = tensor.getImpl().view.axes;
  if (dimension >= axes.size())
    refuseView(call, tensor, "it has no dimension ", dimension);
  return axes[dimension];
}

core::Run checkedRange(const char *call, const Tensor &tensor, std::size_t begin, std::size_t end,
                       unsigned dimension) {
  const auto length = static_cast<std::size_t>(axisOf(call, tensor, dimension).length);
  if (begin > end || end > length)
    refuseView(call, tensor, Interval(begin, end), " is no range within dimension ", dimension);
  return {static_cast<Index>(begin), static_cast<Index>(end - begin), 1};
}

// Marks the dimensions that are listed, each of which may be so once.
template <class Dimension>
std::vector<bool> listedOnce(const char *call, const Tensor &tensor, ArrayRef<Dimension> dimensions) {
  std::vector<bool> isListed(tensor.rank());
  for (const Dimension dimension : dimensions) {
    axisOf(call, tensor, dimension);
    if (isListed[dimension])
      refuseView(call, tensor, core::braced(dimensions), " names dimension ", dimension, " twice");
    isListed[dimension] = true;
  }
  return isListed;
}

// Repeats a dimension whole, or each of its items in turn.
Tensor repeated(const char *call, const Tensor &tensor, unsigned times, unsigned dimension, bool isEachItem) {
  axisOf(call, tensor, dimension);
  core::View view = tensor.getImpl().view;
  std::vector<std::size_t> shape = view.shape();
  shape[dimension] = core::product({shape[dimension], times});
  core::product(shape);
  view.axes.insert(view.axes.begin() + dimension + isEachItem, {times, 0});
  return core::tensorLike(tensor.getImpl(), view.reshaped(shape));
}

} // namespace

const core::TensorData &Tensor::getImpl() const {
  if (!impl)
    throw poplar_error("the Tensor is not valid: it was constructed by default, and never assigned");
  return *impl;
}

Type Tensor::elementType() const { return getImpl().type; }
std::vector<std::size_t> Tensor::shape() const { return getImpl().view.shape(); }
std::size_t Tensor::dim(unsigned dimension) const { return axisOf("dim", *this, dimension).length; }
unsigned Tensor::rank() const { return getImpl().view.axes.size(); }
std::size_t Tensor::numElements() const { return getImpl().view.size(); }
bool Tensor::hasMetadata() const { return getImpl().metadata.valid(); }
Tensor Tensor::getMetadata() const { return getImpl().metadata; }

Tensor Tensor::operator[](std::size_t position) const { return index({&position, 1}); }

Tensor Tensor::index(ArrayRef<std::size_t> positions) const {
  const core::View &view = getImpl().view;
  Index offset = view.offset;
  for (std::size_t dimension = 0; dimension < positions.size(); ++dimension) {
    const core::Axis &axis = axisOf("index", *this, dimension);
    if (positions[dimension] >= static_cast<std::size_t>(axis.length))
      refuseView("index", *this, positions[dimension], " is beyond dimension ", dimension);
    offset += static_cast<Index>(positions[dimension]) * axis.stride;
  }
  return core::tensorLike(*impl,
                          {view.source, offset, {view.axes.begin() + positions.size(), view.axes.end()}});
}

Tensor Tensor::slice(std::size_t begin, std::size_t end, unsigned dimension) const {
  const core::Run range = checkedRange("slice", *this, begin, end, dimension);
  return core::tensorLike(*impl, impl->view.part(dimension, range));
}

Tensor Tensor::slice(const Interval &interval, unsigned dimension) const {
  return slice(interval.begin(), interval.end(), dimension);
}

Tensor Tensor::slice(ArrayRef<std::size_t> begins, ArrayRef<std::size_t> ends) const {
  core::View view = getImpl().view;
  if (begins.size() != ends.size())
    refuseView("slice", *this, core::braced(begins), " and ", core::braced(ends), " differ in length");
  for (unsigned dimension = 0; dimension < begins.size(); ++dimension) {
    const core::Run range = checkedRange("slice", *this, begins[dimension], ends[dimension], dimension);
    view.offset += range.start * view.axes[dimension].stride;
    view.axes[dimension].length = range.length;
  }
  return core::tensorLike(*impl, std::move(view));
}

std::vector<Tensor> Tensor::slices(ArrayRef<Interval> intervals, unsigned dimension) const {
  std::vector<Tensor> parts;
  parts.reserve(intervals.size());
  for (const Interval &interval : intervals)
    parts.push_back(slice(interval, dimension));
  return parts;
}

std::vector<Tensor> Tensor::slices(ArrayRef<unsigned> positions, unsigned dimension) const {
  std::vector<Tensor> parts;
  parts.reserve(positions.size());
  for (const std::size_t position : positions)
    parts.push_back(slice(position, position + 1, dimension));
  return parts;
}

std::vector<Tensor> Tensor::slices(const std::vector<std::vector<Interval>> &lists,
                                   unsigned dimension) const {
  const auto isInRange = [&](const Interval &interval) {
    return dimension < rank() && interval.end() <= dim(dimension);
  };
  std::vector<Tensor> parts;
  parts.reserve(lists.size());
  for (const std::vector<Interval> &list : lists) {
    // PopLibs slices scalars as if they were broadcast, and drops the result.
    const bool isDropped = numElements() == 1 && !std::all_of(list.begin(), list.end(), isInRange);
    parts.push_back(list.empty() || isDropped ? slice(0, 0, dimension)
                                              : concat(slices(list, dimension), dimension));
  }
  return parts;
}

Tensor Tensor::subSample(unsigned stride, unsigned dimension) const {
  const Index length = axisOf("subSample", *this, dimension).length;
  if (stride == 0)
    refuseView("subSample", *this, "the stride is zero");
  const Index count = (length + stride - 1) / stride;
  return core::tensorLike(*impl, impl->view.part(dimension, {0, count, count > 1 ? stride : 1}));
}

Tensor Tensor::reverse(unsigned dimension) const {
  const Index length = axisOf("reverse", *this, dimension).length;
  return core::tensorLike(*impl, impl->view.part(dimension, {length - 1, length, -1}));
}

Tensor Tensor::broadcast(unsigned times, unsigned dimension) const {
  return repeated("broadcast", *this, times, dimension, false);
}

Tensor Tensor::upsample(unsigned times, unsigned dimension, UpsampleMethod /*method*/) const {
  return repeated("upsample", *this, times, dimension, true);
}

Tensor Tensor::flatten() const {
  return rank() == 1 ? *this : core::tensorLike(*impl, core::View::of(impl->view.flat(), {numElements()}));
}

Tensor Tensor::flatten(unsigned from, unsigned to) const {
  std::size_t length = 1;
  for (unsigned dimension = from; dimension < to; ++dimension)
    length *= axisOf("flatten", *this, dimension).length;
  return reshapePartial(from, to, {length});
}

Tensor Tensor::reshape(ArrayRef<std::size_t> shape) const {
  if (core::product(shape) != numElements())
    refuseView("reshape", *this, "the shape ", core::braced(shape), " has another number of elements");
  return core::tensorLike(*impl, impl->view.reshaped(shape));
}

Tensor Tensor::reshapePartial(unsigned from, unsigned to, ArrayRef<std::size_t> shape) const {
  if (from > to || to > rank())
    refuseView("reshapePartial", *this, Interval(from, to), " is no range of its dimensions");
  std::vector<std::size_t> whole = this->shape();
  whole.insert(whole.erase(whole.begin() + from, whole.begin() + to), shape.begin(), shape.end());
  return reshape(whole);
}

Tensor Tensor::expand(ArrayRef<std::size_t> positions) const {
  core::View view = getImpl().view;
  std::vector<std::size_t> falling = positions.cloneAsVector();
  std::sort(falling.rbegin(), falling.rend());
  for (const std::size_t position : falling) {
    if (position > rank())
      refuseView("expand", *this, "position ", position, " is beyond its rank");
    view.axes.insert(view.axes.begin() + position, {1, 1});
  }
  return core::tensorLike(*impl, std::move(view));
}

Tensor Tensor::squeeze(ArrayRef<std::size_t> dimensions) const {
  const std::vector<bool> isDropped = listedOnce("squeeze", *this, dimensions);
  std::vector<unsigned> kept;
  for (unsigned dimension = 0; dimension < rank(); ++dimension) {
    if (!isDropped[dimension])
      kept.push_back(dimension);
    else if (dim(dimension) != 1)
      refuseView("squeeze", *this, "the length of dimension ", dimension, " is not 1");
  }
  return core::tensorLike(*impl, impl->view.shuffled(kept));
}

Tensor Tensor::transpose() const {
  if (rank() != 2)
    refuseView("transpose", *this, "it needs two dimensions; use dimShuffle for others");
  return core::tensorLike(*impl, impl->view.shuffled({1, 0}));
}

Tensor Tensor::dimShuffle(ArrayRef<unsigned> order) const {
  if (listedOnce("dimShuffle", *this, order).size() != order.size())
    refuseView("dimShuffle", *this, core::braced(order), " does not name every dimension");
  return core::tensorLike(*impl, impl->view.shuffled(order));
}

Tensor Tensor::dimShufflePartial(ArrayRef<unsigned> from, ArrayRef<unsigned> to) const {
  if (from.size() != to.size())
    refuseView("dimShufflePartial", *this, core::braced(from), " and ", core::braced(to),
               " differ in length");
  const std::vector<bool> isMoved = listedOnce("dimShufflePartial", *this, from);
  const std::vector<bool> isTaken = listedOnce("dimShufflePartial", *this, to);
  std::vector<unsigned> order(rank());
  for (std::size_t index = 0; index < from.size(); ++index)
    order[to[index]] = from[index];
  for (unsigned place = 0, next = 0; place < order.size(); ++place) {
    if (isTaken[place])
      continue;
    while (isMoved[next])
      ++next;
    order[place] = next++;
  }
  return core::tensorLike(*impl, impl->view.shuffled(order));
}

Tensor Tensor::reinterpret(const Type &type) const {
  core::TensorData data = getImpl();
  if (core::sizeOf(type) != core::sizeOf(data.type))
    core::fail<type_error>("cannot reinterpret ", core::describe(*this), " as ", type,
                           ": their sizes differ");
  if (type != data.type)
    data.metadata = Tensor();
  data.type = type;
  // Quarters that were seen as bytes for a while find their variable's metadata again.
  if (type == QUARTER && !data.metadata.valid() && numElements())
    if (const core::Strip own = data.variables->holding(core::firstElement(data.view)).metadata;
        own.run.length)
      data.metadata = core::tensorLike({data.variables, QUARTER_METADATA, {}, {}}, core::View::of(own, {1}));
  return Tensor(std::make_shared<const core::TensorData>(std::move(data)));
}

Tensor concat(ArrayRef<Tensor> tensors, unsigned dimension) {
  if (tensors.empty())
    throw tensor_creation_error("concat needs at least one tensor");
  const core::TensorData &first = tensors[0].getImpl();
  axisOf("concat", tensors[0], dimension);
  std::vector<const core::View *> views;
  views.reserve(tensors.size());
  for (const Tensor &tensor : tensors) {
    const core::TensorData &data = tensor.getImpl();
    if (data.variables != first.variables)
      core::fail<tensor_creation_error>("concat is given ", core::describe(tensor), " of another graph");
    if (data.type != first.type)
      core::fail<type_error>("cannot concat ", core::describe(tensors[0]), " and ", core::describe(tensor));
    bool fits = data.view.axes.size() == first.view.axes.size();
    for (unsigned other = 0; fits && other < first.view.axes.size(); ++other)
      fits = other == dimension || data.view.axes[other].length == first.view.axes[other].length;
    if (!fits)
      refuseView("concat", tensors[0], core::describe(tensor), " differs outside dimension ", dimension);
    views.push_back(&data.view);
  }
  return tensors.size() == 1 ? tensors[0] : core::tensorLike(first, core::joined(views, dimension));
}

Tensor concat(const Tensor &first, const Tensor &second, unsigned dimension) {
  return concat({first, second}, dimension);
}

Tensor append(const Tensor &tensor, const Tensor &item, unsigned dimension) {
  return concat(tensor, item.expand({dimension}), dimension);
}

} // namespace poplar
