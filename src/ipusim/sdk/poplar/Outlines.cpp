// Graphs and programs, outlined for people to read.
#include "GraphState.hpp"
#include "Step.hpp"
#include "Text.hpp"

namespace poplar {
namespace {

using core::Json;
using core::JsonList;
using core::JsonMap;

Json outlineOfStep(const core::GraphState &state, const std::shared_ptr<core::Step> &step) {
  static const char *const kinds[] = {
      "Sequence",         "Execute", "Copy",  "StreamCopy",           "Repeat",
      "RepeatWhileTrue",  "Switch",  "Sync",  "PrintTensor",          "WriteUndef",
      "RepeatWhileFalse", "Abort",   "Block", "CopyFromRemoteBuffer", "CopyToRemoteBuffer",
      "HostCall",         "Call"};
  if (!step)
    return JsonMap{{"type", kinds[0]}};
  const bool isOwnSet = step->kind == core::Kind::Execute && step->owner == &state;
  JsonList tensors, parts;
  for (const Tensor &tensor : step->tensors)
    tensors.emplace_back(core::describe(tensor));
  for (const auto &part : step->parts)
    parts.push_back(outlineOfStep(state, part));
  return JsonMap{{"type", kinds[static_cast<int>(step->kind)]},
                 {"name", isOwnSet ? state.computeSets[step->number].name : step->label},
                 {"tensors", tensors},
                 {"parts", parts}};
}

// Graphviz: variables, and nodes that stand for each vertex or for each compute set.
void drawGraph(const core::GraphState &state, std::ostream &out, bool drawsVertices) {
  std::set<std::string> lines;
  for (const core::Vertex &vertex : state.vertices) {
    const std::string node = drawsVertices ? core::text("vertex", &vertex - state.vertices.data())
                                           : core::text("set", vertex.computeSet);
    const std::string &name =
        drawsVertices ? vertex.declared->name : state.computeSets[vertex.computeSet].name;
    lines.insert(node + " [label=" + core::jsonText(name) + "]");
    for (const core::Field &field : vertex.declared->fields)
      for (const auto &row :
           state.connections[vertex.firstConnection + (&field - vertex.declared->fields.data())].rows)
        for (const core::Run &run : row.strip.runs()) {
          const unsigned id = state.variables->idOf(run.start);
          const std::string variable = "variable" + std::to_string(id);
          lines.insert(core::text(variable,
                                  " [shape=box, label=", core::jsonText(state.variables->all[id].name), "]"));
          lines.insert(field.isWritten ? core::text(node, " -> ", variable)
                                       : core::text(variable, " -> ", node));
        }
  }
  out << "digraph {\n";
  for (const std::string &line : lines)
    out << "  " << line << ";\n";
  out << "}\n";
}

} // namespace

void program::dumpProgram(const Graph &graph, const Program &program, std::ostream &out) {
  serializeToJSON(out, outlineOfStep(*graph.getImpl().state, program.getImpl()), true);
}

void Graph::serialize(std::ostream &out, ArrayRef<program::Program> programs,
                      SerializationFormat /*format*/) const {
  const core::GraphState &state = *getImpl().state;
  JsonList variables, computeSets, roots;
  for (const core::Variable &variable : state.variables->all)
    variables.emplace_back(core::describe(state.whole(variable)));
  for (const core::ComputeSetData &set : state.computeSets)
    computeSets.emplace_back(JsonMap{{"name", set.name}, {"vertices", set.vertices.size()}});
  for (const program::Program &program : programs)
    roots.push_back(outlineOfStep(state, program.getImpl()));
  serializeToJSON(out, JsonMap{{"variables", variables}, {"computeSets", computeSets}, {"programs", roots}},
                  true);
}

void Graph::serialize(std::ostream &out, SerializationFormat format) const { serialize(out, {}, format); }

void Graph::outputComputeGraph(std::ostream &out, ArrayRef<program::Program> /*programs*/) const {
  drawGraph(*getImpl().state, out, false);
}

void Graph::outputVertexGraph(std::ostream &out, ArrayRef<program::Program> /*programs*/) const {
  drawGraph(*getImpl().state, out, true);
}

void Graph::serializeTensors(std::ostream & /*out*/, ArrayRef<Tensor> /*tensors*/,
                             SerializationFormat /*format*/) const {
  core::unsupported("Graph::serializeTensors");
}

std::vector<Tensor> Graph::deserializeTensors(std::istream & /*in*/, SerializationFormat /*format*/) {
  core::unsupported("Graph::deserializeTensors");
}

} // namespace poplar
