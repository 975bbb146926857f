// The names of Graphcore's library for reading profiles, so that programs that mention it can be built.
// ipusim does not write the profiles that it reads, so every call throws.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace pva {

struct Unavailable : std::runtime_error {
  explicit Unavailable(const std::string &function)
      : std::runtime_error("pva::" + function +
                           " is not available: ipusim has no libpva. "
                           "Engine::printProfileSummary prints its own profile") {}
};

class VertexType {
public:
  std::string name() const { throw Unavailable("VertexType::name"); }
  std::uint64_t size() const { throw Unavailable("VertexType::size"); }
};

class VertexInstances {
public:
  VertexType type() const { throw Unavailable("VertexInstances::type"); }
  std::uint64_t count() const { throw Unavailable("VertexInstances::count"); }
};

class ComputeSet {
public:
  std::string name() const { throw Unavailable("ComputeSet::name"); }
  std::vector<VertexInstances> vertices() const { throw Unavailable("ComputeSet::vertices"); }
  std::vector<std::uint64_t> cyclesByTile() const { throw Unavailable("ComputeSet::cyclesByTile"); }
  std::vector<std::uint64_t> estimatedCyclesByTile() const {
    throw Unavailable("ComputeSet::estimatedCyclesByTile");
  }
};

class Variable {
public:
  std::string name() const { throw Unavailable("Variable::name"); }
  std::uint64_t bytes() const { throw Unavailable("Variable::bytes"); }
  bool alwaysLive() const { throw Unavailable("Variable::alwaysLive"); }
};

class ProgramVisitor;

class Program {
public:
  enum class Type { Sequence, Repeat, OnTileExecute, DoExchange };

  void accept(ProgramVisitor &) const { throw Unavailable("Program::accept"); }
  std::size_t _id() const { throw Unavailable("Program::_id"); }
  std::string name() const { throw Unavailable("Program::name"); }
  Type type() const { throw Unavailable("Program::type"); }
  std::vector<std::shared_ptr<Program>> children() const { throw Unavailable("Program::children"); }
  std::vector<Variable> vars() const { throw Unavailable("Program::vars"); }
};

class OnTileExecuteProgram : public Program {};
class DoExchangeProgram : public Program {};

class ProgramVisitor {
public:
  virtual ~ProgramVisitor() = default;
  virtual void visitOnTileExecute(const OnTileExecuteProgram &) {}
  virtual void visitDoExchange(const DoExchangeProgram &) {}
};

class MemoryOverlap {
public:
  std::uint64_t nonOverlapped() const { throw Unavailable("MemoryOverlap::nonOverlapped"); }
  std::uint64_t overlapped() const { throw Unavailable("MemoryOverlap::overlapped"); }
};

class CategoryMemory {
public:
  MemoryOverlap nonInterleaved() const { throw Unavailable("CategoryMemory::nonInterleaved"); }
  MemoryOverlap interleaved() const { throw Unavailable("CategoryMemory::interleaved"); }
  MemoryOverlap overflowed() const { throw Unavailable("CategoryMemory::overflowed"); }
  std::uint64_t total() const { throw Unavailable("CategoryMemory::total"); }
};

class TileCategories {
public:
  CategoryMemory internalExchangeCode() const { throw Unavailable("TileCategories::internalExchangeCode"); }
  CategoryMemory vertexInstanceState() const { throw Unavailable("TileCategories::vertexInstanceState"); }
  CategoryMemory copyDescriptor() const { throw Unavailable("TileCategories::copyDescriptor"); }
  CategoryMemory vectorListDescriptor() const { throw Unavailable("TileCategories::vectorListDescriptor"); }
  CategoryMemory vertexFieldData() const { throw Unavailable("TileCategories::vertexFieldData"); }
};

class MemoryWithAndWithoutGaps {
public:
  std::uint64_t excludingGaps() const { throw Unavailable("MemoryWithAndWithoutGaps::excludingGaps"); }
  std::uint64_t includingGaps() const { throw Unavailable("MemoryWithAndWithoutGaps::includingGaps"); }
};

class TileMemory {
public:
  MemoryWithAndWithoutGaps total() const { throw Unavailable("TileMemory::total"); }
  TileCategories category() const { throw Unavailable("TileMemory::category"); }
  std::vector<VertexInstances> vertices() const { throw Unavailable("TileMemory::vertices"); }
};

class Tile {
public:
  TileMemory memory() const { throw Unavailable("Tile::memory"); }
};

class Graph {
public:
  std::uint64_t numVertices() const { throw Unavailable("Graph::numVertices"); }
  std::uint64_t numComputeSets() const { throw Unavailable("Graph::numComputeSets"); }
};

class CompilationReport {
public:
  Graph graph() const { throw Unavailable("CompilationReport::graph"); }
  std::vector<Tile> tiles() const { throw Unavailable("CompilationReport::tiles"); }
  std::vector<ComputeSet> computeSets() const { throw Unavailable("CompilationReport::computeSets"); }
  std::vector<std::shared_ptr<Program>> programs() const { throw Unavailable("CompilationReport::programs"); }
};

class ExecutionStep {
public:
  std::shared_ptr<Program> program() const { throw Unavailable("ExecutionStep::program"); }
  std::vector<ComputeSet> computeSets() const { throw Unavailable("ExecutionStep::computeSets"); }
  std::vector<std::uint64_t> cyclesByTile() const { throw Unavailable("ExecutionStep::cyclesByTile"); }
};

class ExecutionReport {
public:
  std::vector<ExecutionStep> steps() const { throw Unavailable("ExecutionReport::steps"); }
};

class Report {
public:
  CompilationReport compilation() const { throw Unavailable("Report::compilation"); }
  ExecutionReport execution() const { throw Unavailable("Report::execution"); }
};

inline Report openReport(const std::string &, const std::string & = {}) { throw Unavailable("openReport"); }

} // namespace pva
