#include <gcl/TileAllocation.hpp>

#include <numeric>

namespace gcl {

// Our links to the host are as quick from any tiles, so the choice is the plainest.
unsigned getMinIoTiles(const poplar::Graph &graph) {
  return std::min(32U, graph.getTarget().getTilesPerIPU());
}

std::vector<unsigned> perIPUTiles(const poplar::Graph &graph, unsigned offset, unsigned count,
                                  bool /*sorted*/, bool /*tilePairs*/) {
  const unsigned tiles = graph.getTarget().getTilesPerIPU();
  if (offset > tiles || count > tiles - offset)
    throw poplar::invalid_tile_mapping("perIPUTiles is asked for more than the " + std::to_string(tiles) +
                                       " tiles of an IPU");
  std::vector<unsigned> chosen(count);
  std::iota(chosen.begin(), chosen.end(), offset);
  return chosen;
}

} // namespace gcl
