#include <ipusim/poplar/engine.hpp>

#include <atomic>
#include <iostream>
#include <thread>

#include <pva/pva.hpp>

#include "Compiled.hpp"
#include "HostEnds.hpp"
#include "Text.hpp"

namespace poplar {

class core::EngineState {
public:
  EngineState(std::unique_ptr<Compiled> executable, const OptionFlags &options)
      : compiled(std::move(executable)), ends(compiled->description),
        writes(compiled->description["host_writes"], "tensor that the host may write as"),
        reads(compiled->description["host_reads"], "tensor that the host may read as") {
    compiled->channel.ask({"configure", surroundingsOf(options)});
  }

  // Holds the channel. Other threads wait for it, but a callback would wait for itself.
  std::unique_lock<std::mutex> converse(const char *call, bool needsDevice) {
    if (runningThread == std::this_thread::get_id())
      fail<tensor_io_state_error>("a callback cannot call ", call, ", since its engine is running");
    std::unique_lock lock(conversation);
    if (needsDevice && !isLoaded)
      fail<tensor_io_state_error>(call, " needs a device: call Engine::load first");
    return lock;
  }

  Message ask(const char *call, bool needsDevice, const JsonList &head,
              ArrayRef<std::string_view> parts = {}) {
    const auto lock = converse(call, needsDevice);
    return compiled->channel.ask(head, parts);
  }

  void expectSuitable(const Target &device) const {
    const Json &target = compiled->description["target"];
    const std::uint64_t chips = target["ipus"].asUint() * compiled->description["replicas"].asUint();
    if (device.getTargetArchString() != target["arch"].asString() || device.getNumIPUs() < chips ||
        device.getTilesPerIPU() < target["tiles"].asUint())
      fail<runtime_error>("the graph is for ", chips, " ", target["arch"].asString(), " of ", target["tiles"],
                          " tiles, but the device has ", device.getNumIPUs(), " ",
                          device.getTargetArchString(), " of ", device.getTilesPerIPU());
  }

  void run(unsigned program) {
    const auto lock = converse("run", true);
    if (const std::size_t count = compiled->description["programs"].asUint(); program >= count)
      fail<index_error>("there is no program ", program, ": the engine has ", count, ", numbered from 0");
    isStopping = false;
    runningThread = std::this_thread::get_id();
    const std::shared_ptr<void> whenDone(nullptr, [this](void *) { runningThread = std::thread::id(); });
    compiled->channel.send({"run", program, ++runs});
    const std::exception_ptr thrown = serveRun();
    if (thrown)
      std::rethrow_exception(thrown);
    throwIfError(message);
    cycles += message.head[1].asUint();
  }

  void stop() {
    isStopping = true;
    if (runningThread != std::this_thread::get_id())
      compiled->channel.stopRun(runs);
  }

  std::size_t tensorNumber(const Declared &declared, StringRef handle, const void *begin,
                           const void *end) const {
    const std::size_t number = declared.find(handle);
    const std::ptrdiff_t given = static_cast<const char *>(end) - static_cast<const char *>(begin);
    if (given < declared[number]["bytes"].asInt()) // Poplar takes a longer one too.
      fail<tensor_io_state_error>("the host tensor ", inQuotes(handle), " has ", declared[number]["bytes"],
                                  " bytes, but its buffer has ", given);
    return number;
  }

  const std::unique_ptr<Compiled> compiled;
  HostEnds ends;
  const Declared writes, reads;
  std::ostream *printStream = &std::cout;
  std::ostream *tensorStream = &std::cerr;
  std::atomic<std::uint64_t> cycles = 0;
  bool isPrepared = false;
  bool isLoaded = false;

private:
  // Until the run ends, which it is told to do once a callback has thrown or has called stop.
  std::exception_ptr serveRun() {
    std::exception_ptr thrown;
    bool isChildTold = false;
    for (compiled->channel.receive(message); message.verb() != "done" && message.verb() != "error";
         compiled->channel.receive(message)) {
      const std::string &verb = message.verb();
      const bool awaitsAnswer = verb == "take" || verb == "fetch" || verb == "call";
      try {
        if (verb == "printf" || verb == "print_tensor")
          *(verb == "printf" ? printStream : tensorStream) << message.parts[0] << std::flush;
        else if (!isStopping)
          ends.serve(message, compiled->channel);
        else if (awaitsAnswer)
          compiled->channel.send({"stop"});
      } catch (const unrecoverable_runtime_error &) {
        throw;
      } catch (...) {
        thrown = thrown ? thrown : std::current_exception();
        isStopping = true;
        if (awaitsAnswer)
          compiled->channel.send({"stop"});
      }
      if (isStopping && !std::exchange(isChildTold, true))
        compiled->channel.stopRun(runs);
    }
    return thrown;
  }

  std::mutex conversation;
  std::atomic<std::thread::id> runningThread{std::thread::id()};
  std::atomic<bool> isStopping = false;
  std::atomic<unsigned> runs = 0; // An order to stop names its run, since it may arrive during the next.
  Message message;
};

Engine::Engine(Executable &&executable, const OptionFlags &options) {
  if (!executable.impl)
    throw poplar_error("the Executable is empty");
  impl = std::make_unique<core::EngineState>(std::move(executable.impl), options);
}

Engine::Engine(const Graph &graph, ArrayRef<program::Program> programs, const OptionFlags &options,
               const ProgressFunc &progress, const DebugContext &context)
    : Engine(compileGraph(graph, programs, options, progress, context), options) {}

Engine::Engine(const Graph &graph, const program::Program &program, const OptionFlags &options,
               const ProgressFunc &progress, const DebugContext &context)
    : Engine(graph, ArrayRef<program::Program>(&program, 1), options, progress, context) {}

Engine::Engine(const Graph &graph, std::initializer_list<program::Program> programs,
               const OptionFlags &options, const ProgressFunc &progress, const DebugContext &context)
    : Engine(graph, ArrayRef<program::Program>(programs), options, progress, context) {}

Engine::Engine(Engine &&other) noexcept = default;
Engine &Engine::operator=(Engine &&other) noexcept = default;
Engine::~Engine() = default;

core::EngineState &Engine::state() const {
  if (!impl)
    throw poplar_error("the Engine has been moved from");
  return *impl;
}

void Engine::prepare(const Device &device) {
  state().expectSuitable(device.getTarget());
  impl->isPrepared = true;
}

void Engine::prepare(const Device &device, const RuntimeOptions & /*options*/) { prepare(device); }

void Engine::deploy() {
  if (!state().isPrepared)
    throw runtime_error("deploy needs a device: call Engine::prepare first");
  impl->ask("load", false, {"load"});
  impl->isLoaded = true;
}

void Engine::load(const Device &device) {
  prepare(device);
  deploy();
}

void Engine::run(unsigned program, const std::string & /*name*/) { state().run(program); }

void Engine::run(unsigned program, const std::string &name, const RuntimeOptions & /*options*/) {
  run(program, name);
}

void Engine::loadAndRun(const Device &device, unsigned program) {
  load(device);
  run(program);
}

void Engine::stop() { state().stop(); }

void Engine::serializeExecutable(std::ostream &out) const {
  const auto lock = state().converse("serializeExecutable", false);
  core::writeExecutable(*impl->compiled, out);
}

void Engine::writeTensor(StringRef handle, const void *begin, const void *end) {
  const std::size_t number = state().tensorNumber(state().writes, handle, begin, end);
  const std::string_view bytes(static_cast<const char *>(begin), impl->writes[number]["bytes"].asUint());
  impl->ask("writeTensor", true, {"write", number}, {bytes});
}

void Engine::writeTensor(StringRef handle, const void *begin) {
  const core::Declared &writes = state().writes;
  writeTensor(handle, begin,
              static_cast<const char *>(begin) + writes[writes.find(handle)]["bytes"].asUint());
}

void Engine::writeTensor(StringRef handle, const QuarterMetadata &metadata, const void *begin,
                         const void *end) {
  writeTensor(handle, begin, end);
  const std::vector<std::uint8_t> bytes(impl->ends.replicas, metadata.getBinary());
  if (impl->writes.has(handle + ".metadata")) // Or else it is a constant.
    writeTensor(handle + ".metadata", bytes.data());
}

void Engine::readTensor(StringRef handle, void *begin, void *end) {
  const std::size_t number = state().tensorNumber(state().reads, handle, begin, end);
  const core::Message reply = impl->ask("readTensor", true, {"read", number});
  for (const std::string &ofReplica : reply.parts)
    begin = std::copy(ofReplica.begin(), ofReplica.end(), static_cast<char *>(begin));
}

void Engine::readTensor(StringRef handle, void *begin) {
  const core::Declared &reads = state().reads;
  readTensor(handle, begin, static_cast<char *>(begin) + reads[reads.find(handle)]["bytes"].asUint());
}

void Engine::readTensor(StringRef handle, QuarterMetadata &metadata, void *begin, void *end) {
  readTensor(handle, begin, end);
  std::vector<std::uint8_t> bytes(impl->ends.replicas);
  readTensor(handle + ".metadata", bytes.data());
  metadata = QuarterMetadata(bytes[0]);
}

void Engine::connectStream(StringRef handle, void *begin, void *end) {
  state().ends.connectRing(handle, begin, end);
}
void Engine::connectStream(StringRef handle, void *buffer) {
  state().ends.connectRing(handle, buffer, nullptr);
}

void Engine::connectStreamToCallback(StringRef handle, unsigned replica, StreamCallbackHandle callback) {

  state().ends.connectCallback(handle, replica, std::move(callback));
}

void Engine::connectStreamToCallback(StringRef handle, StreamCallbackHandle callback) {
  connectStreamToCallback(handle, 0, std::move(callback));
}

void Engine::connectStreamToCallback(const DataStream &stream, StreamCallbackHandle callback) {
  connectStreamToCallback(stream.handle(), 0, std::move(callback));
}

void Engine::connectHostFunction(StringRef handle, unsigned replica, HostCallbackHandle callback) {

  state().ends.connectFunction(handle, replica, std::move(callback));
}

std::vector<std::string> Engine::listStreams() const { return state().ends.listStreams(); }

void Engine::expectRow(StringRef handle, std::size_t bytes) const {
  if (const std::size_t wanted = state().ends.rowBytes(handle); bytes != wanted)
    core::fail<tensor_io_state_error>("a row of the remote buffer ", core::inQuotes(handle), " has ", wanted,
                                      " bytes, not ", bytes);
}

void Engine::copyToRemoteBuffer(const void *row, StringRef handle, std::uint64_t rowNumber,
                                unsigned replica) {

  state().ends.storeRow(handle, replica, rowNumber, row);
}

void Engine::copyFromRemoteBuffer(StringRef handle, void *row, std::uint64_t rowNumber, unsigned replica) {

  state().ends.fetchRow(handle, replica, rowNumber, row);
}

void Engine::setPrintStream(std::ostream &out) { state().printStream = &out; }
void Engine::setPrintTensorStream(std::ostream &out) { state().tensorStream = &out; }

void Engine::printProfileSummary(std::ostream &out, const OptionFlags & /*options*/) {
  out << state().ask("printProfileSummary", false, {"summary"}).parts[0];
}

void Engine::enableExecutionProfiling() {
  state().ask("enableExecutionProfiling", false, {"keep_profile", true});
}
void Engine::disableExecutionProfiling() {
  state().ask("disableExecutionProfiling", false, {"keep_profile", false});
}
void Engine::resetExecutionProfile() { state().ask("resetExecutionProfile", false, {"reset_profile"}); }

Engine::TimerTimePoint Engine::getTimeStamp() { return {state().cycles, std::chrono::steady_clock::now()}; }

std::string Engine::reportTiming(const TimerTimePoint &start, const TimerTimePoint &end) {
  const std::uint64_t cycles = end.cycles - start.cycles;
  return core::text(cycles, " simulated cycles, or ",
                    static_cast<double>(cycles) / Target().getTileClockFrequency(), " s on a chip; ",
                    std::chrono::duration<double>(end.host - start.host).count(), " s on this host");
}

void printGraphSummary(std::ostream & /*out*/, const std::string & /*report*/,
                       const OptionFlags & /*options*/) {
  core::unsupported("printGraphSummary of a saved report: use Engine::printProfileSummary");
}

void printExecutionSummary(std::ostream & /*out*/, const std::string & /*report*/,
                           const OptionFlags & /*options*/) {
  core::unsupported("printExecutionSummary of a saved report: use Engine::printProfileSummary");
}

void printProfileSummary(std::ostream & /*out*/, const std::string & /*report*/,
                         const OptionFlags & /*options*/) {
  core::unsupported("printProfileSummary of a saved report: use Engine::printProfileSummary");
}

const ProfileValue &Engine::getGraphProfile() {
  core::unsupported("Engine::getGraphProfile: set IPUSIM_OPTIONS to get ipusim's own profile");
}

const ProfileValue &Engine::getExecutionProfile() {
  core::unsupported("Engine::getExecutionProfile: set IPUSIM_OPTIONS to get ipusim's own profile");
}

pva::Report Engine::getReport(bool /*reportExecution*/) {
  core::unsupported("Engine::getReport: set IPUSIM_OPTIONS to get ipusim's own profile");
}

} // namespace poplar
