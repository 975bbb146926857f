// Host programs, of which the argument names one. test_hosts.py judges those that print or never end.
#include <poplar/Engine.hpp>

#include <atomic>
#include <thread>

using namespace poplar;
using namespace poplar::program;
using Ints = std::vector<int>;

namespace {

std::map<std::string, void (*)()> cases;

#define CASE(name)                                                                                           \
  void name();                                                                                               \
  const bool name##IsListed = cases.emplace(#name, name).second;                                             \
  void name()

#define CHECK(...)                                                                                           \
  if (!(__VA_ARGS__))                                                                                        \
  throw std::logic_error("line " + std::to_string(__LINE__) + ": " #__VA_ARGS__)

#define THROWS(Exception, part, ...) CHECK(throws<Exception>(part, [&] { __VA_ARGS__; }))

template <class Exception> bool throws(const std::string &part, const std::function<void()> &action) {
  try {
    action();
  } catch (const Exception &error) {
    std::cerr << error.what() << '\n';
    return std::string(error.what()).find(part) != std::string::npos;
  }
  return false;
}

struct Fixture {
  explicit Fixture(const char *arch = "ipu2")
      : device(Device::createSimulatorDevice(Target::createIPUTarget(2, 4, arch))), graph(device) {
    graph.addCodelets(CODELETS);
  }

  // Each element is on the next tile, and the host may write and read it.
  Tensor variable(const std::string &name, const std::vector<std::size_t> &shape, const Type &type = INT) {
    Tensor tensor = graph.addVariable(type, shape, name);
    for (unsigned each = 0; each < tensor.numElements(); ++each)
      graph.setTileMapping(tensor.flatten()[each], each % 8);
    graph.createHostWrite(name, tensor);
    graph.createHostRead(name, tensor);
    return tensor;
  }

  Execute step(const char *vertex, ArrayRef<Graph::ConnectionDesc> fields, const DebugContext &name = {}) {
    const ComputeSet set = graph.addComputeSet(name);
    graph.setTileMapping(graph.addVertex(set, vertex, fields), 5);
    return Execute(set);
  }

  Copy assign(const Tensor &tensor, int value) {
    return {graph.addConstant(tensor.elementType(), tensor.shape(), value), tensor};
  }

  Engine loaded(const std::vector<Program> &programs, const OptionFlags &options = {}) const {
    Engine engine(graph, programs, options);
    engine.load(device);
    return engine;
  }

  Device device;
  Graph graph;
};

template <class T = int> std::vector<T> read(Engine &engine, const char *name, std::size_t count = 1) {
  std::vector<T> values(count);
  engine.readTensor(name, values);
  return values;
}

CASE(fields) {
  Fixture f;
  const Tensor x = f.variable("x", {2, 3}), sums = f.variable("sums", {6}, FLOAT);
  f.graph.setInitialValue(x, Ints{1, 2, 3, 4, 5, 6});
  const ComputeSet set = f.graph.addComputeSet();
  const VertexRef v =
      f.graph.addVertex(set, "Fields", {{"sums", sums}, {"given", 1.5}, {"rows", x.transpose()}});
  f.graph.setTileMapping(v, 1);
  f.graph.connect(v["scalars"][1], 0.25);
  f.graph.connect(v["scalars"][0], f.graph.addConstant(FLOAT, {}, 7));
  f.graph.setFieldSize(v["scalars"], 2);
  const Tensor shorts = f.graph.addConstant<int>(UNSIGNED_SHORT, {3}, {10, 20, 65536 + 30});
  f.graph.connect(v["lists"], {shorts.slice(0, 2), shorts.slice(0, 0), shorts.slice(2, 3)});
  f.graph.setFieldSize(v["plain"], 3);
  f.graph.setInitialValue(v["plain"][0], 4);
  f.graph.setInitialValue(v["plain"][2], 2.9);
  f.graph.setInitialValue(v["pair"], Ints{3, -8});
  CHECK(f.graph.getFieldSize(v["rows"]) == 3 && f.graph.getFieldSize(v["rows"][1]) == 2);
  CHECK(f.graph.getMaxFieldDim("Fields", "lists", 0) == 65535 &&
        f.graph.getMaxVertexFieldValue("Fields", "pair") == 32767);
  CHECK(f.graph.hasCodelet("Fields") && !f.graph.hasCodelet("Absent") &&
        f.graph.hasCodelet("poplar_rt::Transpose2D<half>"));
  THROWS(type_error, "holds float", f.graph.connect(v["sums"], x[0]));
  THROWS(graph_connection_error, "single half", f.graph.connect(v["given"], f.graph.addVariable(HALF, {2})));
  THROWS(graph_connection_error, "plain member", f.graph.connect(v["pair"], x[0]));
  THROWS(index_error, "index 3", f.graph.setInitialValue(v["plain"][3], 1));
  THROWS(unknown_field, "did you mean 'sums'", f.graph.addVertex(set, "Fields", {{"sum", sums}}));
  THROWS(poplar_error, "another graph", f.graph.connect(v["rows"], Fixture().variable("y", {1, 1})));
  Engine engine = f.loaded({Execute(set)});
  engine.run();
  CHECK(read<float>(engine, "sums", 6) == std::vector<float>{5 + 2 * 7 + 3 * 9, 7.5, 120, 402, 1.5, 11});
}

CASE(control) {
  Fixture f;
  const Tensor n = f.variable("n", {}), out = f.variable("out", {}),
               isBelow = f.variable("isBelow", {}, BOOL);
  const Execute count = f.step("Count", {{"n", n}, {"isBelow", isBelow}, {"limit", 5}});
  const Call twice(f.graph.addFunction(Repeat(2, count)));
  Sequence growing{count};
  const Sequence asItWas = growing;
  for (int doubling = 0; doubling < 3; ++doubling)
    growing.add(growing);
  Sequence nested;
  for (int depth = 0; depth < 1000; ++depth)
    nested = Sequence{nested, count};
  Switch chosen(n, {{0, f.assign(out, 10)}}, f.assign(out, 30));
  chosen.add(-7, f.assign(out, 20));
  Engine engine =
      f.loaded({RepeatWhileTrue(count, isBelow, Sequence()), RepeatWhileFalse(count, isBelow, twice),
                Block(Sequence{twice, Sync(SyncType::INTERNAL), twice}, "block"), asItWas, growing, nested,
                chosen, If(n, f.assign(out, 1), f.assign(out, 2)), Switch::switchWithBoundsChecking(n, {})});
  const auto after = [&](unsigned program, int start, const char *name) {
    engine.writeTensor("n", &start);
    engine.run(program);
    return read(engine, name)[0];
  };
  CHECK(after(0, 0, "n") == 5 && after(1, 0, "n") == 1 && after(2, 0, "n") == 4);
  CHECK(after(3, 0, "n") == 1 && after(4, 0, "n") == 8 && after(5, 0, "n") == 1000);
  CHECK(after(6, 0, "out") == 10 && after(6, -7, "out") == 20 && after(6, 7, "out") == 30);
  CHECK(after(7, 256, "out") == 1 && after(7, 0, "out") == 2);
  THROWS(application_runtime_error, "no case", engine.run(8));
  THROWS(index_error, "no program 9", engine.run(9));
  THROWS(control_program_error, "200 deep", for (Program deep;;) deep = Repeat(1, deep));
  THROWS(control_program_error, "sizes differ", Copy(n, f.variable("pair", {2})));
  THROWS(type_error, "types differ", Copy(n, isBelow));
}

CASE(streamsAndBuffers) {
  Fixture f;
  const Tensor x = f.variable("x", {2, 3}), rows = f.variable("rows", {2}, UNSIGNED_INT);
  const DataStream in = f.graph.addHostToDeviceFIFO("in", INT, 6),
                   out = f.graph.addDeviceToHostFIFO("out", INT, 6);
  const RemoteBuffer buffer = f.graph.addRemoteBuffer("buffer", INT, 3, 1ULL << 32);
  Engine engine(f.graph, {Sequence{Copy(in, x), Copy(x.transpose(), out)}, Copy(x, buffer, rows),
                          Copy(buffer, x, rows)});
  THROWS(tensor_io_state_error, "Engine::load", engine.run());
  engine.load(f.device);
  THROWS(stream_connection_error, "'in' is not connected", engine.run());
  THROWS(stream_connection_error, "did you mean 'out'", engine.connectStream("outt", &engine));
  Ints source(12), sink(6), small(2);
  std::iota(source.begin(), source.end(), 0);
  THROWS(stream_connection_error, "24 bytes at a time", engine.connectStream("in", small));
  THROWS(tensor_io_state_error, "24 bytes", engine.readTensor("x", small));
  engine.connectStream("in", source);
  engine.connectStream(out, sink.data());
  for (const int first : {0, 6, 0}) {
    engine.run();
    CHECK(sink == Ints{first, first + 3, first + 1, first + 4, first + 2, first + 5});
  }
  engine.writeTensor("rows", std::vector<unsigned>{4000000000U, 1});
  engine.run(1);
  Ints row(3);
  engine.copyFromRemoteBuffer("buffer", row, 4000000000U);
  CHECK(row == Ints{0, 1, 2});
  engine.copyToRemoteBuffer(Ints{7, 8, 9}, "buffer", 2);
  engine.writeTensor("rows", std::vector<unsigned>{2, 3});
  engine.run(2);
  CHECK(read(engine, "x", 6) == Ints{7, 8, 9, 0, 0, 0});
}

CASE(endingRuns) {
  Fixture f;
  const Tensor x = f.variable("x", {});
  Engine engine =
      f.loaded({Repeat(1000, Copy(f.graph.addHostToDeviceFIFO("in", INT, 1), x)), f.step("Spin", {})});
  int calls = 0;
  engine.connectStreamToCallback("in", [&](void *data) {
    *static_cast<int *>(data) = ++calls;
    if (calls == 3)
      throw std::range_error("the third");
    if (calls == 4)
      THROWS(tensor_io_state_error, "callback cannot", read(engine, "x"));
    if (calls == 5)
      engine.stop();
  });
  THROWS(std::range_error, "the third", engine.run());
  CHECK(read(engine, "x") == Ints{2});
  engine.run();
  CHECK(calls == 5);
  std::atomic<bool> isOver{false};
  std::thread stopper([&] {
    for (; !isOver; std::this_thread::sleep_for(std::chrono::milliseconds(20)))
      engine.stop();
  });
  engine.run(1);
  isOver = true;
  stopper.join();
  engine.run();
  CHECK(calls == 1005);
}

CASE(enginesOnThreads) {
  Ints results(3);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (int index = 0; index < 3; ++index)
    threads.emplace_back([&results, index] {
      Fixture f;
      const Tensor n = f.variable("n", {}), flag = f.variable("flag", {}, BOOL);
      Engine engine = f.loaded(
          {Sequence{f.assign(n, 0), Repeat(100 + index, f.step("Count", {{"n", n}, {"isBelow", flag}}))}});
      engine.run();
      results[index] = read(engine, "n")[0];
    });
  for (std::thread &thread : threads)
    thread.join();
  CHECK(results == Ints{100, 101, 102});
}

CASE(executables) {
  std::stringstream file;
  const Device device = Fixture().device;
  {
    Fixture f;
    const Execute divide =
        f.step("Divide", {{"x", f.variable("x", {}, FLOAT)}}, {DebugContext("outer"), "inner"});
    compileGraph(f.graph, {divide}, {{"debug.floatPointOpException", "true"}}).serialize(file << "before ");
  }
  std::string word;
  file << "after";
  file.ignore(std::strlen("before "));
  Engine engine(Executable::deserialize(file));
  CHECK(file >> word && word == "after");
  THROWS(poplar::runtime_error, "the device has 1", engine.load(Device::createCPUDevice()));
  engine.load(device);
  engine.writeTensor("x", std::vector<float>{4});
  engine.run();
  CHECK(read<float>(engine, "x")[0] == 0.25);
  engine.writeTensor("x", std::vector<float>{0});
  THROWS(application_runtime_error, "outer/inner", engine.run());
  std::ofstream saved("saved.bin");
  engine.serializeExecutable(saved);
  std::istringstream cut(file.str().substr(7, 300));
  THROWS(parse_error, "cut short", Executable::deserialize(cut));
}

CASE(tileState) {
  Fixture f;
  const Execute divide = f.step("Divide", {{"x", f.variable("x", {}, FLOAT)}});
  Sequence timed{Repeat(100, divide)}, trapping, restored;
  f.graph.createHostRead("cycles", cycleCount(f.graph, timed, 5, SyncType::INTERNAL));
  const Tensor saved =
      getAndModifyFloatingPointBehaviour(f.graph, trapping, {}, {false, true, false, false, false});
  trapping.add(divide);
  setFloatingPointBehaviour(f.graph, restored, saved);
  const Tensor seeds = getHwSeeds(f.graph, restored);
  setHwSeeds(f.graph, seeds, restored);
  restored.add(divide);
  CHECK(seeds.shape() == std::vector<std::size_t>{8, 6, 4});
  Engine engine = f.loaded({timed, trapping, restored});
  engine.run();
  const std::uint64_t counted = read<std::uint64_t>(engine, "cycles")[0], all = engine.getTimeStamp().cycles;
  CHECK(counted <= all && counted > 0.95 * all);
  engine.writeTensor("x", std::vector<float>{0});
  THROWS(application_runtime_error, "floating-point", engine.run(1));
  engine.run(2);
  CHECK(std::isinf(read<float>(engine, "x")[0]));
}

CASE(quarters) {
  Fixture f("ipu21");
  const Tensor scale = createConstantMetadataTensor(f.graph, QuarterMetadata::Format::F143, -1);
  const Tensor given = f.graph.addConstant<float>(QUARTER, scale, {3}, {0.5, -120, 0});
  const Tensor copied = f.variable("copied", {3}, QUARTER);
  Sequence steps{Copy(given.reverse(0), copied), PrintTensor("q", copied)};
  const Tensor minusTwo = f.graph.addConstant(SIGNED_CHAR, {}, -2);
  f.graph.createHostRead(
      "made", createVariableMetadataTensor(f.graph, QuarterMetadata::Format::F143, minusTwo, steps));
  Engine engine = f.loaded({steps});
  std::ostringstream printed;
  engine.setPrintTensorStream(printed);
  engine.run();
  CHECK(read<unsigned char>(engine, "made")[0] == 0xbe);
  QuarterMetadata metadata;
  std::vector<unsigned char> bits(3);
  engine.readTensor("copied", metadata, bits);
  CHECK(bits == std::vector<unsigned char>{0, 0xff, 0x40} && metadata.getBinary() == 0xbf);
  CHECK(printed.str() == "q: [   0.00000 -120.00000    0.50000]\n");
}

CASE(text) {
  std::ostringstream out;
  out << ArrayRef<unsigned>({1, 2}) << QuarterMetadata::Format::F143 << Interval(2, 5) << UNSIGNED_INT;
  CHECK(out.str() == "[1,2]F143[2,5)unsigned int");
}

CASE(refusals) {
  Fixture f;
  std::stringstream broken("struct Broken { int x = ; };"), messages;
  THROWS(graph_program_compilation_error, "expected expression", f.graph.addCodelets(broken, "", messages));
  CHECK(!messages.str().empty() && !f.graph.addCodelets(CODELETS));
  THROWS(poplar_error, "absent.cpp", f.graph.addCodelets("absent.cpp"));
  THROWS(unsupported_error, "ipu1", IPUModel("ipu1"));
  THROWS(unsupported_error, "serializeTensors",
         f.graph.serializeTensors(messages, {}, SerializationFormat::JSON));
  THROWS(tensor_creation_error, "2^48", f.graph.addVariable(INT, {1ULL << 40, 1ULL << 40}));
  THROWS(invalid_tile_mapping, "no tile 8", f.graph.setTileMapping(f.variable("x", {}), 8));
  THROWS(invalid_option, "true or false", f.loaded({}, {{"debug.instrument", "yes"}}));
  OptionFlags flags;
  readJSON(R"({"a": "\u00e9\ud83d\ude00", "b": 2.5, "c": [true]})", flags);
  CHECK(flags == OptionFlags{{"a", "é😀"}, {"b", "2.5"}, {"c", "[true]"}});
  THROWS(parse_error, "200 levels", readJSON(std::string(100000, '['), flags));

  const Tensor big = f.graph.addVariable(FLOAT, {200000}, "big");
  f.graph.setTileMapping(big, 0);
  f.graph.createHostRead("big", big);
  Engine engine(f.graph, Sequence(), {{"debug.allowOutOfMemory", "true"}});
  engine.printProfileSummary(messages);
  CHECK(messages.str().find("800,000") != std::string::npos);
  THROWS(graph_memory_allocation_error, "big", engine.load(f.device));
}

CASE(exchangeCodeMustFit) {
  Fixture f;
  const std::size_t count = 100000;
  const Tensor from = f.graph.addVariable(INT, {count}, "from"), to = f.graph.addVariable(INT, {count}, "to");
  f.graph.setTileMapping(from, 0);
  f.graph.setTileMapping(to, 1);
  f.graph.createHostRead("to", to);
  std::vector<Tensor> scattered;
  for (std::size_t index = 0; index < count; ++index)
    scattered.push_back(from[index * index % count].flatten());
  THROWS(graph_memory_allocation_error, "exchange code", Engine(f.graph, Copy(concat(scattered), to)));
}

CASE(whatPopLibsReliesOn) {
  Fixture f;
  const Tensor x = f.variable("x", {8}), y = f.variable("y", {1});
  f.graph.setTileMapping(concat(x, y), 5);
  Engine engine = f.loaded({f.step("Second", {{"first", x.slice(0, 1)}, {"second", y}})});
  const Ints longer{1, 2, 3, 4, 5, 6, 7, 8, 9};
  engine.writeTensor("x", longer.data(), longer.data() + longer.size());
  engine.run();
  CHECK(read(engine, "y")[0] == 2);
  THROWS(poplar_error, "empty", Engine{Executable()});
  Ints one(1);
  engine.writeTensor<int>("y", {5});
  engine.readTensor<int>("y", one);
  CHECK(one[0] == 5 && f.graph.getTarget().createVirtualTarget(1, 0).getNumTiles() == 0);

  const std::vector<std::vector<Interval>> regions{{{0, 4}}, {{4, 8}}};
  CHECK(concat(y.slices(regions)).numElements() == 0);
  THROWS(poplar_error, "slice", x.slice(0, 5).slices(regions));
  CHECK(f.graph.getTarget().getVectorWidth(BOOL) == 1);

  const Tensor clones = f.graph.cloneN(f.variable("spread", {32}), 3, "",
                                       TensorCloneMethod::GATHER_AND_PRESERVE_TILE_ORDER_AND_ALIASES,
                                       TensorCloneDuplicationMethod::DUPLICATE_BY_TILE_CONTIGUOUS_REGION);
  for (const Tensor &part : {clones, clones.slice(32, 64)})
    CHECK(f.graph.getSortedContiguousRegions(part, f.graph.getTileMapping(part)[2]).size() == 1);
}

CASE(printing) {
  Fixture f;
  const Tensor x = f.variable("x", {2, 2}), index = f.variable("index", {});
  f.graph.setInitialValue(x, Ints{1, 20, -3, 4});
  const Tensor floats = f.graph.addConstant<double>(HALF, {2}, {7, 2.5});
  const Execute pick =
      f.step("Pick", {{"from", x.flatten()}, {"index", index}, {"picked", index}}, "picking");
  Engine engine =
      f.loaded({Sequence{PrintTensor("x", x), PrintTensor("one", x[0][1]), PrintTensor("halves", floats),
                         PrintTensor(x, PrintTensorFmt::disableFormatting())},
                pick});
  engine.setPrintTensorStream(std::cout);
  engine.run();
  for (const int each : {1, 2, 3, 4}) {
    std::cout << "run " << each << '\n';
    each == 2 ? engine.disableExecutionProfiling() : engine.enableExecutionProfiling();
    engine.writeTensor("index", &each);
    engine.run(1);
  }
  std::exit(0); // With the engine alive.
}

CASE(spinning) {
  Fixture f;
  Engine engine = f.loaded({f.step("Spin", {})});
  std::thread([] { std::exit(std::cin.get() == 'x' ? 7 : 8); }).detach();
  THROWS(unrecoverable_runtime_error, "has gone", engine.run());
  THROWS(unrecoverable_runtime_error, "has gone", engine.run());
  control(); // A new child serves it.
}

} // namespace

int main(int, char **arguments) try { cases.at(arguments[1])(); } catch (const std::exception &error) {
  std::cerr << "failed: " << error.what() << '\n';
  return 1;
}
