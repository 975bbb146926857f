// Graphs, virtual graphs, and the numbers of their tiles.
#include <numeric>

#include "GraphState.hpp"
#include "Text.hpp"

namespace poplar {
namespace {

constexpr unsigned tilesOfWholeChip = 1472;

std::vector<unsigned> countingFrom(unsigned first, unsigned count) {
  std::vector<unsigned> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

std::unique_ptr<core::GraphPart> topLevelPart(const std::shared_ptr<core::GraphState> &state) {
  return std::make_unique<core::GraphPart>(state, state->target,
                                           countingFrom(0, state->target.getNumTiles()));
}

std::unique_ptr<core::GraphPart> virtualPart(const core::GraphPart &parent, unsigned chips,
                                             std::vector<unsigned> tiles) {
  for (unsigned &tile : tiles)
    tile = parent.topLevelTile(tile);
  if (tiles.empty())
    throw invalid_machine_model("a virtual graph needs at least one tile");
  const Target target = parent.target.createVirtualTarget(chips, tiles.size() / chips);
  return std::make_unique<core::GraphPart>(parent.state, target, std::move(tiles));
}

// Logical tiles snake through the chip in pairs, down one half of a column and up the other.
unsigned physicalTileOf(unsigned tile) {
  constexpr unsigned rows = 23;
  const unsigned block = tile / (2 * rows), step = tile % (2 * rows) / 2;
  const unsigned row = block % 2 ? rows - 1 - step : step;
  return 64 * row + 4 * (block / 2) + 2 * (tile % 2) + block % 2;
}

} // namespace

const core::TensorData &core::GraphState::own(const Tensor &tensor) const {
  if (tensor.getImpl().variables != variables)
    fail<poplar_error>(core::describe(tensor), " belongs to another graph");
  return tensor.getImpl();
}

void core::GraphState::refuseForeign(const char *noun, const void *owner) {
  fail<poplar_error>("the ", noun,
                     owner ? " belongs to another graph" : " was constructed by default, and never assigned");
}

Tensor core::GraphState::whole(const Variable &variable) const {
  const Strip all{nullptr, {variable.elements.begin, variable.elements.size(), 1}};
  Tensor metadata;
  if (variable.metadata.run.length)
    metadata = tensorLike({variables, QUARTER_METADATA, {}, {}}, View::of(variable.metadata, {1}));
  return tensorLike({variables, variable.type, {}, metadata}, View::of(all, variable.shape));
}

core::GraphPart::GraphPart(std::shared_ptr<GraphState> shared, const Target &own, std::vector<unsigned> tiles)
    : state(std::move(shared)), target(own), topLevelTiles(std::move(tiles)),
      ownTiles(state->target.getNumTiles(), noTile) {
  for (unsigned tile = 0; tile < topLevelTiles.size(); ++tile)
    if (std::exchange(ownTiles[topLevelTiles[tile]], tile) != noTile)
      throw invalid_tile_mapping("a virtual graph is given one tile twice");
}

unsigned core::GraphPart::topLevelTile(unsigned tile) const {
  if (tile >= topLevelTiles.size())
    fail<invalid_tile_mapping>("there is no tile ", tile, ": the graph has ", topLevelTiles.size(),
                               ", numbered from 0");
  return topLevelTiles[tile];
}

Graph::Graph() = default;

Graph::Graph(const Target &target, replication_factor replicas) {
  if (target.getNumTiles() == 0)
    throw invalid_machine_model(
        "the target has no tiles: take it from a device, or use Target::createIPUTarget");
  if (replicas == 0 || target.getNumIPUs() % replicas != 0)
    core::fail<graph_replication_error>(+replicas, " replicas cannot share ", target.getNumIPUs(), " IPUs");
  const Target own =
      replicas == 1 ? target
                    : target.createVirtualTarget(target.getNumIPUs() / replicas, target.getTilesPerIPU());
  impl = topLevelPart(std::make_shared<core::GraphState>(own, replicas));
}

Graph::Graph(const Device &device, replication_factor replicas) : Graph(device.getTarget(), replicas) {}
Graph::Graph(std::unique_ptr<core::GraphPart> part) : impl(std::move(part)) {}
Graph::Graph(Graph &&other) noexcept = default;
Graph &Graph::operator=(Graph &&other) noexcept = default;
Graph::~Graph() = default;

core::GraphPart &Graph::getImpl() const {
  if (!impl)
    throw poplar_error("the Graph is empty: it was constructed without a target, or has been moved from");
  return *impl;
}

const Target &Graph::getTarget() const { return getImpl().target; }
unsigned Graph::getReplicationFactor() const { return getImpl().state->replicas; }

Graph Graph::createVirtualGraph(unsigned tilesPerIPU) {
  getTarget().createVirtualTarget(1, tilesPerIPU);
  return createVirtualGraph(countingFrom(0, tilesPerIPU));
}

Graph Graph::createVirtualGraph(unsigned lowerTile, unsigned upperTile) {
  const unsigned perChip = getTarget().getTilesPerIPU();
  if (lowerTile >= upperTile || upperTile > getTarget().getNumTiles())
    core::fail<invalid_tile_mapping>(Interval(lowerTile, upperTile), " is no range of the graph's ",
                                     getTarget().getNumTiles(), " tiles");
  const unsigned chips = (upperTile - 1) / perChip - lowerTile / perChip + 1;
  if (chips > 1 && upperTile - lowerTile != chips * perChip)
    core::fail<invalid_tile_mapping>("the tiles ", Interval(lowerTile, upperTile),
                                     " are neither within one IPU nor whole IPUs of ", perChip);
  return Graph(virtualPart(*impl, chips, countingFrom(lowerTile, upperTile - lowerTile)));
}

Graph Graph::createVirtualGraph(const std::vector<unsigned> &tilesOfEachIPU) {
  const unsigned chips = getTarget().getNumIPUs(), perChip = getTarget().getTilesPerIPU();
  std::vector<unsigned> tiles;
  for (unsigned chip = 0; chip < chips; ++chip)
    for (const unsigned tile : tilesOfEachIPU) {
      if (tile >= perChip)
        core::fail<invalid_tile_mapping>("there is no tile ", tile, ": each IPU of the graph has ", perChip);
      tiles.push_back(chip * perChip + tile);
    }
  return Graph(virtualPart(*impl, chips, std::move(tiles)));
}

Graph Graph::getTopLevelGraph() const { return Graph(topLevelPart(getImpl().state)); }

unsigned Graph::convertTileToTopLevelGraphTile(unsigned tile) const { return getImpl().topLevelTile(tile); }

unsigned Graph::convertTileToGraphTile(const Graph &other, unsigned tile) const {
  const unsigned topLevel = getImpl().topLevelTile(tile);
  if (other.getImpl().state != impl->state || other.impl->ownTiles[topLevel] == core::noTile)
    core::fail<invalid_tile_mapping>("the other graph lacks tile ", tile, " of this one");
  return other.impl->ownTiles[topLevel];
}

unsigned Graph::convertVirtualTileToPhysicalTile(unsigned tile) const {
  const unsigned topLevel = getImpl().topLevelTile(tile), perChip = impl->state->target.getTilesPerIPU();
  return topLevel / perChip * tilesOfWholeChip + physicalTileOf(topLevel % perChip);
}

unsigned Graph::convertPhysicalTileToVirtualTile(unsigned physicalTile) const {
  for (unsigned tile = 0; tile < getTarget().getNumTiles(); ++tile)
    if (convertVirtualTileToPhysicalTile(tile) == physicalTile)
      return tile;
  core::fail<invalid_tile_mapping>("the graph lacks the physical tile ", physicalTile);
}

unsigned Graph::convertPhysicalTileToVirtualTile(unsigned ipu, unsigned physicalTile) const {
  return convertPhysicalTileToVirtualTile(ipu * tilesOfWholeChip + physicalTile);
}

} // namespace poplar
