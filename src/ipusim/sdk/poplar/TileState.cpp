// Steps on cycle counters, floating-point control, metadata and seeds. Each runs one of ipusim's built-in
// vertices.
#include <ipusim/poplar/steps.hpp>

#include <numeric>

#include "Text.hpp"
#include "Variables.hpp"

namespace poplar {
namespace {

using TileFields = std::vector<std::pair<const char *, Tensor>>; // Each has a row for each tile.
using SharedFields = std::vector<std::pair<const char *, std::uint32_t>>;

constexpr std::size_t counterWords = 2, seedWords = 4;

std::vector<unsigned> everyTile(const Graph &graph) {
  std::vector<unsigned> tiles(graph.getTarget().getNumTiles());
  std::iota(tiles.begin(), tiles.end(), 0);
  return tiles;
}

Tensor wordsOnTiles(Graph &graph, const std::vector<unsigned> &tiles, std::size_t words,
                    const DebugContext &name) {
  Tensor table = graph.addVariable(UNSIGNED_INT, {tiles.size(), words}, name);
  for (std::size_t row = 0; row < tiles.size(); ++row)
    graph.setTileMapping(table[row], tiles[row]);
  return table;
}

Tensor givenWords(const Graph &graph, const Tensor &tensor, std::size_t words, const char *call) {
  const std::size_t tiles = graph.getTarget().getNumTiles();
  if (tensor.elementType() != UNSIGNED_INT || tensor.numElements() != tiles * words)
    core::fail<type_error>(call, " takes ", words, " unsigned int for each of ", tiles, " tiles, not ",
                           core::describe(tensor));
  return tensor.reshape({tiles, words});
}

program::Execute builtInStep(Graph &graph, const char *vertexClass, const std::vector<unsigned> &tiles,
                             const TileFields &fields, const SharedFields &values, const DebugContext &name) {
  const ComputeSet computeSet = graph.addComputeSet(name);
  for (std::size_t row = 0; row < tiles.size(); ++row) {
    const VertexRef vertex = graph.addVertex(computeSet, std::string("poplar_rt::") + vertexClass);
    graph.setTileMapping(vertex, tiles[row]);
    for (const auto &[field, table] : fields)
      graph.connect(vertex[field], table[row]);
    for (const auto &[field, value] : values)
      graph.setInitialValue(vertex[field], value);
  }
  return program::Execute(computeSet);
}

std::uint32_t controlWord(const Graph &graph, const FloatingPointBehaviour &chosen) {
  return graph.getTarget().makeFpIctlValue(chosen.inv, chosen.div0, chosen.oflo, chosen.esr, chosen.nanoo);
}

void modifyControl(Graph &graph, program::Sequence &sequence, std::uint32_t clear, std::uint32_t set,
                   const DebugContext &name) {
  sequence.add(builtInStep(graph, "ModifyFloatingPoint", everyTile(graph), {},
                           {{"clear", clear}, {"set", set}}, name));
}

} // namespace

// Every step ends on all tiles at once, so none needs a barrier of its own.
Tensor cycleCount(Graph &graph, program::Sequence &sequence, unsigned tile, const DebugContext &context) {
  return cycleCount(graph, sequence, tile, SyncType::INTERNAL, context);
}

Tensor cycleCount(Graph &graph, program::Sequence &sequence, unsigned tile, SyncType sync,
                  const DebugContext &context) {
  const DebugContext name(context, "cycleCount");
  const Tensor start = wordsOnTiles(graph, {tile}, counterWords, {name, "start"});
  const Tensor cycles = wordsOnTiles(graph, {tile}, counterWords, name);
  const program::Sync barrier(sync, name);
  sequence = program::Sequence{
      barrier, builtInStep(graph, "CycleStamp", {tile}, {{"stamp", start}}, {}, {name, "start"}), sequence,
      barrier,
      builtInStep(graph, "CyclesSince", {tile}, {{"start", start}, {"cycles", cycles}}, {}, {name, "end"})};
  return cycles[0];
}

std::vector<Tensor> cycleStamp(Graph &graph, program::Sequence &sequence, const std::vector<unsigned> &tiles,
                               SyncType sync, const DebugContext &context) {
  const DebugContext name(context, "cycleStamp");
  const Tensor stamps = wordsOnTiles(graph, tiles, counterWords, name);
  sequence.add(program::Sync(sync, name));
  sequence.add(builtInStep(graph, "CycleStamp", tiles, {{"stamp", stamps}}, {}, name));
  std::vector<Tensor> rows;
  rows.reserve(tiles.size());
  for (std::size_t row = 0; row < tiles.size(); ++row)
    rows.push_back(stamps[row]);
  return rows;
}

std::vector<Tensor> cycleStamp(Graph &graph, program::Sequence &sequence, const std::vector<unsigned> &tiles,
                               const DebugContext &context) {
  return cycleStamp(graph, sequence, tiles, SyncType::INTERNAL, context);
}

Tensor cycleStamp(Graph &graph, program::Sequence &sequence, unsigned tile, const DebugContext &context) {
  return cycleStamp(graph, sequence, tile, SyncType::INTERNAL, context);
}

Tensor cycleStamp(Graph &graph, program::Sequence &sequence, unsigned tile, SyncType sync,
                  const DebugContext &context) {
  return cycleStamp(graph, sequence, std::vector<unsigned>{tile}, sync, context)[0];
}

void setFloatingPointBehaviour(Graph &graph, program::Sequence &sequence,
                               const FloatingPointBehaviour &behaviour, const DebugContext &context) {
  modifyControl(graph, sequence, controlWord(graph, {}), controlWord(graph, behaviour),
                {context, "setFloatingPointBehaviour"});
}

void setFloatingPointBehaviour(Graph &graph, program::Sequence &sequence, const Tensor &saved,
                               const DebugContext &context) {
  const char *call = "setFloatingPointBehaviour";
  const TileFields fields{{"saved", givenWords(graph, saved, 1, call)}};
  sequence.add(builtInStep(graph, "RestoreFloatingPoint", everyTile(graph), fields, {}, {context, call}));
}

void setStochasticRounding(Graph &graph, program::Sequence &sequence, bool enable,
                           const DebugContext &context) {
  const std::uint32_t bit = controlWord(graph, {false, false, false, true, false});
  modifyControl(graph, sequence, bit, enable ? bit : 0, {context, "setStochasticRounding"});
}

Tensor getAndModifyFloatingPointBehaviour(Graph &graph, program::Sequence &sequence,
                                          const FloatingPointBehaviour &clear,
                                          const FloatingPointBehaviour &set, const DebugContext &context) {
  const DebugContext name(context, "getAndModifyFloatingPointBehaviour");
  const Tensor old = wordsOnTiles(graph, everyTile(graph), 1, name);
  const SharedFields masks{{"clear", controlWord(graph, clear)}, {"set", controlWord(graph, set)}};
  sequence.add(builtInStep(graph, "SwapFloatingPoint", everyTile(graph), {{"old", old}}, masks, name));
  return old.flatten();
}

Tensor getFloatingPointBehaviour(Graph &graph, program::Sequence &sequence, const DebugContext &context) {
  const FloatingPointBehaviour nothing = !FloatingPointBehaviour();
  return getAndModifyFloatingPointBehaviour(graph, sequence, nothing, nothing, context);
}

Tensor createVariableMetadataTensor(Graph &graph, const Tensor &format, const Tensor &scale,
                                    program::Sequence &sequence, const DebugContext &context) {
  const DebugContext name(context, "metadata");
  Tensor metadata = graph.addVariable(QUARTER_METADATA, {1}, name);
  graph.setTileMapping(metadata, 0);
  const TileFields fields{{"format", format.flatten()}, {"scale", scale.flatten()}, {"metadata", metadata}};
  sequence.add(builtInStep(graph, "MakeMetadata", {0}, fields, {}, name));
  return metadata;
}

Tensor createVariableMetadataTensor(Graph &graph, QuarterMetadata::Format format, const Tensor &scale,
                                    program::Sequence &sequence, const DebugContext &context) {
  return createVariableMetadataTensor(graph, graph.addConstant(UNSIGNED_CHAR, {}, format), scale, sequence,
                                      context);
}

Tensor createVariableMetadataTensor(Graph &graph, const Tensor &format, int scale,
                                    program::Sequence &sequence, const DebugContext &context) {
  return createVariableMetadataTensor(graph, format, graph.addConstant(SIGNED_CHAR, {}, scale), sequence,
                                      context);
}

Tensor getHwSeeds(Graph &graph, program::Sequence &sequence, const DebugContext &context) {
  const DebugContext name(context, "getHwSeeds");
  const std::size_t workers = graph.getTarget().getNumWorkerContexts();
  const Tensor seeds = wordsOnTiles(graph, everyTile(graph), workers * seedWords, name);
  sequence.add(builtInStep(graph, "GetSeeds", everyTile(graph), {{"seeds", seeds}}, {}, name));
  return seeds.reshapePartial(1, 2, {workers, seedWords});
}

void setHwSeeds(Graph &graph, const Tensor &seeds, program::Sequence &sequence, const DebugContext &context) {
  const char *call = "setHwSeeds";
  const TileFields fields{
      {"seeds", givenWords(graph, seeds, graph.getTarget().getNumWorkerContexts() * seedWords, call)}};
  sequence.add(builtInStep(graph, "SetSeeds", everyTile(graph), fields, {}, {context, call}));
}

} // namespace poplar
