// Makes the views that its input names, one to a line, and prints what libpoplar says of each as JSON.
// A line is a call, the number of an earlier tensor, and the call's arguments.
#include <poplar/Graph.hpp>

using namespace poplar;
using Sizes = std::vector<std::size_t>;
using Value = ProfileValue;

namespace {

constexpr std::size_t variablePitch = 1000000;

template <class Items> Value list(const Items &items) { return Value::Vector(items.begin(), items.end()); }

Value elements(const Tensor &tensor) {
  Sizes numbers;
  for (const VariableInterval &region : tensor.getVarRegions())
    for (std::size_t each = region.interval.begin(); each < region.interval.end(); ++each)
      numbers.push_back(region.var.id * variablePitch + each);
  return list(numbers);
}

Value intervals(const std::vector<std::vector<Interval>> &lists) {
  Value::Vector all;
  for (const auto &each : lists) {
    Value::Vector pairs;
    for (const Interval &interval : each)
      pairs.push_back(list(Sizes{interval.begin(), interval.end()}));
    all.emplace_back(pairs);
  }
  return all;
}

Value report(const Graph &graph, const Tensor &tensor) {
  const std::vector<Interval> all{{0, tensor.numElements()}};
  Sizes aliases;
  const Value regions = intervals(graph.getSortedContiguousRegions(tensor, all, false, &aliases));
  Tensor simple = tensor.flatten(), partner = tensor.flatten().reverse(0);
  graph.reorderToSimplify(&simple, {&partner});
  return Value::Map{{"shape", list(tensor.shape())},
                    {"elements", elements(tensor)},
                    {"mapping", intervals(graph.getTileMapping(tensor))},
                    {"is_contiguous", tensor.isContiguous()},
                    {"has_aliases", tensor.containsAliases()},
                    {"regions", regions},
                    {"aliases", list(aliases)},
                    {"distinct_regions", intervals(graph.getSortedContiguousRegions(tensor, all, true))},
                    {"simple", elements(simple)},
                    {"partner", elements(partner)}};
}

Tensor made(Graph &graph, const std::vector<Tensor> &known, const std::string &call, std::size_t subject,
            const Sizes &n) {
  if (call == "variable") {
    Tensor fresh = graph.addVariable(INT, n);
    graph.setTileMapping(fresh, 0);
    return fresh;
  }
  const Tensor &t = known[subject];
  const std::vector<unsigned> dimensions(n.begin(), n.end());
  const std::map<std::string, std::function<Tensor()>> calls = {
      {"index", [&] { return t.index(n); }},
      {"slice", [&] { return t.slice(n[0], n[1], n[2]); }},
      {"subSample", [&] { return t.subSample(n[0], n[1]); }},
      {"reverse", [&] { return t.reverse(n[0]); }},
      {"broadcast", [&] { return t.broadcast(n[0], n[1]); }},
      {"upsample", [&] { return t.upsample(n[0], n[1], UpsampleMethod::REPEAT); }},
      {"reshape", [&] { return t.reshape(n); }},
      {"flatten", [&] { return t.flatten(n[0], n[1]); }},
      {"expand", [&] { return t.expand(n); }},
      {"dimShuffle", [&] { return t.dimShuffle(dimensions); }},
      {"dimRoll", [&] { return t.dimRoll(n[0], n[1]); }},
      {"concat", [&] { return concat(t, known[n[0]], n[1]); }},
      {"map", [&] { return graph.setTileMapping(t, n[0]), t; }},
      {"clone", [&] { return graph.clone(t, "", TensorCloneMethod(n[0])); }},
      {"cloneN",
       [&] {
         return graph.cloneN(t, n[0], "", TensorCloneMethod(n[1]), TensorCloneDuplicationMethod(n[2]));
       }},
  };
  return calls.at(call)();
}

} // namespace

int main() {
  Graph graph(Target::createIPUTarget(1, 4, "ipu2"));
  std::vector<Tensor> known;
  for (std::string line, call; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::size_t subject = 0;
    words >> call >> subject;
    known.push_back(made(graph, known, call, subject, Sizes(std::istream_iterator<std::size_t>(words), {})));
    std::cout << report(graph, known.back()) << std::endl;
  }
}
