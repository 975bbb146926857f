// A graph's calls on where elements lie: their tiles, and their order in memory.
#include "GraphState.hpp"
#include "Stretches.hpp"
#include "Text.hpp"

namespace poplar {
namespace {

using core::Index;

void extendIntervals(std::vector<Interval> &intervals, std::size_t begin, std::size_t end) {
  if (!intervals.empty() && intervals.back().end() == begin)
    intervals.back() = {intervals.back().begin(), end};
  else
    intervals.emplace_back(begin, end);
}

void expectWithin(const Tensor &tensor, ArrayRef<Interval> intervals) {
  const std::size_t size = tensor.numElements();
  for (const Interval &interval : intervals)
    if (interval.begin() > interval.end() || interval.end() > size)
      core::fail<index_error>(interval, " is no range of the elements of ", core::describe(tensor));
}

// The positions at which a view of plain strides lists its elements in the order of memory.
core::View positionsInMemoryOrder(const core::View &strides) {
  core::View positions = core::View::of({nullptr, {0, strides.size(), 1}}, strides.shape());
  for (unsigned dimension = 0; dimension < strides.axes.size(); ++dimension)
    if (const core::Axis &axis = strides.axes[dimension]; axis.stride < 0)
      positions = positions.part(dimension, {axis.length - 1, axis.length, -1});
  return positions.shuffled(strides.storageOrder());
}

// The same for any strip. Single positions that are evenly apart make one run.
core::Runs positionsInMemoryOrder(const core::Strip &strip) {
  core::Runs runs;
  for (const core::Occurrence &each : core::occurrences(strip, {Interval(0, strip.run.length)}, true)) {
    core::Run *last = runs.empty() || each.elements.size() > 1 ? nullptr : &runs.back();
    if (last && last->length == 1)
      last->step = each.position - last->start;
    if (last && last->at(last->length) == each.position)
      ++last->length;
    else
      core::extend(runs, {each.position, each.elements.size(), 1});
  }
  return runs;
}

} // namespace

void Graph::setTileMapping(const Tensor &tensor, unsigned tile) {
  core::GraphState &state = *getImpl().state;
  state.variables->map(state.own(tensor).view, static_cast<int>(impl->topLevelTile(tile)));
}

void Graph::setTileMapping(const Tensor &tensor, const TileToTensorMapping &mapping) {
  core::GraphState &state = *getImpl().state;
  const core::Strip strip = state.own(tensor).view.flat();
  for (unsigned tile = 0; tile < mapping.size(); ++tile) {
    if (!mapping[tile].empty())
      impl->topLevelTile(tile);
    expectWithin(tensor, mapping[tile]);
  }
  for (unsigned tile = 0; tile < mapping.size(); ++tile)
    for (const Interval &interval : mapping[tile]) {
      const core::Strip part =
          strip.part({static_cast<Index>(interval.begin()), static_cast<Index>(interval.size()), 1});
      state.variables->map(core::View::of(part, {interval.size()}),
                           static_cast<int>(impl->topLevelTiles[tile]));
    }
}

Graph::TileToTensorMapping Graph::getTileMapping(const Tensor &tensor, bool *isComplete,
                                                 bool allowExternal) const {
  const core::GraphState &state = *getImpl().state;
  TileToTensorMapping mapping(getTarget().getNumTiles());
  bool hasAll = true;
  std::size_t position = 0;
  for (const core::Run &run : state.own(tensor).view.flat().runs())
    state.variables->forEachTile(run, [&](Index count, int tile) {
      if (tile == core::noTile)
        hasAll = false;
      else if (const int own = impl->ownTiles[tile]; own != core::noTile)
        extendIntervals(mapping[own], position, position + count);
      else if (!allowExternal)
        core::fail<invalid_tile_mapping>(core::describe(tensor), " has elements on tile ", tile,
                                         " of the top-level graph, which this virtual graph lacks");
      position += count;
    });
  if (isComplete)
    *isComplete = hasAll;
  return mapping;
}

Graph::TileToTensorMapping Graph::getTileMapping(const Tensor &tensor, bool requireComplete,
                                                 bool allowExternal) const {
  bool isComplete = false;
  TileToTensorMapping mapping = getTileMapping(tensor, &isComplete, allowExternal);
  if (requireComplete && !isComplete)
    core::fail<invalid_tile_mapping>(core::describe(tensor), " has elements on no tile: use setTileMapping");
  return mapping;
}

Graph::TileToTensorMapping Graph::getVariableTileMapping(const Tensor &tensor) const {
  const core::GraphState &state = *getImpl().state;
  const std::vector<core::Stretch> elements = core::distinctElements(state.own(tensor).view);
  if (elements.empty() ||
      state.variables->idOf(elements.front().begin) != state.variables->idOf(elements.back().begin))
    core::fail<invalid_tile_mapping>(core::describe(tensor), " is not a view of one variable");
  return getTileMapping(state.whole(state.variables->holding(elements.front().begin)));
}

std::vector<std::vector<Interval>>
Graph::getSortedContiguousRegions(const Tensor &tensor, ArrayRef<Interval> regions,
                                  bool removeAliasedIntervals, std::vector<std::size_t> *aliases) const {
  const core::Strip strip = getImpl().state->own(tensor).view.flat();
  expectWithin(tensor, regions);
  const std::vector<core::Occurrence> found = core::occurrences(strip, regions, !removeAliasedIntervals);
  // Intervals that name the same storage must stay cut alike, to be matched through `aliases`.
  const bool keepsCuts = aliases && !found.empty() && found.back().repeat > 0;
  if (aliases)
    aliases->clear();
  std::vector<std::vector<Interval>> lists;
  const core::Occurrence *before = nullptr;
  for (const core::Occurrence &each : found) {
    if (!before || before->elements.end != each.elements.begin)
      lists.emplace_back();
    std::vector<Interval> &list = lists.back();
    const std::size_t count = list.size(), end = each.position + each.elements.size();
    if (keepsCuts)
      list.emplace_back(each.position, end);
    else
      extendIntervals(list, each.position, end);
    if (aliases && list.size() > count)
      aliases->push_back(each.firstPosition);
    before = &each;
  }
  return lists;
}

void Graph::reorderToSimplify(Tensor *tensor, ArrayRef<Tensor *> others,
                              bool /*requireSimplestOrder*/) const {
  const core::GraphState &state = *getImpl().state;
  std::vector<Tensor *> all{tensor};
  for (Tensor *other : others) {
    if (other->numElements() != tensor->numElements())
      core::fail<poplar_error>("cannot reorder ", core::describe(*tensor), " together with ",
                               core::describe(*other));
    if (std::find(all.begin(), all.end(), other) == all.end())
      all.push_back(other);
  }
  const std::optional<core::View> strides = state.own(*tensor).view.asStrides();
  core::View order = strides ? positionsInMemoryOrder(*strides) : core::View();
  const core::Runs positions = strides ? core::Runs() : positionsInMemoryOrder(core::stripOf(*tensor));
  for (Tensor *each : all) {
    const core::Strip strip = state.own(*each).view.flat();
    std::vector<core::Strip> parts;
    parts.reserve(positions.size());
    for (const core::Run &run : positions)
      parts.push_back(strip.part(run));
    const core::Strip reordered = strides ? core::pickedFrom(strip, order).flat() : core::joined(parts);
    *each = core::tensorLike(each->getImpl(), core::View::of(reordered, {each->numElements()}));
  }
}

Tensor Graph::findUnbroadcastTensor(const Tensor &tensor) const {
  core::View view = getImpl().state->own(tensor).view;
  for (core::Axis &axis : view.axes)
    if (axis.stride == 0)
      axis.length = std::min<Index>(axis.length, 1);
  return core::tensorLike(tensor.getImpl(), std::move(view));
}

} // namespace poplar
