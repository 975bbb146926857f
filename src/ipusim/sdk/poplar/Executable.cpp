#include <ipusim/poplar/engine.hpp>

#include <istream>

#include "Compiled.hpp"
#include "FlatGraph.hpp"
#include "Text.hpp"

namespace poplar {
namespace {

std::string environmentVariable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

} // namespace

core::Json core::surroundingsOf(const OptionFlags &options) {
  OptionFlags all = options;
  try {
    if (const std::string overrides = environmentVariable("POPLAR_ENGINE_OPTIONS"); !overrides.empty())
      readJSON(overrides, all);
  } catch (const parse_error &error) {
    fail<parse_error>("POPLAR_ENGINE_OPTIONS: ", error.what());
  }
  return JsonMap{{"options", getAsProfileValue(all)},
                 {"ipusim_options", environmentVariable("IPUSIM_OPTIONS")},
                 {"directory", workingDirectory()}};
}

void core::writeExecutable(const Compiled &compiled, std::ostream &out) {
  const Message reply = compiled.channel.ask({"serialize"});
  if (!out.write(reply.parts[0].data(), static_cast<std::streamsize>(reply.parts[0].size())))
    throw poplar_error("cannot write the executable: its stream has failed");
}

Executable::Executable() = default;
Executable::Executable(std::unique_ptr<core::Compiled> compiled) : impl(std::move(compiled)) {}
Executable::Executable(Executable &&other) noexcept = default;
Executable &Executable::operator=(Executable &&other) noexcept = default;
Executable::~Executable() = default;

void Executable::serialize(std::ostream &out) const {
  if (!impl)
    throw poplar_error("the Executable is empty");
  core::writeExecutable(*impl, out);
}

// The child asks for as many bytes as are its own, since programs keep other things in the same file.
Executable Executable::deserialize(std::istream &in) {
  auto compiled = std::make_unique<core::Compiled>();
  core::Message reply = compiled->channel.ask({"deserialize"});
  while (reply.verb() == "read") {
    std::string bytes(reply.head[1].asUint(), '\0');
    bytes.resize(in.rdbuf() ? in.rdbuf()->sgetn(bytes.data(), static_cast<std::streamsize>(bytes.size()))
                            : 0);
    reply = compiled->channel.ask({"data"}, {bytes});
  }
  compiled->description = reply.head[1];
  return Executable(std::move(compiled));
}

Executable compileGraph(const Graph &graph, ArrayRef<program::Program> programs, const OptionFlags &options,
                        const ProgressFunc &progress, const DebugContext & /*context*/) {
  constexpr int whole = 100;
  if (progress)
    progress(0, whole);
  const core::GraphState &state = *graph.getImpl().state;
  auto compiled = std::make_unique<core::Compiled>();
  const core::FlatGraph flat(state, programs);
  const core::JsonList request{"compile", state.codelets.channelNumber(), flat.head(),
                               core::surroundingsOf(options)};
  compiled->description = compiled->channel.ask(request, flat.parts()).head[1];
  if (progress)
    progress(whole, whole);
  return Executable(std::move(compiled));
}

} // namespace poplar
