#include "Rings.hpp"

namespace gcl {
namespace {

using poplar::Tensor;
using poplar::VertexRef;
using poplar::program::Copy;

constexpr std::size_t wordBytes = 8, leastWords = 6;

std::size_t dividedUp(std::size_t count, std::size_t parts) { return (count + parts - 1) / parts; }

Tensor asRows(const Tensor &buffer) { return buffer.dimShuffle({1, 0, 2}).flatten(1, 3); }

Tensor reordered(const Tensor &rows, const std::vector<unsigned> &order) {
  return concat(rows.slices(order));
}

Tensor joined(Tensors parts) {
  for (Tensor &part : parts)
    part = part.flatten();
  return concat(parts);
}

} // namespace

Rows::Rows(poplar::Graph &owner, poplar::program::Sequence &steps, const poplar::DebugContext &context,
           std::vector<Lane> given)
    : graph(owner), prog(steps), name(context.getPathName()), lanes(std::move(given)),
      size(lanes[0].rows.dim(0)) {}

Rows::Spread Rows::spreadOf(const Lane &lane) const {
  const poplar::Target &target = graph.getTarget();
  const std::size_t words =
      dividedUp(lane.rows.dim(1) * target.getTypeSize(lane.rows.elementType()), wordBytes);
  const std::size_t each = std::max(dividedUp(words, target.getTilesPerIPU()), std::min(words, leastWords));
  return {dividedUp(words, each), each};
}

Tensors Rows::addBuffers(std::size_t rows, const char *role) const {
  Tensors buffers;
  for (const Lane &lane : lanes) {
    const auto [tiles, words] = spreadOf(lane);
    const poplar::Type type = lane.rows.elementType();
    const std::size_t width = words * wordBytes / graph.getTarget().getTypeSize(type);
    buffers.push_back(graph.addVariable(type, {tiles, rows, width}, {name, role}));
    for (unsigned tile = 0; tile < tiles; ++tile)
      graph.setTileMapping(buffers.back()[tile], lane.chip * graph.getTarget().getTilesPerIPU() + tile);
  }
  return buffers;
}

void Rows::fill(const Tensors &buffers, const std::vector<unsigned> &order) const {
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    const Tensor &given = lanes[lane].rows, whole = asRows(buffers[lane]);
    const Tensor zero = graph.addConstant(given.elementType(), {1, 1}, 0, {name, "padding"});
    graph.setTileMapping(zero, lanes[lane].chip * graph.getTarget().getTilesPerIPU());
    const Tensor padding = zero.broadcast(size, 0).broadcast(whole.dim(1) - given.dim(1), 1);
    prog.add(Copy(concat(reordered(given, order), padding, 1), whole, false, name));
  }
}

Tensors Rows::plain(const Tensors &buffers) const {
  Tensors rows;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane)
    rows.push_back(asRows(buffers[lane]).slice(0, lanes[lane].rows.dim(1), 1));
  return rows;
}

Tensors Rows::row(const Tensors &buffers, std::size_t number) {
  Tensors rows;
  for (const Tensor &buffer : buffers)
    rows.push_back(buffer.slice(number % buffer.dim(1), number % buffer.dim(1) + 1, 1));
  return rows;
}

void Rows::step(const char *vertexClass, const char *role, const Connect &connect) const {
  const poplar::ComputeSet set = graph.addComputeSet({name, role});
  const std::string whole = std::string("poplar_rt::") + vertexClass + "<" +
                            lanes[0].rows.elementType().toString().cloneAsString() + ">";
  for (std::size_t lane = 0; lane < lanes.size(); ++lane)
    for (std::size_t tile = 0; tile < spreadOf(lanes[lane]).tiles; ++tile) {
      const VertexRef vertex = graph.addVertex(set, whole);
      graph.setTileMapping(vertex, std::size_t{lanes[lane].chip} * graph.getTarget().getTilesPerIPU() + tile);
      connect(vertex, lane, tile);
    }
  prog.add(poplar::program::Execute(set));
}

void Rows::combine(Operation operation, const Tensors &other, const Tensors &own) const {
  static const char *const roles[] = {"add", "multiply", "minimum", "maximum", "square", "divide"};
  step("CombineRows", roles[static_cast<int>(operation)],
       [&](const VertexRef &vertex, std::size_t lane, std::size_t tile) {
         graph.connect(vertex["other"], other[lane][tile].flatten());
         graph.connect(vertex["own"], own[lane][tile].flatten());
         graph.setInitialValue(vertex["words"], spreadOf(lanes[lane]).words * own[lane].dim(1));
         graph.setInitialValue(vertex["operation"], static_cast<unsigned>(operation));
         graph.setInitialValue(vertex["divisor"], size);
       });
}

void Rows::rotate(const Tensors &from, const Tensors &to, const Tensor &shift, bool isUndone) const {
  step("RotateRows", "turn", [&](const VertexRef &vertex, std::size_t lane, std::size_t tile) {
    graph.connect(vertex["in"], from[lane][tile].flatten());
    graph.connect(vertex["out"], to[lane][tile].flatten());
    graph.connect(vertex["shift"], shift);
    graph.setInitialValue(vertex["rows"], size);
    graph.setInitialValue(vertex["words"], spreadOf(lanes[lane]).words);
    graph.setInitialValue(vertex["isUndone"], isUndone);
  });
}

Rings::Rings(const Rows &spread, const Members &members)
    : rows(spread), rings(members), plain(rows.addBuffers(rows.size, "rows")),
      turned(rows.addBuffers(rows.size, "turned rows")) {
  poplar::Graph &graph = rows.graph;
  std::vector<unsigned> places(graph.getReplicationFactor());
  for (unsigned each = 0; each < rows.size; ++each) {
    order.push_back(2 * each < rows.size ? 2 * each : 2 * (rows.size - each) - 1);
    for (std::size_t group = 0; group < members.size(); ++group) {
      rings[group][each] = members[group][order[each]];
      places[rings[group][each]] = each;
    }
  }
  const Tensor table =
      graph.addConstant<unsigned>(poplar::UNSIGNED_INT, {places.size()}, places, {rows.name, "places"});
  const Tensor index = graph.addReplicationIndexConstant({rows.name, "replica"});
  place = graph.addVariable(poplar::UNSIGNED_INT, {}, {rows.name, "place"});
  const poplar::ComputeSet set = graph.addComputeSet({rows.name, "find place"});
  const unsigned tile = rows.lanes[0].chip * graph.getTarget().getTilesPerIPU();
  for (const Tensor &each : {table, index, place})
    graph.setTileMapping(each, tile);
  graph.setTileMapping(
      graph.addVertex(set, "poplar_rt::OwnEntry", {{"table", table}, {"replica", index}, {"entry", place}}),
      tile);
  rows.prog.add(poplar::program::Execute(set));
  rows.fill(plain, order);
  rows.rotate(plain, turned, place, false);
}

void Rings::send(const Tensors &from, const Tensors &to, unsigned distance) const {
  std::map<unsigned, unsigned> receivers;
  for (const std::vector<unsigned> &ring : rings)
    for (unsigned each = 0; each < rows.size; ++each)
      receivers[ring[each]] = ring[(each + distance) % rows.size];
  rows.prog.add(poplar::program::CrossReplicaCopy(joined(from), joined(to), receivers, {rows.name, "send"}));
}

void Rings::square() const { rows.combine(Operation::square, turned, turned); }

void Rings::reduce(Operation operation) const {
  const Tensors received = rows.addBuffers(1, "received");
  for (unsigned row = rows.size - 1; row > 0; --row) {
    send(Rows::row(turned, row), received);
    rows.combine(operation, received, Rows::row(turned, row - 1));
  }
}

void Rings::divide() const { rows.combine(Operation::divide, Rows::row(turned, 0), Rows::row(turned, 0)); }

void Rings::gather() const {
  for (unsigned row = rows.size; row > 1; --row)
    send(Rows::row(turned, row), Rows::row(turned, row - 1));
}

void Rings::swap() {
  rows.prog.add(Copy(joined(Rows::row(turned, 0)), joined(Rows::row(plain, 0)), false, rows.name));
  for (unsigned row = 1; row < rows.size; ++row)
    send(Rows::row(turned, row), Rows::row(plain, rows.size - row), row);
  plain.swap(turned);
}

Tensors Rings::ownRows() const { return rows.plain(Rows::row(turned, 0)); }

Tensors Rings::allRows() const {
  rows.rotate(turned, plain, place, true);
  std::vector<unsigned> back(rows.size);
  for (unsigned each = 0; each < rows.size; ++each)
    back[order[each]] = each;
  Tensors found = rows.plain(plain);
  for (Tensor &each : found)
    each = reordered(each, back);
  return found;
}

} // namespace gcl
