// A graph: variables, their tiles, vertices and the ends of streams. Its const calls are safe from several
// threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include "debug_context.hpp"
#include "device.hpp"
#include "estimators.hpp"
#include "graph_elements.hpp"
#include "program.hpp"
#include "tensor.hpp"

namespace poplar {

namespace core {
struct GraphPart;

template <class T> using IfNumber = typename std::enable_if<TypeTraits::isSimpleType<T>(), int>::type;

// Numbers of the host, of any type, that someone else owns.
struct Numbers {
  const void *data;
  std::size_t count;
  TypeTraits traits;
  bool isBroadcast; // Whether one number stands for all.

  template <class T> static Numbers one(const T &value) { return {&value, 1, TypeTraits::make<T>(), true}; }
  template <class T> static Numbers many(const T *values, std::size_t size) {
    return {values, size, TypeTraits::make<T>(), false};
  }
};

std::size_t product(ArrayRef<std::size_t> shape);
} // namespace core

class Graph {
public:
  using TileToTensorMapping = std::vector<std::vector<Interval>>;
  using HostFunctionArgument = std::tuple<Type, std::size_t>;

  // A field's name, with a tensor, a list of tensors or a number.
  class ConnectionDesc {
  public:
    ConnectionDesc(StringRef field, const Tensor &tensor);
    ConnectionDesc(StringRef field, ArrayRef<Tensor> list);
    template <class T, core::IfNumber<T> = 0>
    ConnectionDesc(StringRef field, T value) : ConnectionDesc(field, core::Numbers::one(value)) {}

  private:
    friend class Graph;
    enum class Kind { Tensor, List, Number };
    ConnectionDesc(StringRef field, const core::Numbers &value);

    Kind kind;
    std::string name;
    std::vector<Tensor> tensors;
    std::string number;
    TypeTraits traits{};
  };

  Graph();
  Graph(const Target &target, replication_factor replicas = replication_factor(1));
  Graph(const Device &device, replication_factor replicas = replication_factor(1));
  Graph(Graph &&other) noexcept;
  Graph &operator=(Graph &&other) noexcept;
  ~Graph();
  core::GraphPart &getImpl() const;

  const Target &getTarget() const;
  unsigned getReplicationFactor() const;

  // Virtual graphs share all with their parent, but have some of its tiles, numbered from 0.
  Graph createVirtualGraph(unsigned tilesPerIPU);
  Graph createVirtualGraph(unsigned lowerTile, unsigned upperTile);
  Graph createVirtualGraph(const std::vector<unsigned> &tilesOfEachIPU);
  Graph getTopLevelGraph() const;
  unsigned convertTileToTopLevelGraphTile(unsigned tile) const;
  unsigned convertTileToGraphTile(const Graph &other, unsigned tile) const;
  unsigned convertVirtualTileToPhysicalTile(unsigned tile) const;
  unsigned convertPhysicalTileToVirtualTile(unsigned physicalTile) const;
  unsigned convertPhysicalTileToVirtualTile(unsigned ipu, unsigned physicalTile) const;

  // Codelets. Each gives false if the graph has that file already.
  bool addCodelets(StringRef path, CodeletFileType type = CodeletFileType::Auto, StringRef flags = "",
                   StringRef targetName = "");
  bool addCodelets(StringRef path, CodeletFileType type, StringRef flags, std::ostream &messages,
                   StringRef targetName = "");
  bool addCodelets(ArrayRef<std::string> paths, StringRef flags = "", StringRef targetName = "");
  void addCodelets(std::stringstream &source, StringRef flags = "",
                   CodeletFileType type = CodeletFileType::CppSource, StringRef targetName = "");
  void addCodelets(std::stringstream &source, StringRef flags, std::ostream &messages,
                   CodeletFileType type = CodeletFileType::CppSource, StringRef targetName = "");
  bool hasCodelet(StringRef vertexClass) const;
  std::size_t getMaxFieldDim(StringRef vertexClass, StringRef field, unsigned dimension) const;
  double getMaxVertexFieldValue(StringRef vertexClass, StringRef field) const;

  // Variables. `metadata` is for quarters, which get their own if it is not valid.
  Tensor addVariable(const Type &type, ArrayRef<std::size_t> shape, const DebugContext &context = {});
  Tensor addVariable(const Type &type, ArrayRef<std::size_t> shape, VariableMappingMethod method,
                     const DebugContext &context = {});
  Tensor addVariable(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape,
                     const DebugContext &context = {});
  Tensor addVariable(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape,
                     VariableMappingMethod method, const DebugContext &context = {});
  Tensor getVariable(VariableRef variable) const;
  bool isConstant(VariableRef variable) const;
  Tensor addReplicationIndexConstant(const DebugContext &context = {});

  template <class T, core::IfNumber<T> = 0>
  Tensor addConstant(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape, T value,
                     const DebugContext &context = {}) {
    return constant(type, metadata, shape, core::Numbers::one(value), context);
  }
  template <class T>
  Tensor addConstant(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape, const T *values,
                     const DebugContext &context = {}) {
    return constant(type, metadata, shape, core::Numbers::many(values, core::product(shape)), context);
  }
  template <class T>
  Tensor addConstant(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape,
                     ArrayRef<T> values, const DebugContext &context = {}) {
    return constant(type, metadata, shape, core::Numbers::many(values.data(), values.size()), context);
  }
  template <class T, core::IfNumber<T> = 0>
  Tensor addConstant(const Type &type, ArrayRef<std::size_t> shape, T value,
                     const DebugContext &context = {}) {
    return constant(type, Tensor(), shape, core::Numbers::one(value), context);
  }
  template <class T>
  Tensor addConstant(const Type &type, ArrayRef<std::size_t> shape, const T *values,
                     const DebugContext &context = {}) {
    return constant(type, Tensor(), shape, core::Numbers::many(values, core::product(shape)), context);
  }
  template <class T>
  Tensor addConstant(const Type &type, ArrayRef<std::size_t> shape, ArrayRef<T> values,
                     const DebugContext &context = {}) {
    return constant(type, Tensor(), shape, core::Numbers::many(values.data(), values.size()), context);
  }
  template <class T, class Allocator>
  Tensor addConstant(const Type &type, ArrayRef<std::size_t> shape, const std::vector<T, Allocator> &values,
                     const DebugContext &context = {}) {
    return constant(type, Tensor(), shape, core::Numbers::many(values.data(), values.size()), context);
  }
  Tensor addConstant(const Type &type, ArrayRef<std::size_t> shape, const void *values,
                     const TypeTraits &traits, bool broadcast, const DebugContext &context = {});
  Tensor addConstant(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape,
                     const void *values, const TypeTraits &traits, bool broadcast,
                     const DebugContext &context = {});
  Tensor addConstantHalf(const Type &type, ArrayRef<std::size_t> shape, std::uint16_t bits,
                         const DebugContext &context = {});
  Tensor addConstantHalf(const Type &type, ArrayRef<std::size_t> shape, const std::uint16_t *bits,
                         const DebugContext &context = {});

  template <class T, core::IfNumber<T> = 0> void setInitialValue(const Tensor &tensor, T value) {
    initialise(tensor, core::Numbers::one(value));
  }
  template <class T> void setInitialValue(const Tensor &tensor, ArrayRef<T> values) {
    initialise(tensor, core::Numbers::many(values.data(), values.size()));
  }
  template <class T, class Allocator>
  void setInitialValue(const Tensor &tensor, const std::vector<T, Allocator> &values) {
    initialise(tensor, core::Numbers::many(values.data(), values.size()));
  }
  void setInitialValueHalf(const Tensor &tensor, std::uint16_t bits);
  void setInitialValueHalf(const Tensor &tensor, ArrayRef<std::uint16_t> bits);

  // Clones have the tiles of the original.
  Tensor clone(const Tensor &tensor, const DebugContext &context = {},
               TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);
  Tensor clone(const Type &type, const Tensor &tensor, const DebugContext &context = {},
               TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);
  Tensor clone(const Tensor &metadata, const Tensor &tensor, const DebugContext &context = {},
               TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);
  Tensor clone(const Type &type, const Tensor &metadata, const Tensor &tensor,
               const DebugContext &context = {},
               TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES);
  Tensor cloneN(
      const Tensor &tensor, std::size_t count, const DebugContext &context = {},
      TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES,
      TensorCloneDuplicationMethod duplication = TensorCloneDuplicationMethod::DUPLICATE_BY_OUTER_DIMENSION);
  Tensor cloneN(
      const Type &type, const Tensor &tensor, std::size_t count, const DebugContext &context = {},
      TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES,
      TensorCloneDuplicationMethod duplication = TensorCloneDuplicationMethod::DUPLICATE_BY_OUTER_DIMENSION);
  Tensor cloneN(
      const Type &type, const Tensor &metadata, const Tensor &tensor, std::size_t count,
      const DebugContext &context = {},
      TensorCloneMethod method = TensorCloneMethod::PRESERVE_ORDER_UNLESS_ALIASES,
      TensorCloneDuplicationMethod duplication = TensorCloneDuplicationMethod::DUPLICATE_BY_OUTER_DIMENSION);

  // Mappings and layout. Intervals are of the flattened view.
  void setTileMapping(const Tensor &tensor, unsigned tile);
  void setTileMapping(const Tensor &tensor, const TileToTensorMapping &mapping);
  void setTileMapping(VertexRef vertex, unsigned tile);
  TileToTensorMapping getTileMapping(const Tensor &tensor, bool requireComplete = true,
                                     bool allowExternal = false) const;
  TileToTensorMapping getTileMapping(const Tensor &tensor, bool *isComplete,
                                     bool allowExternal = false) const;
  TileToTensorMapping getVariableTileMapping(const Tensor &tensor) const;
  std::vector<std::vector<Interval>>
  getSortedContiguousRegions(const Tensor &tensor, ArrayRef<Interval> regions,
                             bool removeAliasedIntervals = false,
                             std::vector<std::size_t> *aliases = nullptr) const;
  void reorderToSimplify(Tensor *tensor, ArrayRef<Tensor *> others, bool requireSimplestOrder = true) const;
  Tensor findUnbroadcastTensor(const Tensor &tensor) const;

  // Vertices.
  ComputeSet addComputeSet(const DebugContext &context = {});
  VertexRef addVertex(ComputeSet computeSet, StringRef vertexClass);
  VertexRef addVertex(ComputeSet computeSet, StringRef vertexClass, ArrayRef<ConnectionDesc> connections);
  std::size_t getNumVertices() const;
  void connect(const FieldRef &field, const Tensor &tensor);
  void connect(const FieldRef &field, ArrayRef<Tensor> tensors);
  template <class T, core::IfNumber<T> = 0> void connect(const FieldRef &field, T value) {
    initialise(field, core::Numbers::one(value));
  }
  template <class T, core::IfNumber<T> = 0> void connect(const FieldRef &field, ArrayRef<T> values) {
    setInitialValue(field, values);
  }
  void setFieldSize(const FieldRef &field, std::size_t size);
  std::size_t getFieldSize(const FieldRef &field) const;
  template <class T, core::IfNumber<T> = 0> void setInitialValue(const FieldRef &field, T value) {
    initialise(field, core::Numbers::one(value));
  }
  template <class T> void setInitialValue(const FieldRef &field, ArrayRef<T> values) {
    initialise(field, core::Numbers::many(values.data(), values.size()));
  }
  template <class T, class Allocator>
  void setInitialValue(const FieldRef &field, const std::vector<T, Allocator> &values) {
    initialise(field, core::Numbers::many(values.data(), values.size()));
  }
  template <class T, std::size_t N>
  void setInitialValue(const FieldRef &field, const std::array<T, N> &values) {
    initialise(field, core::Numbers::many(values.data(), N));
  }
  void setInitialValue(const FieldRef &field, const std::vector<bool> &values);
  void setInitialValueHalf(const FieldRef &field, std::uint16_t bits);
  void setInitialValueHalf(const FieldRef &field, ArrayRef<std::uint16_t> bits);

  // Cycles are counted, so estimates are dropped.
  void setPerfEstimate(const VertexRef & /*vertex*/, std::uint64_t /*cycles*/, std::uint64_t /*flops*/ = 0) {}
  void setPerfEstimate(const VertexRef & /*vertex*/, const VertexPerfEstimate & /*estimate*/) {}
  void setCycleEstimate(const VertexRef & /*vertex*/, std::uint64_t /*cycles*/) {}
  void registerPerfEstimator(StringRef /*vertexClass*/, const PerfEstimateFunc & /*estimator*/) {}
  VertexPerfEstimate getPerfEstimate(const VertexRef &vertex) const;

  // The host.
  Function addFunction(const program::Program &body);
  void createHostWrite(StringRef handle, const Tensor &tensor, bool rearrangeOnHost = false);
  void createHostRead(StringRef handle, const Tensor &tensor, bool rearrangeOnHost = false);
  DataStream addHostToDeviceFIFO(StringRef handle, const Type &type, std::size_t count,
                                 ReplicatedStreamMode mode = ReplicatedStreamMode::REPLICATE,
                                 const OptionFlags &options = {});
  DataStream addDeviceToHostFIFO(StringRef handle, const Type &type, std::size_t count,
                                 const OptionFlags &options = {});
  RemoteBuffer addRemoteBuffer(StringRef handle, const Type &type, std::size_t rowLength,
                               std::size_t rows = 1, bool rearrangeOnHost = false,
                               bool optimiseMemory = false);
  HostFunction addHostFunction(StringRef handle, ArrayRef<HostFunctionArgument> inputs,
                               ArrayRef<HostFunctionArgument> outputs);

  // Outlines for people to read: JSON whatever the format, and Graphviz.
  void serialize(std::ostream &out, SerializationFormat format) const;
  void serialize(std::ostream &out, ArrayRef<program::Program> programs, SerializationFormat format) const;
  void outputComputeGraph(std::ostream &out, ArrayRef<program::Program> programs = {}) const;
  void outputVertexGraph(std::ostream &out, ArrayRef<program::Program> programs = {}) const;
  // Not supported.
  void serializeTensors(std::ostream &out, ArrayRef<Tensor> tensors, SerializationFormat format) const;
  std::vector<Tensor> deserializeTensors(std::istream &in, SerializationFormat format);

private:
  explicit Graph(std::unique_ptr<core::GraphPart> part);
  Tensor constant(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape,
                  const core::Numbers &values, const DebugContext &context);
  void initialise(const Tensor &tensor, const core::Numbers &values);
  void initialise(const FieldRef &field, const core::Numbers &values);

  std::unique_ptr<core::GraphPart> impl;
};

// Both are on tile 0.
Tensor createConstantMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &context = {});
Tensor createVariableMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &context = {});

} // namespace poplar
