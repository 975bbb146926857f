// Replicas and collectives. It checks its answers, and prints what must not depend on the number of ranks.
#include <gcl/Collectives.hpp>
#include <poplar/Engine.hpp>

#include <iomanip>
#include <numeric>

using namespace poplar;
using namespace poplar::program;
using gcl::CollectiveOperator;
using Ints = std::vector<int>;

constexpr unsigned replicas = 6, length = 10;

static void check(Engine &engine, const char *name, std::size_t count,
                  const std::function<int(int, int)> &expected) {
  Ints found(replicas * count);
  engine.readTensor(name, found);
  for (std::size_t each = 0; each < found.size(); ++each)
    if (found[each] != expected(each / count, each % count))
      throw std::logic_error(std::string(name) + " is wrong at " + std::to_string(each));
}

static int given(int replica, int index) { return replica * length + index; }

int main() {
  const Device device = Device::createSimulatorDevice(Target::createIPUTarget(2 * replicas, 2, "ipu2"));
  Graph graph(device, replication_factor(replicas));
  const auto variable = [&](const Type &type, std::size_t count) {
    const Tensor tensor = graph.addVariable(type, {count});
    graph.setTileMapping(tensor.slice(0, count / 2), 1);
    graph.setTileMapping(tensor.slice(count / 2, count), 2);
    return tensor;
  };
  const Tensor x = variable(INT, length), shared = variable(INT, 2), row = variable(INT, 2),
               floats = variable(FLOAT, 99);
  const Tensor index = graph.addReplicationIndexConstant();
  graph.setTileMapping(index, 3);
  Sequence prog{Copy(graph.addHostToDeviceFIFO("x", INT, length), x),
                Copy(graph.addHostToDeviceFIFO("shared", INT, 2, ReplicatedStreamMode::BROADCAST), shared),
                Switch(index, {{4, Copy(graph.addRemoteBuffer("table", INT, 2), row)}}, Copy(shared, row)),
                Copy(index, graph.addDeviceToHostFIFO("index", UNSIGNED_INT, 1)),
                CrossReplicaCopy(row, row, {{0, 1}, {1, 0}, {2, 3}, {3, 2}, {4, 5}, {5, 4}})};
  const gcl::CommGroup pairs(gcl::CommGroupType::CONSECUTIVE, 2), triples(gcl::CommGroupType::ORTHOGONAL, 3);
  graph.createHostRead("row", row);
  graph.createHostRead("sum", gcl::allReduceCrossReplica(graph, x, CollectiveOperator::ADD, prog, "named"));
  graph.createHostRead("part",
                       gcl::reduceScatterCrossReplica(graph, x, CollectiveOperator::MAX, prog, triples));
  graph.createHostRead("gathered", gcl::allGatherCrossReplica(graph, x, prog, triples));
  graph.createHostRead("swapped", gcl::allToAllCrossReplica(graph, x.reshape({2, 5}), prog, pairs));
  graph.createHostRead("root's", gcl::broadcastCrossReplica(graph, x, prog, pairs, 1));
  graph.createHostRead("within",
                       gcl::allReduceWithinReplica(graph, x.reshape({2, 5}), CollectiveOperator::MUL, prog));
  gcl::allReduceInPlaceCrossReplica(graph, floats, CollectiveOperator::MEAN, prog);
  graph.createHostWrite("floats", floats);
  graph.createHostRead("floats", floats);
  graph.createHostRead("cycles", cycleCount(graph, prog, 0, SyncType::INTERNAL));

  Engine engine(graph, prog);
  engine.load(device);
  Ints xs(replicas * length), common{7, 8}, fetched{-1, -2};
  std::vector<float> values(replicas * 99);
  std::iota(xs.begin(), xs.end(), 0);
  std::generate(values.begin(), values.end(), [count = 0]() mutable { return 1.F / ++count; });
  engine.connectStream("x", xs);
  engine.connectStream("shared", common);
  engine.copyToRemoteBuffer(fetched, "table", 0, 4);
  for (unsigned replica = 0; replica < replicas; ++replica)
    engine.connectStreamToCallback("index", replica, [=](void *data) {
      std::cout << replica << '=' << *static_cast<unsigned *>(data) << '\n';
    });
  engine.writeTensor("floats", values);
  engine.run();

  check(engine, "row", 2, [&](int replica, int at) { return (replica == 5 ? fetched : common)[at]; });
  check(engine, "sum", length, [](int, int at) { return 150 + 6 * at; });
  // Each chip's five elements are padded to six.
  check(engine, "part", 4, [](int replica, int at) {
    const int within = replica / 2 * 2 + at % 2;
    return within < 5 ? given(4 + replica % 2, at / 2 * 5 + within) : 0;
  });
  check(engine, "gathered", 3 * length,
        [](int replica, int at) { return given(at / 10 * 2 + replica % 2, at % 10); });
  check(engine, "swapped", length,
        [](int replica, int at) { return given(replica / 2 * 2 + at / 5, replica % 2 * 5 + at % 5); });
  check(engine, "root's", length, [](int replica, int at) { return given(replica | 1, at); });
  check(engine, "within", length,
        [](int replica, int at) { return given(replica, at % 5) * given(replica, 5 + at % 5); });
  std::vector<std::uint64_t> cycles(replicas);
  engine.readTensor("floats", values);
  engine.readTensor("cycles", cycles);
  std::cout << std::setprecision(9) << values[0] << ' ' << values.back() << ' ' << cycles[0] << ' '
            << cycles[5] << '\n';
}
