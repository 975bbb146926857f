// A graph's calls that add vertices, connect their fields and give them values.
#include "GraphState.hpp"
#include "Text.hpp"
#include "Types.hpp"

namespace poplar {
namespace {

// One field of one vertex, or one item of it.
class FieldOfVertex {
public:
  FieldOfVertex(const Graph &graph, const FieldRef &reference)
      : state(*graph.getImpl().state), vertex(state.vertices[state.own(reference.vertex, "vertex")]),
        number(vertex.declared->find(reference.name)), field(vertex.declared->fields[number]),
        connection(state.connections[vertex.firstConnection + number]), isIndexed(reference.isIndexed()),
        index(reference.index) {}

  void connect(const Tensor &tensor) {
    if (field.isNested && !isIndexed)
      return connect(rowsOf(tensor), tensor);
    if (isIndexed && !field.isNested)
      refuse(" has no rows to index: connect all of it");
    setRow(checkedRow(tensor));
    connectMetadata(tensor);
  }

  // Quarters take the metadata of `sample`.
  void connect(ArrayRef<Tensor> rows, const Tensor &sample) {
    if (!field.isNested || isIndexed)
      return connect(concat(rows));
    core::Connection made{{}, true};
    made.rows.reserve(rows.size());
    expectRowCount(rows.size());
    for (const Tensor &row : rows)
      made.rows.emplace_back(checkedRow(row));
    connection = std::move(made);
    connectMetadata(sample);
  }

  void setValues(const core::Numbers &values) {
    const std::string bytes = bytesOf(values);
    if (field.isMember) {
      const std::size_t size = field.elementBytes * field.mostElements;
      setBytes(&state.memberBytes[vertex.firstMemberByte + field.memberOffset], size, bytes);
    } else if (field.isWritten) {
      refuse(" is written, so it takes a tensor, not a constant");
    } else if (field.isNested && !isIndexed) {
      if (!field.hasScalarRows)
        refuse(" is nested: give each row its values, as in vertex[\"", field.name, "\"][0]");
      expectRowCount(bytes.size() / field.elementBytes);
      connection = {{}, true};
      for (std::size_t at = 0; at < bytes.size(); at += field.elementBytes)
        connection.rows.push_back(literalRow(bytes.substr(at, field.elementBytes)));
    } else if (isIndexed && !field.isNested) {
      if (!row() || row()->literal < 0)
        refuse(" has no elements to set: call setFieldSize first");
      std::string &held = state.literals[row()->literal];
      setBytes(held.data(), held.size(), bytes);
    } else {
      setRow(literalRow(bytes));
    }
  }

  void resize(std::size_t size) {
    if (field.isNested && !isIndexed) {
      expectRowCount(size);
      connection.rows.resize(size);
      connection.isSet = true;
    } else if (field.isMember || !field.isPlain) {
      if (currentSize() != size && (field.isMember || row()))
        refuse(" has ", currentSize(), " elements, and cannot be given the size ", size);
    } else if (currentSize() != size || !row()) {
      expectFit(core::product({size, field.elementBytes}), [&] { return core::text("the size ", size); });
      setRow(literalRow(std::string(size * field.elementBytes, '\0')));
    }
  }

  std::size_t currentSize() const {
    if (field.isMember)
      return field.mostElements;
    if (field.isNested && !isIndexed)
      return connection.rows.size();
    return row() ? row()->bytes / field.elementBytes : 0;
  }

private:
  template <class Exception = graph_connection_error, class... Parts>
  [[noreturn]] void refuse(const Parts &...problem) const {
    core::fail<Exception>(vertex.declared->describe(field), problem...);
  }

  std::size_t rowNumber() const { return field.isNested ? index : 0; }

  const core::Row *row() const {
    const bool isSet = rowNumber() < connection.rows.size() && connection.rows[rowNumber()].isSet;
    return isSet ? &connection.rows[rowNumber()] : nullptr;
  }

  // Rows may be connected before setFieldSize is called.
  void setRow(core::Row made) {
    expectRowCount(std::max(rowNumber(), rowNumber() + 1));
    connection.rows.resize(std::max(connection.rows.size(), rowNumber() + 1));
    connection.rows[rowNumber()] = std::move(made);
    connection.isSet = true;
  }

  void expectRowCount(std::size_t count) const {
    if (count > field.mostRows)
      refuse(" is given ", count, " rows, but its layout holds ", field.mostRows);
  }

  std::vector<Tensor> rowsOf(const Tensor &tensor) const {
    if (!field.hasScalarRows && tensor.rank() < 2)
      refuse(" is nested: it takes a list of rows or two dimensions, not ", core::describe(tensor));
    const Tensor table = tensor.rank() ? tensor : tensor.flatten();
    expectRowCount(table.dim(0));
    std::vector<Tensor> rows;
    rows.reserve(table.dim(0));
    for (std::size_t each = 0; each < table.dim(0); ++each)
      rows.push_back(table[each]);
    return rows;
  }

  template <class Describe> void expectFit(std::size_t bytes, const Describe &given) const {
    const std::size_t count = bytes / field.elementBytes;
    if (bytes % field.elementBytes)
      refuse(" holds ", field.typeName, " of ", field.elementBytes, " bytes each, but is given ", given());
    if (field.hasScalarRows && count != 1)
      refuse(" is a single ", field.typeName, ", but is given ", given());
    if (count > field.mostElements)
      refuse(" is given ", count, " elements, but its layout holds ", field.mostElements);
  }

  core::Row literalRow(std::string bytes) {
    const std::size_t size = bytes.size();
    expectFit(size, [&] { return core::text(size, " bytes"); });
    state.literals.push_back(std::move(bytes));
    return {{}, size, static_cast<int>(state.literals.size() - 1), true};
  }

  core::Row checkedRow(const Tensor &tensor) const {
    const core::TensorData &data = state.own(tensor);
    if (field.isMember)
      refuse(" is a plain member: it takes a value, not a tensor");
    const core::TypeFacts &facts = core::factsOf(data.type);
    if (!field.isStruct && std::strcmp(facts.dtype, core::factsOf(field.scalarType).dtype) != 0)
      refuse<type_error>(" holds ", field.typeName, ", but is given ", core::describe(tensor));
    const std::size_t bytes = tensor.numElements() * facts.size;
    expectFit(bytes, [&] { return core::describe(tensor); });
    return {data.view.flat(), bytes, -1, true};
  }

  void connectMetadata(const Tensor &tensor) {
    if (field.metadataField >= 0 && tensor.valid() && tensor.hasMetadata())
      state.connections[vertex.firstConnection + field.metadataField] = {
          {{core::stripOf(tensor.getMetadata()), 1, -1, true}}, true};
  }

  std::string bytesOf(const core::Numbers &values) const {
    const bool isByteForBool = field.scalarType == BOOL && values.traits.size == 1; // Poplar keeps its bits.
    if (field.isStruct || isByteForBool || !(values.traits.isFloat || values.traits.isIntegral))
      return {static_cast<const char *>(values.data), values.count * values.traits.size};
    return core::deviceBytes(field.scalarType, {}, values, values.count);
  }

  // All of the field's bytes, or those of the element that is indexed.
  void setBytes(char *held, std::size_t size, const std::string &bytes) const {
    if (isIndexed && index >= size / field.elementBytes)
      refuse<index_error>(" has ", size / field.elementBytes, " elements, so none at index ", index);
    if (const std::size_t wanted = isIndexed ? field.elementBytes : size; bytes.size() != wanted)
      refuse(" takes ", wanted / field.elementBytes, " of ", field.typeName, " in ", wanted, " bytes, not ",
             bytes.size(), " bytes");
    std::copy(bytes.begin(), bytes.end(), held + (isIndexed ? index * field.elementBytes : 0));
  }

  core::GraphState &state;
  const core::Vertex &vertex;
  unsigned number;
  const core::Field &field;
  core::Connection &connection;
  bool isIndexed;
  std::size_t index;
};

} // namespace

std::string core::GraphState::describe(unsigned vertex) const {
  const Vertex &data = vertices[vertex];
  const ComputeSetData &set = computeSets[data.computeSet];
  const auto index =
      std::lower_bound(set.vertices.begin(), set.vertices.end(), vertex) - set.vertices.begin();
  return text(data.declared->name, " (vertex ", index, " of compute set ", inQuotes(set.name), ")");
}

FieldRef VertexRef::operator[](StringRef field) const { return {*this, field}; }

FieldRef FieldRef::operator[](std::size_t position) const {
  if (indexed)
    core::unsupported("two indices on the field " + core::inQuotes(name) + ": set a whole row at once");
  FieldRef item = *this;
  item.index = position;
  item.indexed = true;
  return item;
}

Graph::ConnectionDesc::ConnectionDesc(StringRef field, const Tensor &tensor)
    : kind(Kind::Tensor), name(field), tensors{tensor} {}

Graph::ConnectionDesc::ConnectionDesc(StringRef field, ArrayRef<Tensor> list)
    : kind(Kind::List), name(field), tensors(list.cloneAsVector()) {}

Graph::ConnectionDesc::ConnectionDesc(StringRef field, const core::Numbers &value)
    : kind(Kind::Number), name(field), number(static_cast<const char *>(value.data), value.traits.size),
      traits(value.traits) {}

ComputeSet Graph::addComputeSet(const DebugContext &context) {
  core::GraphState &state = *getImpl().state;
  const unsigned id = state.computeSets.size();
  const std::string name = context.getPathName();
  state.computeSets.push_back({name.empty() ? "compute set " + std::to_string(id) : name, {}});
  return {&state, id};
}

VertexRef Graph::addVertex(ComputeSet computeSet, StringRef vertexClass) {
  core::GraphState &state = *getImpl().state;
  const unsigned set = state.own(computeSet, "compute set"), id = state.vertices.size();
  const core::VertexClass &declared = state.codelets.find(vertexClass);
  state.vertices.push_back(
      {&declared, set, core::noTile, state.connections.size(), state.memberBytes.size()});
  state.connections.resize(state.connections.size() + declared.fields.size());
  state.memberBytes.append(declared.memberBytes, '\0');
  state.computeSets[set].vertices.push_back(id);
  return {&state, id};
}

VertexRef Graph::addVertex(ComputeSet computeSet, StringRef vertexClass,
                           ArrayRef<ConnectionDesc> connections) {
  const VertexRef vertex = addVertex(computeSet, vertexClass);
  try {
    for (const ConnectionDesc &each : connections) {
      if (each.kind == ConnectionDesc::Kind::Number)
        initialise(vertex[each.name], {each.number.data(), 1, each.traits, true});
      else if (each.kind == ConnectionDesc::Kind::Tensor)
        connect(vertex[each.name], each.tensors[0]);
      else
        connect(vertex[each.name], each.tensors);
    }
  } catch (const poplar_error &) { // The caller gets no handle with which to finish it.
    impl->state->computeSets[computeSet.getId()].vertices.pop_back();
    impl->state->vertices.pop_back();
    throw;
  }
  return vertex;
}

std::size_t Graph::getNumVertices() const { return getImpl().state->vertices.size(); }

void Graph::setTileMapping(VertexRef vertex, unsigned tile) {
  core::GraphState &state = *getImpl().state;
  state.vertices[state.own(vertex, "vertex")].tile = static_cast<int>(impl->topLevelTile(tile));
}

void Graph::connect(const FieldRef &field, const Tensor &tensor) {
  FieldOfVertex(*this, field).connect(tensor);
}

void Graph::connect(const FieldRef &field, ArrayRef<Tensor> tensors) {
  FieldOfVertex(*this, field).connect(tensors, tensors.empty() ? Tensor() : tensors[0]);
}

void Graph::initialise(const FieldRef &field, const core::Numbers &values) {
  FieldOfVertex(*this, field).setValues(values);
}

void Graph::setInitialValue(const FieldRef &field, const std::vector<bool> &values) {
  setInitialValue(field, std::vector<unsigned char>(values.begin(), values.end()));
}

void Graph::setFieldSize(const FieldRef &field, std::size_t size) {
  FieldOfVertex(*this, field).resize(size);
}

std::size_t Graph::getFieldSize(const FieldRef &field) const {
  return FieldOfVertex(*this, field).currentSize();
}

} // namespace poplar
