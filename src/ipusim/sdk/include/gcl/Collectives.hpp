// Operations across replicas. docs/pods.md gives their shapes and their order of rounding. Options are
// ignored.
#pragma once

#include <gcl/TileAllocation.hpp>

namespace gcl {

enum class CollectiveOperator { ADD, MEAN, MUL, MIN, MAX, LOGICAL_AND, LOGICAL_OR, SQUARE_ADD, LOCAL };
enum class CommGroupType { ALL, CONSECUTIVE, ORTHOGONAL };

std::ostream &operator<<(std::ostream &out, CollectiveOperator op);
std::istream &operator>>(std::istream &in, CollectiveOperator &op);

/// Members of a consecutive group are `stride` apart. A size of 0 stands for all replicas.
struct CommGroup {
  CommGroup() = default;
  CommGroup(CommGroupType kind, unsigned members, unsigned distance = 1)
      : type(kind), size(members), stride(distance) {}

  CommGroupType type = CommGroupType::ALL;
  unsigned size = 0;
  unsigned stride = 1;
};

// Each may also be called without its group.
#define IPUSIM_COLLECTIVE(Result, name, parameters, arguments)                                               \
  Result name(poplar::Graph &graph, IPUSIM_SPREAD parameters, poplar::program::Sequence &prog,               \
              const CommGroup &group = {}, const poplar::DebugContext &context = {},                         \
              const poplar::OptionFlags &options = {});                                                      \
  inline Result name(poplar::Graph &graph, IPUSIM_SPREAD parameters, poplar::program::Sequence &prog,        \
                     const poplar::DebugContext &context, const poplar::OptionFlags &options = {}) {         \
    return name(graph, IPUSIM_SPREAD arguments, prog, CommGroup(), context, options);                        \
  }
#define IPUSIM_SPREAD(...) __VA_ARGS__

using Tensors = std::vector<poplar::Tensor>;

IPUSIM_COLLECTIVE(poplar::Tensor, allReduceCrossReplica, (const poplar::Tensor &data, CollectiveOperator op),
                  (data, op))
IPUSIM_COLLECTIVE(Tensors, allReduceCrossReplica, (const Tensors &data, CollectiveOperator op), (data, op))
IPUSIM_COLLECTIVE(void, allReduceInPlaceCrossReplica, (const poplar::Tensor &data, CollectiveOperator op),
                  (data, op))
IPUSIM_COLLECTIVE(void, allReduceInPlaceCrossReplica, (const Tensors &data, CollectiveOperator op),
                  (data, op))
IPUSIM_COLLECTIVE(void, allReduceToDestinationCrossReplica,
                  (const poplar::Tensor &data, const poplar::Tensor &destination, CollectiveOperator op),
                  (data, destination, op))
IPUSIM_COLLECTIVE(poplar::Tensor, reduceScatterCrossReplica,
                  (const poplar::Tensor &data, CollectiveOperator op), (data, op))
IPUSIM_COLLECTIVE(void, reduceScatterToDestinationCrossReplica,
                  (const poplar::Tensor &data, const poplar::Tensor &destination, CollectiveOperator op),
                  (data, destination, op))
IPUSIM_COLLECTIVE(void, reduceScatterToDestinationCrossReplica,
                  (const Tensors &data, const Tensors &destinations, CollectiveOperator op),
                  (data, destinations, op))
IPUSIM_COLLECTIVE(poplar::Tensor, allGatherCrossReplica, (const poplar::Tensor &data), (data))
IPUSIM_COLLECTIVE(void, allGatherToDestinationCrossReplica,
                  (const poplar::Tensor &data, const poplar::Tensor &destination), (data, destination))
IPUSIM_COLLECTIVE(void, allGatherToDestinationCrossReplica,
                  (const Tensors &data, const Tensors &destinations), (data, destinations))
IPUSIM_COLLECTIVE(poplar::Tensor, allToAllCrossReplica, (const poplar::Tensor &data), (data))

#undef IPUSIM_COLLECTIVE
#undef IPUSIM_SPREAD

/// The data of each group's member number `root`.
poplar::Tensor broadcastCrossReplica(poplar::Graph &graph, const poplar::Tensor &data,
                                     poplar::program::Sequence &prog, const CommGroup &group = {},
                                     unsigned root = 0, const poplar::DebugContext &context = {},
                                     const poplar::OptionFlags &options = {});

/// Every row of the result is the reduction of the rows of `data`, which has one on each IPU.
poplar::Tensor allReduceWithinReplica(poplar::Graph &graph, const poplar::Tensor &data, CollectiveOperator op,
                                      poplar::program::Sequence &prog,
                                      const poplar::DebugContext &context = {},
                                      const poplar::OptionFlags &options = {});

} // namespace gcl
