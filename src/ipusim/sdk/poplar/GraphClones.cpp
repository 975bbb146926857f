// Clones: one new variable, with the tiles of the original and an order in memory that the method chooses.
#include <numeric>

#include "GraphState.hpp"
#include "Stretches.hpp"
#include "Text.hpp"

namespace poplar {
namespace {

using core::Index;

// Consecutive elements of the original on one tile.
struct Share {
  core::Stretch elements;
  int tile;
  Index place = 0; // In the new variable, for the first clone,
  Index pitch = 0; // and from there to the next clone.
};

// What to clone, in numbers whose order is the order wanted in memory.
struct Pattern {
  core::View view;
  std::vector<Share> shares; // Ascending.
};

void addShares(const core::Variables &variables, const core::Run &run, Index first,
               std::vector<Share> &shares) {
  variables.forEachTile(run, [&](Index count, int tile) {
    if (!shares.empty() && shares.back().tile == tile && shares.back().elements.end == first)
      shares.back().elements.end += count;
    else
      shares.push_back({{first, first + count}, tile});
    first += count;
  });
}

Pattern patternInOwnOrder(const core::Variables &variables, const core::View &view) {
  Pattern pattern{view, {}};
  for (const core::Stretch &elements : core::distinctElements(view))
    addShares(variables, {elements.begin, elements.size(), 1}, elements.begin, pattern.shares);
  return pattern;
}

Pattern patternInRowMajorOrder(const core::Variables &variables, const core::View &view) {
  Pattern pattern{core::View::of({nullptr, {0, view.size(), 1}}, view.shape()), {}};
  for (const core::Run &run : view.flat().runs())
    addShares(variables, run, pattern.shares.empty() ? 0 : pattern.shares.back().elements.end,
              pattern.shares);
  return pattern;
}

// Returns the elements of one clone.
Index placeShares(std::vector<Share> &shares, Index clones, bool gathersTiles, bool duplicatesRegions) {
  std::vector<Share *> order;
  Index total = 0, placed = 0;
  for (Share &share : shares) {
    order.push_back(&share);
    total += share.elements.size();
  }
  if (gathersTiles)
    std::stable_sort(order.begin(), order.end(),
                     [](const Share *a, const Share *b) { return a->tile < b->tile; });
  for (auto first = order.begin(); first != order.end();) {
    // A region is one share, or all those of a tile once they are gathered.
    const auto end = std::find_if(first + 1, order.end(), [&](const Share *each) {
      return !gathersTiles || each->tile != (*first)->tile;
    });
    Index size = 0;
    for (auto share = first; share != end; ++share) {
      (*share)->place = (duplicatesRegions ? placed * clones : placed) + size;
      size += (*share)->elements.size();
    }
    for (; first != end; ++first)
      (*first)->pitch = duplicatesRegions ? size : total;
    placed += size;
  }
  return total;
}

// Plain strides with the gaps between their elements closed up.
core::View packed(core::View strides, Index base) {
  strides.offset = base;
  Index stride = 1;
  const std::vector<unsigned> order = strides.storageOrder();
  for (auto dimension = order.rbegin(); dimension != order.rend(); ++dimension) {
    core::Axis &axis = strides.axes[*dimension];
    if (axis.stride == 0)
      continue;
    if (axis.stride < 0)
      strides.offset += (axis.length - 1) * stride;
    axis.stride = axis.stride < 0 ? -stride : stride;
    stride *= axis.length;
  }
  return strides;
}

// The pattern's elements, each at its place in one of the clones.
core::View placed(const Pattern &pattern, Index base, Index clone) {
  // Shares that keep their distance need no cut between them.
  std::vector<Share> moves;
  for (const Share &share : pattern.shares) {
    const Index place = base + share.place + clone * share.pitch;
    if (!moves.empty() && moves.back().elements.end == share.elements.begin &&
        moves.back().place + moves.back().elements.size() == place)
      moves.back().elements.end = share.elements.end;
    else
      moves.push_back({share.elements, share.tile, place});
  }
  std::vector<core::Strip> strips;
  for (const core::Run &run : pattern.view.flat().runs())
    for (Index done = 0; done < run.length;) {
      const Share &move = *std::partition_point(
          moves.begin(), moves.end(), [&](const Share &each) { return each.elements.end <= run.at(done); });
      const Index count = run.countWithin(done, move.elements.begin, move.elements.end);
      strips.push_back({nullptr, {move.place + run.at(done) - move.elements.begin, count, run.step}});
      done += count;
    }
  return core::View::of(core::joined(strips), pattern.view.shape());
}

} // namespace

Tensor Graph::cloneN(const Type &type, const Tensor &metadata, const Tensor &tensor, std::size_t count,
                     const DebugContext &context, TensorCloneMethod method,
                     TensorCloneDuplicationMethod duplication) {
  core::GraphState &state = *getImpl().state;
  const core::View &view = state.own(tensor).view;
  const bool isRowMajor =
      method == TensorCloneMethod::CREATE_NEW_ORDER ||
      (method == TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES && tensor.containsAliases());
  const bool gathersTiles = method == TensorCloneMethod::GATHER_AND_PRESERVE_TILE_ORDER_AND_ALIASES;
  const bool duplicatesRegions =
      count > 1 && duplication == TensorCloneDuplicationMethod::DUPLICATE_BY_TILE_CONTIGUOUS_REGION;
  const auto clones = static_cast<Index>(count);
  Pattern pattern = (isRowMajor ? patternInRowMajorOrder : patternInOwnOrder)(*state.variables, view);
  const Index size = placeShares(pattern.shares, clones, gathersTiles, duplicatesRegions);

  const DebugContext name =
      context.getPathName().empty() ? DebugContext(tensor.getDebugStr() + "/clone") : context;
  Tensor scale = metadata;
  if (type.requiresMetadata() && !scale.valid() && tensor.hasMetadata())
    scale = clone(tensor.getMetadata(), {name, "metadata"});
  const Tensor whole =
      addVariable(type, scale, {core::product({count, static_cast<std::size_t>(size)})}, name);
  const Index base = whole.getImpl().view.offset;

  const std::optional<core::View> strides =
      gathersTiles || duplicatesRegions ? std::nullopt : pattern.view.asStrides();
  std::vector<core::Strip> strips;
  for (Index each = 0; each < clones && size; ++each) {
    for (const Share &share : pattern.shares) {
      const Index first = base + share.place + each * share.pitch;
      state.variables->map(core::Stretch{first, first + share.elements.size()}, share.tile);
    }
    strips.push_back((strides ? packed(*strides, base + each * size) : placed(pattern, base, each)).flat());
  }
  std::vector<std::size_t> shape = tensor.rank() ? tensor.shape() : std::vector<std::size_t>{1};
  shape[0] *= count;
  const core::View flat = core::View::of(core::joined(strips), {core::product(shape)});
  Tensor result = core::tensorLike(whole.getImpl(), flat.reshaped(shape));
  if (!flat.source && flat.axes[0].stride == 1) // Messages can then name elements as the program does.
    state.variables->all.back().shape = std::move(shape);
  return result;
}

Tensor Graph::cloneN(const Type &type, const Tensor &tensor, std::size_t count, const DebugContext &context,
                     TensorCloneMethod method, TensorCloneDuplicationMethod duplication) {
  return cloneN(type, Tensor(), tensor, count, context, method, duplication);
}

Tensor Graph::cloneN(const Tensor &tensor, std::size_t count, const DebugContext &context,
                     TensorCloneMethod method, TensorCloneDuplicationMethod duplication) {
  return cloneN(tensor.elementType(), Tensor(), tensor, count, context, method, duplication);
}

Tensor Graph::clone(const Type &type, const Tensor &metadata, const Tensor &tensor,
                    const DebugContext &context, TensorCloneMethod method) {
  return cloneN(type, metadata, tensor, 1, context, method).reshape(tensor.shape());
}

Tensor Graph::clone(const Type &type, const Tensor &tensor, const DebugContext &context,
                    TensorCloneMethod method) {
  return clone(type, Tensor(), tensor, context, method);
}

Tensor Graph::clone(const Tensor &metadata, const Tensor &tensor, const DebugContext &context,
                    TensorCloneMethod method) {
  return clone(tensor.elementType(), metadata, tensor, context, method);
}

Tensor Graph::clone(const Tensor &tensor, const DebugContext &context, TensorCloneMethod method) {
  return clone(tensor.elementType(), Tensor(), tensor, context, method);
}

std::string toString(TensorCloneMethod method) {
  static const char *const names[] = {"PRESERVE_ORDER_AND_ALIASES", "CREATE_NEW_ORDER",
                                      "PRESERVE_ORDER_UNLESS_ALIASES",
                                      "GATHER_AND_PRESERVE_TILE_ORDER_AND_ALIASES"};
  return names[static_cast<int>(method)];
}

std::string toString(TensorCloneDuplicationMethod method) {
  static const char *const names[] = {"DUPLICATE_BY_OUTER_DIMENSION", "DUPLICATE_BY_TILE_CONTIGUOUS_REGION"};
  return names[static_cast<int>(method)];
}

} // namespace poplar
