// Linear mappings: a tensor in order, cut into nearly equal shares, one for each tile.
#pragma once

#include "exceptions.hpp"
#include <ipusim/poplar.hpp>

namespace poputil {

namespace detail {
inline std::size_t quotientUp(std::size_t a, std::size_t b) { return (a + b - 1) / b; }
} // namespace detail

// Shares are whole grains, but for the last. The largest share is as small as the tiles and the minimum
// allow, and as few tiles are used as that takes. With no offset, the list ends at the last tile that is
// used.
inline poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Target &target,
                                                                const std::vector<std::size_t> &shape,
                                                                unsigned minElementsPerTile,
                                                                unsigned grainSize, unsigned offset = 0,
                                                                bool ascendingOrder = true) {
  const std::size_t tiles = target.getNumTiles();
  if (grainSize == 0 || tiles == 0)
    throw poplibs_error("a linear mapping needs a grain size and a number of tiles above 0");
  std::size_t elements = 1;
  for (const std::size_t extent : shape)
    elements *= extent;
  const bool moved = offset != 0 || !ascendingOrder;
  if (elements == 0)
    return poplar::Graph::TileToTensorMapping(moved ? tiles : 0);

  const std::size_t grains = detail::quotientUp(elements, grainSize);
  const std::size_t leastGrains = std::max<std::size_t>(1, detail::quotientUp(minElementsPerTile, grainSize));
  const std::size_t mostShares = std::min(tiles, std::max<std::size_t>(1, grains / leastGrains));
  const std::size_t shares = detail::quotientUp(grains, detail::quotientUp(grains, mostShares));

  poplar::Graph::TileToTensorMapping mapping(moved ? tiles : shares);
  std::size_t begin = 0;
  for (std::size_t share = 0; share < shares; ++share) {
    const std::size_t shareGrains = grains / shares + (share < grains % shares ? 1 : 0);
    const std::size_t end = std::min(elements, begin + shareGrains * grainSize);
    const std::size_t place = (share + offset) % tiles;
    mapping[ascendingOrder ? place : tiles - 1 - place].emplace_back(begin, end);
    begin = end;
  }
  return mapping;
}

inline poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Graph &graph,
                                                                const std::vector<std::size_t> &shape,
                                                                unsigned minElementsPerTile,
                                                                unsigned grainSize, unsigned offset = 0,
                                                                bool ascendingOrder = true) {
  return calcLinearTileMapping(graph.getTarget(), shape, minElementsPerTile, grainSize, offset,
                               ascendingOrder);
}

// The grain is the type's vector width, and a tile gets 128 bytes or more.
inline poplar::Graph::TileToTensorMapping
calcLinearTileMapping(const poplar::Target &target, const std::vector<std::size_t> &shape,
                      const poplar::Type &elementType, unsigned offset = 0, bool ascendingOrder = true) {
  const auto least = static_cast<unsigned>(detail::quotientUp(128, target.getTypeSize(elementType)));
  const auto grain = static_cast<unsigned>(target.getVectorWidth(elementType));
  return calcLinearTileMapping(target, shape, least, grain, offset, ascendingOrder);
}

inline poplar::Graph::TileToTensorMapping calcLinearTileMapping(const poplar::Graph &graph,
                                                                const poplar::Tensor &tensor,
                                                                unsigned offset = 0,
                                                                bool ascendingOrder = true) {
  return calcLinearTileMapping(graph.getTarget(), tensor.shape(), tensor.elementType(), offset,
                               ascendingOrder);
}

// Also gives the tile after the last one that is used.
inline std::pair<poplar::Graph::TileToTensorMapping, unsigned>
calcLinearTileMappingAndNewOffset(const poplar::Graph &graph, const poplar::Tensor &tensor,
                                  unsigned offset = 0) {
  const std::size_t tiles = graph.getTarget().getNumTiles();
  const std::size_t used = calcLinearTileMapping(graph, tensor).size();
  auto mapping = calcLinearTileMapping(graph, tensor, offset);
  mapping.resize(tiles);
  return {std::move(mapping), static_cast<unsigned>((offset + used) % tiles)};
}

inline void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        unsigned minElementsPerTile, unsigned grainSize, unsigned offset,
                                        bool ascendingOrder = true) {
  graph.setTileMapping(tensor, calcLinearTileMapping(graph, tensor.shape(), minElementsPerTile, grainSize,
                                                     offset, ascendingOrder));
}

inline void mapTensorLinearlyWithOffset(poplar::Graph &graph, const poplar::Tensor &tensor,
                                        unsigned offset = 0, bool ascendingOrder = true) {
  graph.setTileMapping(tensor, calcLinearTileMapping(graph, tensor, offset, ascendingOrder));
}

inline void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor, unsigned minElementsPerTile,
                              unsigned grainSize) {
  mapTensorLinearlyWithOffset(graph, tensor, minElementsPerTile, grainSize, 0);
}

inline void mapTensorLinearly(poplar::Graph &graph, const poplar::Tensor &tensor) {
  mapTensorLinearlyWithOffset(graph, tensor);
}

// How many more elements the fullest tile has than an even spread would give it.
inline unsigned getTileImbalance(const poplar::Graph::TileToTensorMapping &mapping,
                                 unsigned minElementsPerTile = 0, unsigned grainSize = 1) {
  if (mapping.empty())
    return 0;
  std::size_t total = 0, fullest = 0;
  for (const auto &intervals : mapping) {
    std::size_t share = 0;
    for (const poplar::Interval &interval : intervals)
      share += interval.size();
    total += share;
    fullest = std::max(fullest, share);
  }
  const auto even =
      std::max<std::size_t>({detail::quotientUp(total, mapping.size()), minElementsPerTile, grainSize});
  return static_cast<unsigned>(fullest - std::min(fullest, even));
}

inline unsigned getTileImbalance(const poplar::Graph &graph, const poplar::Tensor &tensor,
                                 unsigned minElementsPerTile = 0, unsigned grainSize = 1) {
  return getTileImbalance(graph.getTileMapping(tensor), minElementsPerTile, grainSize);
}

} // namespace poputil
