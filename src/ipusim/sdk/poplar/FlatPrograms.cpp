// Programs as the nodes of a flat graph. A step that is shared becomes one node.
#include "FlatGraph.hpp"
#include "Step.hpp"
#include "Text.hpp"
#include "Types.hpp"

namespace poplar::core {
namespace {

// What bridge/tensor_text.py needs besides the values.
Json styleOf(const Step &step) {
  const PrintTensorFmt &format = step.format;
  static const char *const notations[] = {"auto", "fixed", "scientific", "none"};
  JsonMap style{{"summarise_above", format.summariseThreshold},
                {"edge_items", format.edgeItems},
                {"line_width", format.maxLineWidth},
                {"digits", format.digits},
                {"notation", notations[static_cast<int>(format.floatFormat)]},
                {"marks", std::string{format.openBracket, format.separator, format.closeBracket}}};
  if (step.tensors[0].hasMetadata())
    style["quarter_shape"] = jsonList(step.tensors[0].shape());
  return jsonText(style);
}

class NodeWriter {
public:
  explicit NodeWriter(FlatGraph &graph) : flat(graph), state(graph.state) {}

  void write(ArrayRef<program::Program> programs) {
    for (const program::Program &program : programs)
      countUses(program.getImpl().get(), 0);
    JsonList roots;
    for (const program::Program &program : programs)
      roots.emplace_back(nodeOf(program.getImpl().get()));
    flat.tables["roots"] = roots;
    flat.tables["labels"] = labels;
    flat.tables["printouts"] = printouts;
  }

private:
  struct Visited {
    unsigned uses = 0;
    unsigned height = 0;
    Index node = -1;
  };

  const Step *bodyOf(const Step &call) const { return state.functions[call.number].getImpl().get(); }

  // Returns its height.
  unsigned countUses(const Step *step, unsigned depth) {
    if (!step)
      return 0;
    if (step->owner && step->owner != &state)
      throw control_program_error(
          "a program uses a compute set, stream, buffer or function of another graph");
    Visited &seen = visited[step];
    if (depth + seen.height > maxStepDepth)
      fail<control_program_error>("a program is nested more than ", maxStepDepth, " deep");
    if (seen.uses++ == 0) {
      if (step->kind == Kind::Call)
        seen.height = countUses(bodyOf(*step), depth + 1) + 1;
      for (const auto &part : step->parts)
        seen.height = std::max(seen.height, countUses(part.get(), depth + 1) + 1);
    }
    return seen.height;
  }

  Index nodeOf(const Step *step) {
    if (!step)
      return add(Kind::Sequence, {}, "");
    Index &node = visited[step].node;
    if (node < 0)
      node = step->kind == Kind::Call ? add(Kind::Sequence, {nodeOf(bodyOf(*step))}, "")
                                      : add(step->kind, argumentsOf(*step), step->label);
    return node;
  }

  Index add(Kind kind, const std::vector<Index> &own, const std::string &label) {
    const auto node = static_cast<Index>(nodes.size() / 2);
    arguments.insert(arguments.end(), own.begin(), own.end());
    nodes.insert(nodes.end(), {static_cast<Index>(kind), static_cast<Index>(arguments.size())});
    if (!label.empty() && kind != Kind::Print)
      labels.emplace_back(JsonList{node, label});
    return node;
  }

  // Sequences that are used once are joined, so that neighbouring copies can be merged.
  void addSequence(const Step &sequence, std::vector<Index> &found) {
    for (const auto &part : sequence.parts) {
      if (part && part->kind == Kind::Sequence && visited[part.get()].uses == 1)
        addSequence(*part, found);
      else if (part)
        found.push_back(nodeOf(part.get()));
    }
  }

  // Any order of the elements will do, so it takes the one that is quickest to list.
  void addCopy(const Tensor &source, const Tensor &destination, std::vector<Index> &found) {
    View from = state.own(source).view, to = state.own(destination).view;
    if (from.shape() != to.shape()) {
      const View model = to.asStrides().value_or(to);
      from = from.reshaped(model.shape());
      to = model;
    }
    const std::vector<unsigned> order = to.storageOrder();
    for (const View *end : {&from, &to})
      found.push_back(flat.viewOf(end->shuffled(order).flat(), sizeOf(source.elementType())));
  }

  void addCases(const Step &step, std::vector<Index> &found) {
    const TypeFacts &selector = factsOf(step.tensors[0].elementType());
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * selector.size);
    found = {flat.viewOf(step.tensors[0]), nodeOf(step.parts[0].get())};
    for (std::size_t index = 0; index < step.caseValues.size(); ++index) {
      const Index value = step.caseValues[index];
      // A case is an int, so a negative one stands for a large unsigned int too.
      if (selector.size >= 4 || (value >= selector.lowest && value <= selector.highest))
        found.insert(found.end(), {static_cast<Index>(value & mask), nodeOf(step.parts[index + 1].get())});
    }
  }

  void addPrint(const Step &step, std::vector<Index> &found) {
    Tensor shown = step.tensors[0];
    if (shown.hasMetadata())
      shown = concat(shown.flatten().reinterpret(UNSIGNED_CHAR),
                     shown.getMetadata().flatten().reinterpret(UNSIGNED_CHAR));
    found = {static_cast<Index>(printouts.size()), flat.viewOf(shown)};
    printouts.emplace_back(
        JsonList{step.label, factsOf(shown.elementType()).dtype, jsonList(shown.shape()), styleOf(step)});
  }

  void checkHostCall(const Step &step) const {
    const HostFunctionData &function = state.hostFunctions[step.number];
    const std::string name = "the host function " + inQuotes(function.name);
    if (step.inputs != function.inputs.size() || step.tensors.size() - step.inputs != function.outputs.size())
      fail<control_program_error>(name, " has ", function.inputs.size(), " inputs and ",
                                  function.outputs.size(), " outputs, but a Call gives it ", step.inputs,
                                  " and ", step.tensors.size() - step.inputs);
    for (std::size_t index = 0; index < step.tensors.size(); ++index) {
      const auto &[type, count] =
          index < step.inputs ? function.inputs[index] : function.outputs[index - step.inputs];
      if (step.tensors[index].elementType() != type || step.tensors[index].numElements() != count)
        fail<control_program_error>(name, " takes ", count, " of ", type, " where a Call gives it ",
                                    describe(step.tensors[index]));
    }
  }

  std::vector<Index> argumentsOf(const Step &step) {
    std::vector<Index> found;
    switch (step.kind) {
    case Kind::Sequence:
      addSequence(step, found);
      return found;
    case Kind::Execute:
      return {flat.computeSetNumber(step.number)};
    case Kind::Copy:
      for (std::size_t index = 0; index < step.tensors.size(); index += 2)
        addCopy(step.tensors[index], step.tensors[index + 1], found);
      return found;
    case Kind::CrossCopy:
      if (step.caseValues.size() != state.replicas)
        fail<control_program_error>("a CrossReplicaCopy names ", step.caseValues.size(), " of the graph's ",
                                    state.replicas, " replicas");
      addCopy(step.tensors[0], step.tensors[1], found);
      found.insert(found.end(), step.caseValues.begin(), step.caseValues.end());
      return found;
    case Kind::While:
    case Kind::Until:
      return {nodeOf(step.parts[0].get()), flat.viewOf(step.tensors[0]), nodeOf(step.parts[1].get())};
    case Kind::Switch:
      addCases(step, found);
      return found;
    case Kind::Print:
      addPrint(step, found);
      return found;
    case Kind::Undefine:
      return {flat.viewOf(state.own(step.tensors[0]).view.unordered().flat(),
                          sizeOf(step.tensors[0].elementType()))};
    case Kind::HostCall:
      checkHostCall(step);
      break;
    default:
      break;
    }
    if (step.owner || step.kind == Kind::Repeat)
      found.push_back(step.number);
    for (const Tensor &tensor : step.tensors)
      found.push_back(flat.viewOf(tensor));
    for (const auto &part : step.parts)
      found.push_back(nodeOf(part.get()));
    return found;
  }

  FlatGraph &flat;
  const GraphState &state;
  std::vector<Index> &nodes = flat.column("nodes"); // Its kind, and the end of its arguments.
  std::vector<Index> &arguments = flat.column("arguments");
  std::unordered_map<const Step *, Visited> visited;
  JsonList labels;
  JsonList printouts;
};

} // namespace

void addPrograms(FlatGraph &flat, ArrayRef<program::Program> programs) { NodeWriter(flat).write(programs); }

} // namespace poplar::core
