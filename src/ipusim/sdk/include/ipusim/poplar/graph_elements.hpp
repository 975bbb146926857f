// Handles to what a graph holds, and the enumerations of its calls.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <limits>
#include <string>
#include <utility>

#include "references.hpp"
#include "types.hpp"

namespace poplar {

enum class CodeletFileType { PreprocessedAsmSource, AsmSource, CSource, CppSource, IrSource, Object, Auto };
enum class VariableMappingMethod { NONE, LINEAR };
enum class TensorCloneMethod {
  PRESERVE_ORDER_AND_ALIASES,
  CREATE_NEW_ORDER,
  PRESERVE_ORDER_UNLESS_ALIASES,
  GATHER_AND_PRESERVE_TILE_ORDER_AND_ALIASES,
};
enum class TensorCloneDuplicationMethod { DUPLICATE_BY_OUTER_DIMENSION, DUPLICATE_BY_TILE_CONTIGUOUS_REGION };
enum class ReplicatedStreamMode { REPLICATE, BROADCAST };
enum class DataStreamType { HostToDeviceFIFO, DeviceToHostFIFO, HostToDeviceBuffer, DeviceToHostBuffer };
enum class SyncType { INTERNAL, EXTERNAL, GLOBAL, NONE };
enum class SerializationFormat { Binary, JSON };
enum class FunctionBufferMappingType { REMOTE };

CodeletFileType getCodeletFileType(const char *path);
std::string toString(TensorCloneMethod method);
std::string toString(TensorCloneDuplicationMethod method);

struct replication_factor {
  unsigned value;
  explicit replication_factor(unsigned replicas) : value(replicas) {}
  operator unsigned() const { return value; }
};

namespace core {
class GraphState;

// A number within one graph. `Tag` keeps the kinds apart.
template <class Tag> class Handle {
public:
  Handle() = default;
  Handle(const GraphState *graph, unsigned id) : owner(graph), number(id) {}
  unsigned getId() const { return number; }
  const GraphState *getOwner() const { return owner; }
  friend bool operator==(const Tag &a, const Tag &b) { return a.owner == b.owner && a.number == b.number; }
  friend bool operator!=(const Tag &a, const Tag &b) { return !(a == b); }
  friend bool operator<(const Tag &a, const Tag &b) { return a.number < b.number; }

private:
  const GraphState *owner = nullptr;
  unsigned number = std::numeric_limits<unsigned>::max();
};
} // namespace core

class ComputeSet : public core::Handle<ComputeSet> {
public:
  using Handle::Handle;
};

class Function : public core::Handle<Function> {
public:
  using Handle::Handle;
};

class HostFunction : public core::Handle<HostFunction> {
public:
  using Handle::Handle;
};

class FieldRef;

class VertexRef : public core::Handle<VertexRef> {
public:
  using Handle::Handle;
  FieldRef operator[](StringRef field) const;
};

class FieldRef {
public:
  FieldRef() = default;
  FieldRef(VertexRef owner, StringRef field) : vertex(owner), name(field.cloneAsString()) {}
  FieldRef operator[](std::size_t position) const;
  bool isIndexed() const { return indexed; }

  VertexRef vertex;
  std::string name;
  std::size_t index = 0;

private:
  bool indexed = false;
};

class DataStream : public core::Handle<DataStream> {
public:
  DataStream() = default;
  DataStream(Handle place, std::string name, DataStreamType direction, Type type, std::size_t count,
             ReplicatedStreamMode mode, unsigned replicaCount)
      : Handle(place), text(std::move(name)), way(direction), element(type), length(count), replication(mode),
        replicas(replicaCount) {}

  const std::string &handle() const { return text; }
  DataStreamType type() const { return way; }
  const Type &elementType() const { return element; }
  std::size_t numElements() const { return length; }
  unsigned replicationFactor() const { return replicas; }
  ReplicatedStreamMode replicatedMode() const { return replication; }

private:
  std::string text;
  DataStreamType way = DataStreamType::HostToDeviceFIFO;
  Type element;
  std::size_t length = 0;
  ReplicatedStreamMode replication = ReplicatedStreamMode::REPLICATE;
  unsigned replicas = 1;
};

class RemoteBuffer : public core::Handle<RemoteBuffer> {
public:
  RemoteBuffer() = default;
  RemoteBuffer(Handle place, std::string name, Type type, std::size_t rowLength, std::size_t rowCount)
      : Handle(place), text(std::move(name)), element(type), length(rowLength), rows(rowCount) {}

  const std::string &handle() const { return text; }
  const Type &elementType() const { return element; }
  std::size_t numElements() const { return length; }
  std::size_t getRepeats() const { return rows; }
  bool isRearrangeOnHost() const { return false; }
  bool isOptimisedForMemory() const { return false; }

private:
  std::string text;
  Type element;
  std::size_t length = 0;
  std::size_t rows = 0;
};

} // namespace poplar
