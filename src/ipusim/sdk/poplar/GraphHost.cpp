// A graph's calls that declare its ends of what it shares with the host.
#include "GraphState.hpp"
#include "Text.hpp"
#include "Types.hpp"

namespace poplar {
namespace {

// The number of the next one, once its handle is known to be new.
template <class Items>
unsigned claimHandle(core::GraphState &state, const Items &items, const char *noun, StringRef handle) {
  if (!state.handles.insert(noun + core::inQuotes(handle)).second)
    core::fail<stream_connection_error>("the graph has a ", noun, " ", core::inQuotes(handle), " already");
  return items.size();
}

void addHostTensor(std::map<std::string, Tensor> &known, StringRef handle, const Tensor &tensor) {
  if (!known.emplace(handle, tensor).second)
    core::fail<stream_connection_error>("the graph has a host tensor ", core::inQuotes(handle), " already");
}

DataStream addStream(core::GraphState &state, StringRef handle, DataStreamType direction, const Type &type,
                     std::size_t count, ReplicatedStreamMode mode) {
  core::product({count, core::sizeOf(type)});
  const unsigned id = claimHandle(state, state.streams, "stream", handle);
  return state.streams.emplace_back(core::Handle<DataStream>(&state, id), handle, direction, type, count,
                                    mode, state.replicas);
}

} // namespace

Function Graph::addFunction(const program::Program &body) {
  core::GraphState &state = *getImpl().state;
  state.functions.push_back(body);
  return {&state, static_cast<unsigned>(state.functions.size() - 1)};
}

void Graph::createHostWrite(StringRef handle, const Tensor &tensor, bool /*rearrangeOnHost*/) {
  getImpl().state->own(tensor);
  if (tensor.containsConstant())
    core::fail<graph_connection_error>("the host cannot write ", core::describe(tensor),
                                       ": it is a constant");
  addHostTensor(impl->state->hostWrites, handle, tensor);
}

void Graph::createHostRead(StringRef handle, const Tensor &tensor, bool /*rearrangeOnHost*/) {
  getImpl().state->own(tensor);
  addHostTensor(impl->state->hostReads, handle, tensor);
}

DataStream Graph::addHostToDeviceFIFO(StringRef handle, const Type &type, std::size_t count,
                                      ReplicatedStreamMode mode, const OptionFlags & /*options*/) {
  return addStream(*getImpl().state, handle, DataStreamType::HostToDeviceFIFO, type, count, mode);
}

DataStream Graph::addDeviceToHostFIFO(StringRef handle, const Type &type, std::size_t count,
                                      const OptionFlags & /*options*/) {
  return addStream(*getImpl().state, handle, DataStreamType::DeviceToHostFIFO, type, count,
                   ReplicatedStreamMode::REPLICATE);
}

RemoteBuffer Graph::addRemoteBuffer(StringRef handle, const Type &type, std::size_t rowLength,
                                    std::size_t rows, bool /*rearrangeOnHost*/, bool /*optimiseMemory*/) {
  core::GraphState &state = *getImpl().state;
  if (core::product({rows, rowLength, core::sizeOf(type)}) == 0)
    core::fail<stream_memory_allocation_error>("the remote buffer ", core::inQuotes(handle),
                                               " has no elements");
  const unsigned id = claimHandle(state, state.remoteBuffers, "remote buffer", handle);
  return state.remoteBuffers.emplace_back(core::Handle<RemoteBuffer>(&state, id), handle, type, rowLength,
                                          rows);
}

HostFunction Graph::addHostFunction(StringRef handle, ArrayRef<HostFunctionArgument> inputs,
                                    ArrayRef<HostFunctionArgument> outputs) {
  core::GraphState &state = *getImpl().state;
  const unsigned id = claimHandle(state, state.hostFunctions, "host function", handle);
  state.hostFunctions.push_back({handle, inputs.cloneAsVector(), outputs.cloneAsVector()});
  return {&state, id};
}

} // namespace poplar
