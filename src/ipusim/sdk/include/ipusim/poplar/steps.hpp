// Steps that read and set what tiles hold besides memory: cycle counters, floating-point control and seeds.
#pragma once

#include <vector>

#include "graph.hpp"

namespace poplar {

// Each reading is two UNSIGNED_INT, low word first. cycleCount times all that the sequence holds so far.
Tensor cycleCount(Graph &graph, program::Sequence &sequence, unsigned tile, SyncType sync,
                  const DebugContext &context = {});
Tensor cycleCount(Graph &graph, program::Sequence &sequence, unsigned tile, const DebugContext &context = {});
Tensor cycleStamp(Graph &graph, program::Sequence &sequence, unsigned tile, SyncType sync,
                  const DebugContext &context = {});
Tensor cycleStamp(Graph &graph, program::Sequence &sequence, unsigned tile, const DebugContext &context = {});
std::vector<Tensor> cycleStamp(Graph &graph, program::Sequence &sequence, const std::vector<unsigned> &tiles,
                               SyncType sync, const DebugContext &context = {});
std::vector<Tensor> cycleStamp(Graph &graph, program::Sequence &sequence, const std::vector<unsigned> &tiles,
                               const DebugContext &context = {});

struct FloatingPointBehaviour {
  bool inv = true;   // Trap on an invalid operation,
  bool div0 = true;  // on division by zero,
  bool oflo = true;  // and on overflow.
  bool esr = true;   // Round stochastically.
  bool nanoo = true; // A half that overflows is NaN.

  FloatingPointBehaviour() = default;
  FloatingPointBehaviour(bool invalid, bool divide, bool overflow, bool stochastic, bool nanOnOverflow)
      : inv(invalid), div0(divide), oflo(overflow), esr(stochastic), nanoo(nanOnOverflow) {}
  FloatingPointBehaviour operator!() const { return {!inv, !div0, !oflo, !esr, !nanoo}; }
};

// On each tile of the graph. A saved state is one word for each tile.
void setFloatingPointBehaviour(Graph &graph, program::Sequence &sequence,
                               const FloatingPointBehaviour &behaviour, const DebugContext &context = {});
void setFloatingPointBehaviour(Graph &graph, program::Sequence &sequence, const Tensor &saved,
                               const DebugContext &context = {});
void setStochasticRounding(Graph &graph, program::Sequence &sequence, bool enable,
                           const DebugContext &context = {});
Tensor getFloatingPointBehaviour(Graph &graph, program::Sequence &sequence, const DebugContext &context = {});
Tensor getAndModifyFloatingPointBehaviour(Graph &graph, program::Sequence &sequence,
                                          const FloatingPointBehaviour &clear,
                                          const FloatingPointBehaviour &set,
                                          const DebugContext &context = {});

// Metadata that a step works out, on tile 0. A format is an UNSIGNED_CHAR, and a scale a SIGNED_CHAR.
Tensor createVariableMetadataTensor(Graph &graph, const Tensor &format, const Tensor &scale,
                                    program::Sequence &sequence, const DebugContext &context = {});
Tensor createVariableMetadataTensor(Graph &graph, QuarterMetadata::Format format, const Tensor &scale,
                                    program::Sequence &sequence, const DebugContext &context = {});
Tensor createVariableMetadataTensor(Graph &graph, const Tensor &format, int scale,
                                    program::Sequence &sequence, const DebugContext &context = {});

// The state of each worker's generator, of shape {tiles, 6, 4}.
Tensor getHwSeeds(Graph &graph, program::Sequence &sequence, const DebugContext &context = {});
void setHwSeeds(Graph &graph, const Tensor &seeds, program::Sequence &sequence,
                const DebugContext &context = {});

} // namespace poplar
