// Groups of replicas as rings, and the steps that pass rows round them, as in ipusim/ops/rings.py.
#pragma once

#include <gcl/Collectives.hpp>

namespace gcl {

using Members = std::vector<std::vector<unsigned>>; // Of each group.

// As device/built_in/collectives.cpp has them.
enum class Operation : std::uint8_t { add, multiply, minimum, maximum, square, divide };

// What one chip passes round: a row for each member of the group.
struct Lane {
  poplar::Tensor rows;
  unsigned chip;
};

// Rows spread over tiles. Each lane has a tensor of shape {tiles, rows, width}.
class Rows {
public:
  Rows(poplar::Graph &owner, poplar::program::Sequence &steps, const poplar::DebugContext &context,
       std::vector<Lane> given);

  Tensors addBuffers(std::size_t rows, const char *role) const;
  void fill(const Tensors &buffers, const std::vector<unsigned> &order) const;
  // Without the padding.
  Tensors plain(const Tensors &buffers) const;
  void combine(Operation operation, const Tensors &other, const Tensors &own) const;
  void rotate(const Tensors &from, const Tensors &to, const poplar::Tensor &shift, bool isUndone) const;

  static Tensors row(const Tensors &buffers, std::size_t number);

  poplar::Graph &graph;
  poplar::program::Sequence &prog;
  const poplar::DebugContext name;
  const std::vector<Lane> lanes;
  const unsigned size;

private:
  struct Spread {
    std::size_t tiles, words;
  };
  using Connect = std::function<void(const poplar::VertexRef &, std::size_t lane, std::size_t tile)>;

  Spread spreadOf(const Lane &lane) const;
  void step(const char *vertexClass, const char *role, const Connect &connect) const;
};

class Rings {
public:
  Rings(const Rows &spread, const Members &members);

  void square() const;
  void reduce(Operation operation) const;
  void divide() const;
  void gather() const;
  void swap();
  Tensors ownRows() const;
  Tensors allRows() const;

private:
  void send(const Tensors &from, const Tensors &to, unsigned distance = 1) const;

  const Rows rows;
  std::vector<unsigned> order; // Of a group's members, round the ring.
  Members rings;
  poplar::Tensor place;
  Tensors plain, turned;
};

} // namespace gcl
