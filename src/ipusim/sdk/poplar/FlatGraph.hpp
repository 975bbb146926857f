// A graph and its programs as the arrays of ipusim/graph/flat.py. ipusim/bridge/flat_reader.py reads them.
#pragma once

#include "GraphState.hpp"

namespace poplar::core {

class FlatGraph {
public:
  FlatGraph(const GraphState &graph, ArrayRef<program::Program> programs);

  JsonMap head() const; // The small tables, and the names of the parts.
  std::vector<std::string_view> parts() const;

  std::vector<Index> &column(const std::string &name) { return columns[name]; }
  // Equal views get one number.
  Index viewOf(const Strip &strip, std::size_t itemBytes);
  Index viewOf(const Tensor &tensor);
  Index computeSetNumber(unsigned computeSet); // In the order of first use.

  const GraphState &state;
  JsonMap tables;

private:
  void addVariables();
  void addVertices();
  void addRows(unsigned id, Index number);
  Index viewOfLiteral(const Vertex &vertex, const Field &field, const std::string &bytes);
  void addHostEnds();
  Json hostTensors(const std::map<std::string, Tensor> &declared, bool areWritten);

  std::map<std::string, std::vector<Index>> columns;
  std::vector<Index> &runs = column("runs");   // Start, length and step.
  std::vector<Index> &views = column("views"); // The end of its runs, its elements, and the bytes of one.
  std::vector<Index> &rows = column("rows");   // Vertex, field of its class, and view.
  std::unordered_multimap<std::uint64_t, Index> viewsByHash;
  Runs scratch;
  std::deque<Variable> literals; // They follow the graph's own variables.
  std::map<std::tuple<int, const Field *, std::string_view>, Index>
      sharedLiterals; // Views, by tile and value.
  std::vector<unsigned> computeSets;
  std::unordered_map<unsigned, Index> computeSetNumbers;
  std::string initialBytes;
  std::string memberBytes;
};

void addPrograms(FlatGraph &flat, ArrayRef<program::Program> programs);

} // namespace poplar::core
