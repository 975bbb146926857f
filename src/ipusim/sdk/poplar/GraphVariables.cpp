// A graph's calls that add variables and constants, and give them values.
#include <ipusim/poplar/conversions.hpp>

#include "GraphState.hpp"
#include "Text.hpp"
#include "Types.hpp"

namespace poplar {
namespace {

core::Strip metadataStrip(const core::GraphState &state, const Tensor &metadata) {
  if (state.own(metadata).type != QUARTER_METADATA || metadata.numElements() != 1)
    core::fail<type_error>("metadata is one QUARTER_METADATA, not ", core::describe(metadata));
  return core::stripOf(metadata);
}

// What the metadata is known to hold when the program starts.
QuarterMetadata knownMetadata(const core::GraphState &state, const Tensor &metadata) {
  std::uint8_t byte = 0;
  if (!metadata.valid() || metadata.getConstantValue(&byte))
    return QuarterMetadata(byte);
  for (auto initial = state.initialValues.rbegin(); initial != state.initialValues.rend(); ++initial)
    if (initial->bytes.size() == 1 && initial->tensor.intersectsWith(metadata))
      return QuarterMetadata(initial->bytes[0]);
  throw tensor_creation_error("numbers cannot become quarters while their metadata has no value");
}

// Bits of halves, as numbers that need no conversion.
core::Numbers halfBits(const std::uint16_t *bits, std::size_t count, bool isBroadcast) {
  return {bits, count, TypeTraits::make<IeeeHalf>(), isBroadcast};
}

// Even shares of whole vectors, and no tile gets only a few bytes.
Graph::TileToTensorMapping linearMapping(const Target &target, const Tensor &tensor) {
  constexpr std::size_t leastGrains = 16;
  const std::size_t size = tensor.numElements(), grain = target.getVectorWidth(tensor.elementType());
  const std::size_t grains = (size + grain - 1) / grain;
  const std::size_t tiles = std::clamp<std::size_t>(grains / leastGrains, 1, target.getNumTiles());
  const auto edge = [&](std::size_t tile) {
    return std::min(size, (tile * grains + tiles - 1) / tiles * grain);
  };
  Graph::TileToTensorMapping mapping(tiles);
  for (std::size_t tile = 0; tile < tiles; ++tile)
    mapping[tile].emplace_back(edge(tile), edge(tile + 1));
  return mapping;
}

} // namespace

std::string core::deviceBytes(const Type &type, QuarterMetadata metadata, const Numbers &values,
                              std::size_t count) {
  std::string bytes(count * sizeOf(type), '\0');
  // A byte is taken as the bits of a quarter.
  const bool isRaw = type == QUARTER && values.traits.size == 1;
  toDevice(isRaw ? UNSIGNED_CHAR : type, metadata, values.data, values.traits,
           values.isBroadcast ? std::min<std::size_t>(count, 1) : count, bytes.data());
  for (std::size_t at = sizeOf(type); values.isBroadcast && at < bytes.size(); at += sizeOf(type))
    std::memcpy(&bytes[at], bytes.data(), sizeOf(type));
  return bytes;
}

Tensor Graph::addVariable(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape,
                          VariableMappingMethod method, const DebugContext &context) {
  core::GraphState &state = *getImpl().state;
  Tensor scale = type.requiresMetadata() ? metadata : Tensor();
  if (type.requiresMetadata() && !scale.valid())
    scale = createVariableMetadataTensor(*this, QuarterMetadata::Format::F152, 0, {context, "metadata"});
  const core::Strip scaleStrip = scale.valid() ? metadataStrip(state, scale) : core::Strip();
  core::Variable &variable = state.variables->add(context.getPathName(), type, shape);
  variable.metadata = scaleStrip;
  Tensor tensor = state.whole(variable);
  if (scale.valid()) // It keeps the shape that it was given in.
    tensor = core::tensorLike({state.variables, type, {}, scale}, tensor.getImpl().view);
  if (method == VariableMappingMethod::LINEAR)
    setTileMapping(tensor, linearMapping(getTarget(), tensor));
  return tensor;
}

Tensor Graph::addVariable(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape,
                          const DebugContext &context) {
  return addVariable(type, metadata, shape, VariableMappingMethod::NONE, context);
}

Tensor Graph::addVariable(const Type &type, ArrayRef<std::size_t> shape, VariableMappingMethod method,
                          const DebugContext &context) {
  return addVariable(type, Tensor(), shape, method, context);
}

Tensor Graph::addVariable(const Type &type, ArrayRef<std::size_t> shape, const DebugContext &context) {
  return addVariable(type, Tensor(), shape, VariableMappingMethod::NONE, context);
}

Tensor Graph::getVariable(VariableRef variable) const {
  const core::GraphState &state = *getImpl().state;
  if (variable.id >= state.variables->all.size())
    core::fail<index_error>("the graph has no variable ", variable.id);
  return state.whole(state.variables->all[variable.id]);
}

bool Graph::isConstant(VariableRef variable) const {
  getVariable(variable);
  return impl->state->variables->all[variable.id].isConstant;
}

Tensor Graph::addReplicationIndexConstant(const DebugContext &context) {
  Tensor index = addConstant(UNSIGNED_INT, {}, 0U, context);
  impl->state->replicaIndices.push_back(impl->state->variables->all.back().elements.begin);
  return index;
}

Tensor Graph::constant(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape,
                       const core::Numbers &values, const DebugContext &context) {
  core::GraphState &state = *getImpl().state;
  const std::size_t size = core::product(shape);
  if (!values.isBroadcast && values.count != size)
    core::fail<tensor_creation_error>("a constant of shape ", core::braced(shape), " is given ", values.count,
                                      " values");
  Tensor scale = type.requiresMetadata() ? metadata : Tensor();
  if (type.requiresMetadata() && !scale.valid())
    scale = createConstantMetadataTensor(*this, QuarterMetadata::Format::F152, 0, {context, "metadata"});
  // Zero and raw bits mean the same under any metadata.
  const bool needsScale =
      scale.valid() && values.traits.size > 1 &&
      core::deviceBytes(BOOL, {}, values, values.isBroadcast ? 1 : size).find('\1') != std::string::npos;
  std::string bytes = core::deviceBytes(type, needsScale ? knownMetadata(state, scale) : QuarterMetadata(),
                                        values, values.isBroadcast ? 1 : size);
  Tensor tensor = addVariable(type, scale, shape, context);
  state.variables->all.back().isConstant = true;
  state.variables->all.back().bytes = std::move(bytes);
  return tensor;
}

Tensor Graph::addConstant(const Type &type, const Tensor &metadata, ArrayRef<std::size_t> shape,
                          const void *values, const TypeTraits &traits, bool broadcast,
                          const DebugContext &context) {
  return constant(type, metadata, shape, {values, core::product(shape), traits, broadcast}, context);
}

Tensor Graph::addConstant(const Type &type, ArrayRef<std::size_t> shape, const void *values,
                          const TypeTraits &traits, bool broadcast, const DebugContext &context) {
  return addConstant(type, Tensor(), shape, values, traits, broadcast, context);
}

Tensor Graph::addConstantHalf(const Type &type, ArrayRef<std::size_t> shape, std::uint16_t bits,
                              const DebugContext &context) {
  return constant(type, Tensor(), shape, halfBits(&bits, 1, true), context);
}

Tensor Graph::addConstantHalf(const Type &type, ArrayRef<std::size_t> shape, const std::uint16_t *bits,
                              const DebugContext &context) {
  return constant(type, Tensor(), shape, halfBits(bits, core::product(shape), false), context);
}

void Graph::initialise(const Tensor &tensor, const core::Numbers &values) {
  core::GraphState &state = *getImpl().state;
  const core::TensorData &data = state.own(tensor);
  if (tensor.containsConstant())
    core::fail<poplar_error>("cannot set the initial value of ", core::describe(tensor),
                             ": it is a constant");
  if (!values.isBroadcast && values.count != tensor.numElements())
    core::fail<poplar_error>(core::describe(tensor), " is given ", values.count, " initial values");
  const QuarterMetadata metadata =
      values.traits.size > 1 ? knownMetadata(state, data.metadata) : QuarterMetadata();
  state.initialValues.push_back(
      {tensor, core::deviceBytes(data.type, metadata, values, tensor.numElements())});
}

void Graph::setInitialValueHalf(const Tensor &tensor, std::uint16_t bits) {
  initialise(tensor, halfBits(&bits, 1, true));
}

void Graph::setInitialValueHalf(const Tensor &tensor, ArrayRef<std::uint16_t> bits) {
  initialise(tensor, halfBits(bits.data(), bits.size(), false));
}

void Graph::setInitialValueHalf(const FieldRef &field, std::uint16_t bits) {
  initialise(field, halfBits(&bits, 1, true));
}

void Graph::setInitialValueHalf(const FieldRef &field, ArrayRef<std::uint16_t> bits) {
  initialise(field, halfBits(bits.data(), bits.size(), false));
}

Tensor createConstantMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &context) {
  Tensor metadata =
      graph.addConstant(QUARTER_METADATA, {1}, QuarterMetadata(format, scale).getBinary(), context);
  graph.setTileMapping(metadata, 0);
  return metadata;
}

Tensor createVariableMetadataTensor(Graph &graph, QuarterMetadata::Format format, int scale,
                                    const DebugContext &context) {
  Tensor metadata = graph.addVariable(QUARTER_METADATA, {1}, context);
  graph.setTileMapping(metadata, 0);
  graph.setInitialValue(metadata, QuarterMetadata(format, scale).getBinary());
  return metadata;
}

} // namespace poplar
