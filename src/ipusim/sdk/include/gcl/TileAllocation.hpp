// Choosing tiles to set aside for input and output.
#pragma once

#include <ipusim/poplar.hpp>

namespace gcl {

unsigned getMinIoTiles(const poplar::Graph &graph);

/// `count` tiles of an IPU, after the first `offset`. Ranges that do not overlap share no tile.
std::vector<unsigned> perIPUTiles(const poplar::Graph &graph, unsigned offset, unsigned count,
                                  bool sorted = true, bool tilePairs = true);

} // namespace gcl
