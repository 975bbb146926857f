// The C++ side of hosts.py. It prints seconds by the clock, and fails if an answer is wrong.
#include <poplar/Engine.hpp>

using namespace poplar;
using namespace poplar::program;
using Clock = std::chrono::steady_clock;

namespace {

double since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

bool views(Graph &graph) {
  const Tensor x = graph.addVariable(FLOAT, {64, 32, 16});
  const Tensor turned = x.dimShuffle({2, 0, 1}), flat = turned.flatten();
  const std::pair<const char *, std::function<Tensor(std::size_t)>> calls[] = {
      {"index", [&](std::size_t n) { return x[n]; }},
      {"slice", [&](std::size_t n) { return flat.slice(n, n + 9); }},
      {"reshape", [&](std::size_t) { return x.reshape({128, 256}); }},
      {"dimShuffle", [&](std::size_t) { return x.dimShuffle({1, 2, 0}); }},
      {"flatten, shuffled", [&](std::size_t) { return turned.flatten(); }},
      {"broadcast", [&](std::size_t) { return x.broadcast(2, 1); }},
      {"concat of two", [&](std::size_t) { return concat(x, x); }}};
  constexpr std::size_t count = 500000;
  std::size_t elements = 0;
  ProfileValue::Map seconds;
  for (const auto &[name, call] : calls) {
    const auto start = Clock::now();
    for (std::size_t pass = 0; pass < count; ++pass)
      elements += call(pass % 64).numElements();
    seconds[name] = since(start) / count;
  }
  std::cout << seconds;
  return elements == count * (512 + 9 + 7 * x.numElements());
}

bool vertices(Graph &graph, const Device &device, const char *codelets, std::size_t count) {
  graph.addCodelets(codelets);
  const Tensor x = graph.addVariable(FLOAT, {count, 4}, "x"), y = graph.addVariable(FLOAT, {count, 4}, "y");
  const ComputeSet step = graph.addComputeSet("add");
  for (std::size_t row = 0; row < count; ++row) {
    const unsigned tile = row * graph.getTarget().getNumTiles() / count;
    graph.setTileMapping(x[row], tile);
    graph.setTileMapping(y[row], tile);
    graph.setTileMapping(graph.addVertex(step, "AddTo", {{"in", x[row]}, {"amount", 2.F}, {"out", y[row]}}),
                         tile);
  }
  graph.setInitialValue(x, 1.F);
  graph.createHostRead("y", y);
  Engine engine(graph, Execute(step));
  engine.load(device);
  std::cout << "ready" << std::endl;
  engine.run();
  std::vector<float> result(4 * count);
  engine.readTensor("y", result);
  return result == std::vector<float>(4 * count, 3);
}

bool streams(Graph &graph, const Device &device, std::size_t bytes) {
  const std::size_t count = bytes / 4, passes = std::min<std::size_t>(5000, (1 << 29) / bytes);
  const Tensor x = graph.addVariable(INT, {count}, VariableMappingMethod::LINEAR, "x");
  const Sequence pass{Copy(graph.addHostToDeviceFIFO("in", INT, count), x),
                      Copy(x, graph.addDeviceToHostFIFO("out", INT, count))};
  Engine engine(graph, {pass, Repeat(passes, pass)});
  std::vector<int> in(count), out(count);
  engine.connectStream("in", in);
  engine.connectStream("out", out);
  engine.loadAndRun(device);
  std::iota(in.begin(), in.end(), 0);
  const auto start = Clock::now();
  engine.run(1);
  std::cout << since(start) / static_cast<double>(2 * passes);
  return in == out;
}

} // namespace

int main(int, char **arguments) {
  const Device device = IPUModel("ipu21").createDevice();
  Graph graph(device);
  const std::string name = arguments[1];
  if (name == "vertices")
    return !vertices(graph, device, arguments[2], std::stoul(arguments[3]));
  return name == "views" ? !views(graph) : !streams(graph, device, std::stoul(arguments[2]));
}
