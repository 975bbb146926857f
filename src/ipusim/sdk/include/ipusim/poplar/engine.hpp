// Compiling a graph and running it. The work is done by ipusim, in a child process.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "callbacks.hpp"
#include "graph.hpp"

namespace pva {
class Report;
} // namespace pva

namespace poplar {

namespace core {
struct Compiled;
class EngineState;
} // namespace core

using ProgressFunc = std::function<void(int, int)>;

class RuntimeOptions : public OptionFlags {
public:
  RuntimeOptions(const OptionFlags &options = {}) : OptionFlags(options) {}
};

class EngineOptions : public OptionFlags {
public:
  EngineOptions(const OptionFlags &options = {}) : OptionFlags(options) {}
};

class Executable {
public:
  Executable();
  explicit Executable(std::unique_ptr<core::Compiled> compiled);
  Executable(Executable &&other) noexcept;
  Executable &operator=(Executable &&other) noexcept;
  ~Executable();

  // The file holds all code, and `ipusim run`, `profile` and `debug` open it too.
  void serialize(std::ostream &out) const;
  static Executable deserialize(std::istream &in);

private:
  friend class Engine;
  std::unique_ptr<core::Compiled> impl;
};

Executable compileGraph(const Graph &graph, ArrayRef<program::Program> programs,
                        const OptionFlags &options = {}, const ProgressFunc &progress = {},
                        const DebugContext &context = {});

// Not supported, since they read PopVision's reports.
void printGraphSummary(std::ostream &out, const std::string &report, const OptionFlags &options = {});
void printExecutionSummary(std::ostream &out, const std::string &report, const OptionFlags &options = {});
void printProfileSummary(std::ostream &out, const std::string &report, const OptionFlags &options = {});

class Engine {
public:
  using ProgressFunc = poplar::ProgressFunc;

  // Simulated cycles, and the host's own clock.
  struct TimerTimePoint {
    std::uint64_t cycles = 0;
    std::chrono::steady_clock::time_point host;
  };

  Engine(const Graph &graph, ArrayRef<program::Program> programs, const OptionFlags &options = {},
         const ProgressFunc &progress = {}, const DebugContext &context = {});
  Engine(const Graph &graph, const program::Program &program, const OptionFlags &options = {},
         const ProgressFunc &progress = {}, const DebugContext &context = {});
  // Settles `{program}`, which would suit both of those.
  Engine(const Graph &graph, std::initializer_list<program::Program> programs,
         const OptionFlags &options = {}, const ProgressFunc &progress = {},
         const DebugContext &context = {});
  Engine(Executable &&executable, const OptionFlags &options = {});
  Engine(Engine &&other) noexcept;
  Engine &operator=(Engine &&other) noexcept;
  ~Engine();

  // Loading gives fresh chips.
  void load(const Device &device);
  void prepare(const Device &device);
  void prepare(const Device &device, const RuntimeOptions &options);
  void deploy();
  void run(unsigned program = 0, const std::string &name = "");
  void run(unsigned program, const std::string &name, const RuntimeOptions &options);
  void loadAndRun(const Device &device, unsigned program = 0);
  void stop(); // From a callback or another thread. The run then returns.
  void serializeExecutable(std::ostream &out) const;

  // These move the device's bytes, unconverted.
  void writeTensor(StringRef handle, const void *begin, const void *end);
  void writeTensor(StringRef handle, const void *begin);
  void writeTensor(StringRef handle, const QuarterMetadata &metadata, const void *begin, const void *end);
  void readTensor(StringRef handle, void *begin, void *end);
  void readTensor(StringRef handle, void *begin);
  void readTensor(StringRef handle, QuarterMetadata &metadata, void *begin, void *end);
  template <class Items, class = decltype(std::declval<Items &>().size())>
  void writeTensor(StringRef handle, const Items &items) {
    writeTensor(handle, items.data(), items.data() + items.size());
  }
  template <class Items>
  void writeTensor(StringRef handle, const QuarterMetadata &metadata, const Items &items) {
    writeTensor(handle, metadata, items.data(), items.data() + items.size());
  }
  template <class Items, class = decltype(std::declval<Items &>().size())>
  void readTensor(StringRef handle, Items &&items) {
    readTensor(handle, items.data(), items.data() + items.size());
  }
  template <class Items> void readTensor(StringRef handle, QuarterMetadata &metadata, Items &&items) {
    readTensor(handle, metadata, items.data(), items.data() + items.size());
  }

  // A range is a ring of transfers, which keeps its place from run to run.
  void connectStream(StringRef handle, void *begin, void *end);
  void connectStream(StringRef handle, void *buffer);
  void connectStream(const DataStream &stream, void *begin, void *end) {
    connectStream(stream.handle(), begin, end);
  }
  void connectStream(const DataStream &stream, void *buffer) { connectStream(stream.handle(), buffer); }
  template <class Items, class = decltype(std::declval<Items &>().size())>
  void connectStream(StringRef handle, Items &&items) {
    connectStream(handle, items.data(), items.data() + items.size());
  }
  // These three are for calls that name the element type.
  template <class T>
  void connectStream(StringRef handle, gccs::ArrayRef<typename std::decay<T>::type> items) {
    connectStream(handle, items.data(), items.data() + items.size());
  }
  template <class T> void readTensor(StringRef handle, gccs::ArrayRef<typename std::decay<T>::type> items) {
    readTensor(handle, items.data(), items.data() + items.size());
  }
  template <class T> void writeTensor(StringRef handle, ArrayRef<typename std::decay<T>::type> items) {
    writeTensor(handle, items.data(), items.data() + items.size());
  }
  void connectStreamToCallback(StringRef handle, StreamCallbackHandle callback);
  void connectStreamToCallback(StringRef handle, unsigned replica, StreamCallbackHandle callback);
  void connectStreamToCallback(const DataStream &stream, StreamCallbackHandle callback);
  void connectHostFunction(StringRef handle, unsigned replica, HostCallbackHandle callback);
  std::vector<std::string> listStreams() const; // Each ends in + if it goes to the device, or else in -.

  void copyToRemoteBuffer(const void *row, StringRef handle, std::uint64_t rowNumber, unsigned replica = 0);
  void copyFromRemoteBuffer(StringRef handle, void *row, std::uint64_t rowNumber, unsigned replica = 0);
  template <class Items, class = decltype(std::declval<Items &>().size())>
  void copyToRemoteBuffer(const Items &row, StringRef handle, std::uint64_t rowNumber, unsigned replica = 0) {
    expectRow(handle, row.size() * sizeof(*row.data()));
    copyToRemoteBuffer(row.data(), handle, rowNumber, replica);
  }
  template <class Items, class = decltype(std::declval<Items &>().size())>
  void copyFromRemoteBuffer(StringRef handle, Items &&row, std::uint64_t rowNumber, unsigned replica = 0) {
    expectRow(handle, row.size() * sizeof(*row.data()));
    copyFromRemoteBuffer(handle, row.data(), rowNumber, replica);
  }

  void setPrintStream(std::ostream &out);       // For printf. At first, standard output.
  void setPrintTensorStream(std::ostream &out); // At first, standard error.

  void printProfileSummary(std::ostream &out, const OptionFlags &options = {});
  void enableExecutionProfiling();
  void disableExecutionProfiling();
  void resetExecutionProfile();
  TimerTimePoint getTimeStamp();
  static std::string reportTiming(const TimerTimePoint &start, const TimerTimePoint &end);
  // These three are not supported.
  pva::Report getReport(bool reportExecution = true);
  const ProfileValue &getGraphProfile();
  const ProfileValue &getExecutionProfile();

private:
  void expectRow(StringRef handle, std::size_t bytes) const;
  core::EngineState &state() const;

  std::unique_ptr<core::EngineState> impl;
};

} // namespace poplar
