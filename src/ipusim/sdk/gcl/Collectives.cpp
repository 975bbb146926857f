#include <numeric>

#include "Rings.hpp"

namespace gcl {
namespace {

using poplar::DebugContext;
using poplar::Graph;
using poplar::OptionFlags;
using poplar::Tensor;
using poplar::program::Copy;
using poplar::program::Sequence;

const char *const operatorNames[] = {"ADD",         "MEAN",       "MUL",        "MIN",  "MAX",
                                     "LOGICAL_AND", "LOGICAL_OR", "SQUARE_ADD", "LOCAL"};

Members membersOf(const Graph &graph, const CommGroup &group) {
  const unsigned replicas = graph.getReplicationFactor();
  const bool isAll = group.type == CommGroupType::ALL || group.size == 0;
  const unsigned size = isAll ? replicas : group.size;
  const unsigned stride = isAll                                     ? 1
                          : group.type == CommGroupType::ORTHOGONAL ? replicas / size
                                                                    : group.stride;
  if (stride == 0 || replicas % (std::uint64_t{size} * stride) != 0)
    throw poplar::graph_replication_error(std::to_string(replicas) +
                                          " replicas do not make whole groups of " + std::to_string(size) +
                                          ", " + std::to_string(stride) + " apart");
  Members members(replicas / size);
  for (unsigned replica = 0; replica < replicas; ++replica)
    members[replica / (size * stride) * stride + replica % stride].push_back(replica);
  return members;
}

// For each chip that holds any of a vector, the intervals there.
std::map<unsigned, std::vector<poplar::Interval>> sharesOf(const Graph &graph, const Tensor &vector) {
  bool isComplete = false;
  const auto mapping = graph.getTileMapping(vector, &isComplete);
  std::map<unsigned, std::vector<poplar::Interval>> shares;
  if (!isComplete && vector.numElements())
    return {{0, {{0, vector.numElements()}}}};
  for (unsigned tile = 0; tile < mapping.size(); ++tile)
    for (const poplar::Interval &interval : mapping[tile])
      shares[tile / graph.getTarget().getTilesPerIPU()].push_back(interval);
  for (auto &share : shares)
    std::sort(share.second.begin(), share.second.end());
  return shares;
}

// As a type that the vertices have.
Tensor numbersOf(const Tensor &tensor) {
  const poplar::Type type = tensor.elementType();
  if (type == poplar::BOOL || type == poplar::QUARTER)
    return tensor.reinterpret(poplar::UNSIGNED_CHAR);
  if (type == poplar::CHAR || type == poplar::LONG || type == poplar::UNSIGNED_LONG)
    return tensor.reinterpret(type == poplar::CHAR   ? poplar::SIGNED_CHAR
                              : type == poplar::LONG ? poplar::INT
                                                     : poplar::UNSIGNED_INT);
  return tensor;
}

Operation operationOf(CollectiveOperator op, const poplar::Type &type) {
  const bool isLogical = op == CollectiveOperator::LOGICAL_AND || op == CollectiveOperator::LOGICAL_OR;
  const bool isExtreme = op == CollectiveOperator::MIN || op == CollectiveOperator::MAX;
  if (type == poplar::QUARTER || (!isExtreme && isLogical != (type == poplar::BOOL)))
    throw poplar::type_error(std::string("the collective operator ") + operatorNames[static_cast<int>(op)] +
                             " does not take " + type.toString().cloneAsString());
  if (op == CollectiveOperator::MIN || op == CollectiveOperator::LOGICAL_AND)
    return Operation::minimum;
  if (op == CollectiveOperator::MAX || op == CollectiveOperator::LOGICAL_OR)
    return Operation::maximum;
  return op == CollectiveOperator::MUL ? Operation::multiply : Operation::add;
}

void expectSize(const Tensor &destination, std::size_t count) {
  if (destination.numElements() != count)
    throw poplar::poplar_error("a collective gives " + std::to_string(count) +
                               " elements, but its destination has " +
                               std::to_string(destination.numElements()));
}

// LOCAL leaves each replica with its own values.
Rings reduced(Graph &graph, const Tensor &data, CollectiveOperator op, Sequence &prog, const CommGroup &group,
              const DebugContext &name) {
  const Members members = membersOf(graph, group);
  const std::size_t size = members[0].size();
  const Tensor vector = numbersOf(data).flatten();
  std::vector<Lane> lanes;
  for (const auto &[chip, intervals] : sharesOf(graph, vector)) {
    const Tensor part = concat(vector.slices(intervals)),
                 zero = graph.addConstant(vector.elementType(), {1}, 0, {name, "padding"});
    graph.setTileMapping(zero, chip * graph.getTarget().getTilesPerIPU());
    const std::size_t length = (part.numElements() + size - 1) / size;
    lanes.push_back(
        {concat(part, zero.broadcast(length * size - part.numElements(), 0)).reshape({size, length}), chip});
  }
  Rings rings({graph, prog, name, lanes}, members);
  if (op == CollectiveOperator::SQUARE_ADD)
    rings.square();
  if (op != CollectiveOperator::LOCAL)
    rings.reduce(operationOf(op, data.elementType()));
  if (op == CollectiveOperator::MEAN)
    rings.divide();
  return rings;
}

// Both tensors have a row for each member.
void rearrange(Graph &graph, const Tensor &data, const Tensor &destination, bool isSwap, Sequence &prog,
               const Members &members, const DebugContext &name) {
  expectSize(destination, data.numElements());
  const std::vector<std::size_t> shape{data.dim(0), data.numElements() / data.dim(0)};
  const Tensor from = numbersOf(data).reshape(shape), to = numbersOf(destination).reshape(shape);
  if (destination.hasMetadata())
    prog.add(Copy(data.getMetadata(), destination.getMetadata()));
  std::vector<Lane> lanes;
  Tensors parts;
  for (const auto &[chip, intervals] : sharesOf(graph, from[0])) {
    lanes.push_back({concat(from.slices(intervals, 1), 1), chip});
    parts.push_back(concat(to.slices(intervals, 1), 1));
  }
  if (lanes.empty())
    return;
  Rings rings({graph, prog, name, lanes}, members);
  isSwap ? rings.swap() : rings.gather();
  prog.add(Copy(concat(rings.allRows(), 1), concat(parts, 1), false, name));
}

Tensor resultLike(Graph &graph, const Tensor &model, const DebugContext &name) {
  bool isComplete = false;
  graph.getTileMapping(model, &isComplete);
  return isComplete ? graph.clone(model, name)
                    : graph.addVariable(model.elementType(), model.shape(),
                                        poplar::VariableMappingMethod::LINEAR, name);
}

Tensor repeated(const Tensor &tensor, std::size_t count) { return tensor.expand({0}).broadcast(count, 0); }

} // namespace

std::ostream &operator<<(std::ostream &out, CollectiveOperator op) {
  return out << operatorNames[static_cast<int>(op)];
}

std::istream &operator>>(std::istream &in, CollectiveOperator &op) {
  std::string word;
  in >> word;
  const auto *const found = std::find(std::begin(operatorNames), std::end(operatorNames), word);
  if (found == std::end(operatorNames))
    throw poplar::poplar_error("there is no collective operator '" + word + "'");
  op = static_cast<CollectiveOperator>(found - operatorNames);
  return in;
}

void allReduceToDestinationCrossReplica(Graph &graph, const Tensor &data, const Tensor &destination,
                                        CollectiveOperator op, Sequence &prog, const CommGroup &group,
                                        const DebugContext &context, const OptionFlags & /*options*/) {
  const DebugContext name(context, "allReduce");
  expectSize(destination, data.numElements());
  if (op == CollectiveOperator::LOCAL || data.numElements() == 0)
    return prog.add(Copy(data, destination, false, name));
  const Rings rings = reduced(graph, data, op, prog, group, name);
  rings.gather();
  const Tensors rows = rings.allRows();
  auto each = rows.begin();
  for (const auto &share : sharesOf(graph, data.flatten())) {
    const Tensor part = concat(numbersOf(destination).flatten().slices(share.second));
    prog.add(Copy((each++)->flatten().slice(0, part.numElements()), part, false, name));
  }
}

Tensor allReduceCrossReplica(Graph &graph, const Tensor &data, CollectiveOperator op, Sequence &prog,
                             const CommGroup &group, const DebugContext &context,
                             const OptionFlags &options) {
  Tensor result = resultLike(graph, data, {context, "allReduce"});
  allReduceToDestinationCrossReplica(graph, data, result, op, prog, group, context, options);
  return result;
}

Tensors allReduceCrossReplica(Graph &graph, const Tensors &data, CollectiveOperator op, Sequence &prog,
                              const CommGroup &group, const DebugContext &context,
                              const OptionFlags &options) {
  Tensors results;
  for (const Tensor &each : data)
    results.push_back(allReduceCrossReplica(graph, each, op, prog, group, context, options));
  return results;
}

void allReduceInPlaceCrossReplica(Graph &graph, const Tensor &data, CollectiveOperator op, Sequence &prog,
                                  const CommGroup &group, const DebugContext &context,
                                  const OptionFlags &options) {
  allReduceToDestinationCrossReplica(graph, data, data, op, prog, group, context, options);
}

void allReduceInPlaceCrossReplica(Graph &graph, const Tensors &data, CollectiveOperator op, Sequence &prog,
                                  const CommGroup &group, const DebugContext &context,
                                  const OptionFlags &options) {
  for (const Tensor &each : data)
    allReduceInPlaceCrossReplica(graph, each, op, prog, group, context, options);
}

Tensor reduceScatterCrossReplica(Graph &graph, const Tensor &data, CollectiveOperator op, Sequence &prog,
                                 const CommGroup &group, const DebugContext &context,
                                 const OptionFlags & /*options*/) {
  const DebugContext name(context, "reduceScatter");
  if (data.numElements() == 0)
    return graph.clone(data.flatten(), name);
  const Tensor own = concat(reduced(graph, data, op, prog, group, name).ownRows(), 1).flatten();
  const Tensor result = graph.clone(own, name, poplar::TensorCloneMethod::CREATE_NEW_ORDER);
  prog.add(Copy(own, result, false, name));
  return result.reinterpret(data.elementType());
}

void reduceScatterToDestinationCrossReplica(Graph &graph, const Tensor &data, const Tensor &destination,
                                            CollectiveOperator op, Sequence &prog, const CommGroup &group,
                                            const DebugContext &context, const OptionFlags &options) {
  prog.add(Copy(reduceScatterCrossReplica(graph, data, op, prog, group, context, options), destination, false,
                context));
}

void reduceScatterToDestinationCrossReplica(Graph &graph, const Tensors &data, const Tensors &destinations,
                                            CollectiveOperator op, Sequence &prog, const CommGroup &group,
                                            const DebugContext &context, const OptionFlags &options) {
  for (std::size_t each = 0; each < data.size(); ++each)
    reduceScatterToDestinationCrossReplica(graph, data[each], destinations.at(each), op, prog, group, context,
                                           options);
}

void allGatherToDestinationCrossReplica(Graph &graph, const Tensor &data, const Tensor &destination,
                                        Sequence &prog, const CommGroup &group, const DebugContext &context,
                                        const OptionFlags & /*options*/) {
  const Members members = membersOf(graph, group);
  rearrange(graph, repeated(data, members[0].size()), destination, false, prog, members,
            {context, "allGather"});
}

void allGatherToDestinationCrossReplica(Graph &graph, const Tensors &data, const Tensors &destinations,
                                        Sequence &prog, const CommGroup &group, const DebugContext &context,
                                        const OptionFlags &options) {
  for (std::size_t each = 0; each < data.size(); ++each)
    allGatherToDestinationCrossReplica(graph, data[each], destinations.at(each), prog, group, context,
                                       options);
}

Tensor allGatherCrossReplica(Graph &graph, const Tensor &data, Sequence &prog, const CommGroup &group,
                             const DebugContext &context, const OptionFlags &options) {
  Tensor result =
      resultLike(graph, repeated(data, membersOf(graph, group)[0].size()), {context, "allGather"});
  allGatherToDestinationCrossReplica(graph, data, result, prog, group, context, options);
  return result;
}

Tensor allToAllCrossReplica(Graph &graph, const Tensor &data, Sequence &prog, const CommGroup &group,
                            const DebugContext &context, const OptionFlags & /*options*/) {
  const Members members = membersOf(graph, group);
  if (data.rank() == 0 || data.dim(0) != members[0].size())
    throw poplar::poplar_error("allToAllCrossReplica needs a row for each of a group's " +
                               std::to_string(members[0].size()) + " replicas");
  Tensor result = resultLike(graph, data, {context, "allToAll"});
  rearrange(graph, data, result, true, prog, members, {context, "allToAll"});
  return result;
}

Tensor broadcastCrossReplica(Graph &graph, const Tensor &data, Sequence &prog, const CommGroup &group,
                             unsigned root, const DebugContext &context, const OptionFlags &options) {
  Tensor result = resultLike(graph, data, {context, "broadcast"});
  prog.add(
      Copy(allGatherCrossReplica(graph, data, prog, group, context, options)[root], result, false, context));
  return result;
}

Tensor allReduceWithinReplica(Graph &graph, const Tensor &data, CollectiveOperator op, Sequence &prog,
                              const DebugContext &context, const OptionFlags & /*options*/) {
  const DebugContext name(context, "allReduce");
  Tensor result = resultLike(graph, data, name);
  if (op == CollectiveOperator::LOCAL || data.numElements() == 0) {
    prog.add(Copy(data, result, false, name));
    return result;
  }
  // Each chip reduces a part of every row, in the order of the rows.
  const std::size_t count = data.dim(0), length = data.numElements() / count,
                    chips = graph.getTarget().getNumIPUs();
  std::vector<Lane> lanes;
  for (unsigned chip = 0; chip < std::min(chips, length); ++chip) {
    const std::size_t parts = std::min(chips, length);
    lanes.push_back({numbersOf(data)
                         .reshape({count, length})
                         .slice(chip * length / parts, (chip + 1) * length / parts, 1),
                     chip});
  }
  const Rows rows(graph, prog, name, lanes);
  const Tensors buffers = rows.addBuffers(count, "rows"), total = Rows::row(buffers, 0);
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  rows.fill(buffers, order);
  if (op == CollectiveOperator::SQUARE_ADD)
    rows.combine(Operation::square, buffers, buffers);
  for (std::size_t row = 1; row < count; ++row)
    rows.combine(operationOf(op, data.elementType()), Rows::row(buffers, row), total);
  if (op == CollectiveOperator::MEAN)
    rows.combine(Operation::divide, total, total);
  prog.add(Copy(concat(rows.plain(total), 1).broadcast(count, 0), numbersOf(result), false, name));
  return result;
}

} // namespace gcl
