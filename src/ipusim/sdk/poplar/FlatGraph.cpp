#include "FlatGraph.hpp"

#include "Text.hpp"
#include "Types.hpp"

namespace poplar::core {
namespace {

// Numbers things as they first come, and lists them for the child.
template <class Key> class Numbering {
public:
  template <class Describe> Index operator()(const Key &key, const Describe &describe) {
    const auto [entry, isNew] = numbers.try_emplace(key, list.size());
    if (isNew)
      list.emplace_back(describe());
    return entry->second;
  }

  JsonList list;

private:
  std::map<Key, Index> numbers;
};

Json argumentList(const std::vector<Graph::HostFunctionArgument> &arguments) {
  JsonList list;
  for (const auto &[type, count] : arguments)
    list.emplace_back(JsonList{factsOf(type).dtype, count});
  return list;
}

} // namespace

FlatGraph::FlatGraph(const GraphState &graph, ArrayRef<program::Program> programs) : state(graph) {
  tables["target"] = JsonList{state.target.getTargetArchString().cloneAsString(),
                              state.target.getTilesPerIPU(), state.target.getNumIPUs()};
  tables["replicas"] = state.replicas;
  tables["replica_indices"] = JsonList(state.replicaIndices.begin(), state.replicaIndices.end());
  addPrograms(*this, programs);
  addVertices();
  addHostEnds();
  addVariables();
}

JsonMap FlatGraph::head() const {
  JsonMap all = tables;
  JsonList names{"initial_bytes", "member_bytes"};
  for (const auto &[name, values] : columns)
    names.emplace_back(name);
  all["parts"] = names;
  return all;
}

std::vector<std::string_view> FlatGraph::parts() const {
  std::vector<std::string_view> all{initialBytes, memberBytes};
  for (const auto &[name, values] : columns)
    all.emplace_back(reinterpret_cast<const char *>(values.data()), values.size() * sizeof(Index));
  return all;
}

Index FlatGraph::viewOf(const Strip &strip, std::size_t itemBytes) {
  scratch.clear();
  strip.appendRunsTo(scratch);

  std::uint64_t hash = itemBytes;
  const std::size_t first = runs.size();
  for (const Run &run : scratch)
    for (const Index number : {run.start, run.length, run.step}) {
      hash = ((hash << 5 | hash >> 59) ^ number) * 0x9e3779b97f4a7c15;
      runs.push_back(number);
    }
  for (auto [candidate, end] = viewsByHash.equal_range(hash); candidate != end; ++candidate) {
    const Index *view = &views[3 * candidate->second];
    const auto begin = runs.begin() + (candidate->second ? 3 * view[-3] : 0);
    if (std::equal(begin, runs.begin() + 3 * view[0], runs.begin() + first, runs.end())) {
      runs.resize(first);
      return candidate->second;
    }
  }
  views.insert(views.end(),
               {static_cast<Index>(runs.size() / 3), strip.run.length, static_cast<Index>(itemBytes)});
  return viewsByHash.emplace(hash, views.size() / 3 - 1)->second;
}

Index FlatGraph::viewOf(const Tensor &tensor) {
  return viewOf(state.own(tensor).view.flat(), sizeOf(tensor.elementType()));
}

Index FlatGraph::computeSetNumber(unsigned computeSet) {
  const auto [entry, isNew] = computeSetNumbers.try_emplace(computeSet, computeSets.size());
  if (isNew)
    computeSets.push_back(computeSet);
  return entry->second;
}

void FlatGraph::addVariables() {
  Numbering<std::string_view> names;
  Numbering<std::vector<std::size_t>> shapes;
  std::vector<Index> &table = column("variables"), &initial = column("initial_views"),
                     &tiles = column("tiles");
  const auto add = [&](const Variable &variable) {
    const Index size = variable.elements.size(), item = static_cast<Index>(sizeOf(variable.type));
    table.insert(table.end(), {names(variable.name, [&] { return variable.name; }),
                               shapes(variable.shape, [&] { return jsonList(variable.shape); }),
                               variable.elements.begin, size, item, variable.isConstant});
    if (!variable.isConstant || size == 0)
      return;
    initial.push_back(viewOf({nullptr, {variable.elements.begin, size, 1}}, item));
    for (std::size_t done = 0; done < static_cast<std::size_t>(size * item); done += variable.bytes.size())
      initialBytes += variable.bytes;
  };
  std::for_each(state.variables->all.begin(), state.variables->all.end(), add);
  std::for_each(literals.begin(), literals.end(), add);
  for (const InitialValue &value : state.initialValues) {
    initial.push_back(viewOf(value.tensor));
    initialBytes += value.bytes;
  }
  for (const auto &[first, tile] : state.variables->tiles)
    tiles.insert(tiles.end(), {first, tile});
  tables["names"] = names.list;
  tables["shapes"] = shapes.list;
}

void FlatGraph::addVertices() {
  Numbering<const VertexClass *> classes;
  JsonList names;
  std::vector<Index> &table = column("vertices");
  for (const unsigned computeSet : computeSets) {
    for (const unsigned id : state.computeSets[computeSet].vertices) {
      const Vertex &vertex = state.vertices[id];
      if (vertex.tile == noTile)
        fail<invalid_tile_mapping>(state.describe(id), " is on no tile: use setTileMapping");
      addRows(id, static_cast<Index>(table.size() / 3));
      table.insert(table.end(), {classes(vertex.declared, [&] { return vertex.declared->name; }),
                                 static_cast<Index>(names.size()), vertex.tile});
      memberBytes.append(state.memberBytes, vertex.firstMemberByte, vertex.declared->memberBytes);
    }
    names.emplace_back(state.computeSets[computeSet].name);
  }
  tables["classes"] = classes.list;
  tables["compute_sets"] = names;
}

// The constant is on no tile, so the lowering gives it to its vertices. One may write its plain fields.
Index FlatGraph::viewOfLiteral(const Vertex &vertex, const Field &field, const std::string &bytes) {
  const auto [shared, isNew] = sharedLiterals.try_emplace({vertex.tile, &field, bytes});
  if (!isNew && !field.isPlain)
    return shared->second;
  const std::deque<Variable> &earlier = literals.empty() ? state.variables->all : literals;
  const Index base = earlier.empty() ? 0 : earlier.back().elements.end + 1;
  const std::size_t item = sizeOf(field.scalarType), count = bytes.size() / item;
  const Stretch elements{base, base + static_cast<Index>(count)};
  literals.push_back(
      {vertex.declared->name + "." + field.name, field.scalarType, {count}, elements, true, bytes, {}});
  return shared->second = viewOf({nullptr, {base, elements.size(), 1}}, item);
}

void FlatGraph::addRows(unsigned id, Index number) {
  const Vertex &vertex = state.vertices[id];
  for (unsigned place = 0; place < vertex.declared->fields.size(); ++place) {
    const Field &field = vertex.declared->fields[place];
    const Connection &connection = state.connections[vertex.firstConnection + place];
    if (field.isMember)
      continue;
    // A vector that the host never sizes is empty, and so is a list of rows.
    if (!connection.isSet && !field.isNested && !field.isPlain)
      fail<graph_connection_error>("field ", inQuotes(field.name), " of ", state.describe(id),
                                   " is not connected");
    if (!connection.isSet && !field.isNested)
      rows.insert(rows.end(), {number, place, viewOf({}, 1)});
    for (const Row &row : connection.rows) {
      if (!row.isSet && !field.isPlain)
        fail<graph_connection_error>("row ", &row - connection.rows.data(), " of field ",
                                     inQuotes(field.name), " of ", state.describe(id), " is not connected");
      const Index view = row.literal >= 0
                             ? viewOfLiteral(vertex, field, state.literals[row.literal])
                             : viewOf(row.strip, row.bytes ? row.bytes / row.strip.run.length : 1);
      rows.insert(rows.end(), {number, place, view});
    }
  }
}

Json FlatGraph::hostTensors(const std::map<std::string, Tensor> &declared, bool areWritten) {
  JsonList list;
  const auto add = [&](const std::string &name, const Tensor &tensor) {
    list.emplace_back(
        JsonList{name, factsOf(tensor.elementType()).dtype, jsonList(tensor.shape()), viewOf(tensor)});
  };
  for (const auto &[name, tensor] : declared) {
    add(name, tensor);
    if (tensor.hasMetadata() && !(areWritten && tensor.getMetadata().containsConstant()))
      add(name + ".metadata", tensor.getMetadata());
  }
  return list;
}

void FlatGraph::addHostEnds() {
  JsonList streams, buffers, functions;
  for (const DataStream &stream : state.streams)
    streams.emplace_back(
        JsonList{stream.handle(), factsOf(stream.elementType()).dtype, stream.numElements(),
                 stream.type() == DataStreamType::HostToDeviceFIFO ? "host-to-device" : "device-to-host",
                 stream.replicatedMode() == ReplicatedStreamMode::BROADCAST});
  for (const RemoteBuffer &buffer : state.remoteBuffers)
    buffers.emplace_back(JsonList{buffer.handle(), factsOf(buffer.elementType()).dtype, buffer.numElements(),
                                  buffer.getRepeats()});
  for (const HostFunctionData &function : state.hostFunctions)
    functions.emplace_back(
        JsonList{function.name, argumentList(function.inputs), argumentList(function.outputs)});
  tables["streams"] = streams;
  tables["remote_buffers"] = buffers;
  tables["host_functions"] = functions;
  tables["host_writes"] = hostTensors(state.hostWrites, true);
  tables["host_reads"] = hostTensors(state.hostReads, false);
}

} // namespace poplar::core
