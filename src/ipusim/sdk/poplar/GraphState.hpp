// All that a graph holds. Its virtual graphs share it.
#pragma once

#include <ipusim/poplar/graph.hpp>

#include "Codelets.hpp"
#include "Variables.hpp"

namespace poplar::core {

// Elements of the graph, or else values that become a constant once the vertex's tile is certain.
struct Row {
  Strip strip;
  std::size_t bytes = 0;
  int literal = -1; // Its place among the graph's.
  bool isSet = false;
};

// What one field of one vertex is connected to: one row, or those of a nested field.
struct Connection {
  std::vector<Row> rows;
  bool isSet = false;
};

struct Vertex {
  const VertexClass *declared;
  unsigned computeSet;
  int tile;
  std::size_t firstConnection; // One follows for each field.
  std::size_t firstMemberByte;
};

struct ComputeSetData {
  std::string name;
  std::vector<unsigned> vertices;
};

struct HostFunctionData {
  std::string name;
  std::vector<Graph::HostFunctionArgument> inputs;
  std::vector<Graph::HostFunctionArgument> outputs;
};

struct InitialValue {
  Tensor tensor;
  std::string bytes;
};

class GraphState {
public:
  GraphState(const Target &ofReplica, unsigned count)
      : target(ofReplica), replicas(count), codelets(ofReplica.getTargetArchString()) {}

  // Each throws if it is given something of another graph, or of none.
  const TensorData &own(const Tensor &tensor) const;
  template <class Tag> unsigned own(const Handle<Tag> &handle, const char *noun) const {
    if (handle.getOwner() != this)
      refuseForeign(noun, handle.getOwner());
    return handle.getId();
  }

  Tensor whole(const Variable &variable) const;
  std::string describe(unsigned vertex) const;

  const Target target;
  const unsigned replicas;
  std::vector<Index> replicaIndices; // Elements.
  const std::shared_ptr<Variables> variables = std::make_shared<Variables>();
  std::vector<InitialValue> initialValues;

  mutable Codelets codelets;
  std::vector<ComputeSetData> computeSets;
  std::vector<Vertex> vertices;
  std::deque<Connection> connections;
  std::string memberBytes;
  std::vector<std::string> literals;
  std::vector<program::Program> functions;

  std::map<std::string, Tensor> hostWrites;
  std::map<std::string, Tensor> hostReads;
  std::vector<DataStream> streams;
  std::vector<RemoteBuffer> remoteBuffers;
  std::vector<HostFunctionData> hostFunctions;
  std::set<std::string> handles; // Of those three, each after its noun.

private:
  [[noreturn]] static void refuseForeign(const char *noun, const void *owner);
};

// A graph or a virtual graph.
struct GraphPart {
  GraphPart(std::shared_ptr<GraphState> shared, const Target &own, std::vector<unsigned> tiles);

  unsigned topLevelTile(unsigned tile) const; // Throws invalid_tile_mapping.

  std::shared_ptr<GraphState> state;
  Target target;
  std::vector<unsigned> topLevelTiles;
  std::vector<int> ownTiles; // The reverse, with noTile for those that it lacks.
};

// Host numbers as the bytes of `count` elements.
std::string deviceBytes(const Type &type, QuarterMetadata metadata, const Numbers &values, std::size_t count);

} // namespace poplar::core
