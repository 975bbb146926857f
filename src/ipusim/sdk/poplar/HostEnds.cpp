#include "HostEnds.hpp"

#include "Text.hpp"

namespace poplar::core {

Declared::Declared(const Json &entries, const char *what) : list(entries), noun(what) {
  for (std::size_t number = 0; number < list.size(); ++number)
    numbers[list[number]["name"].asString()] = number;
}

std::size_t Declared::find(StringRef handle) const {
  if (const auto found = numbers.find(handle); found != numbers.end())
    return found->second;
  std::vector<std::string> names;
  for (const Json &entry : list.asVector())
    names.push_back(entry["name"].asString());
  fail<stream_connection_error>("there is no ", noun, " ", inQuotes(handle), suggestion(handle, names));
}

std::string Declared::describe(std::size_t number) const {
  return text("the ", noun, " ", inQuotes(list[number]["name"].asString()));
}

HostEnds::HostEnds(const Json &description)
    : replicas(description["replicas"].asUint()), streams(description["streams"], "stream"),
      buffers(description["remote_buffers"], "remote buffer"),
      functions(description["host_functions"], "host function"), streamEnds(streams.size() * replicas),
      callbacks(functions.size() * replicas), storedRows(buffers.size() * replicas) {}

std::size_t HostEnds::slot(std::size_t number, unsigned replica) const {
  if (replica >= replicas)
    fail<index_error>("there is no replica ", replica, ": the graph has ", replicas, ", numbered from 0");
  return number * replicas + replica;
}

void HostEnds::connectRing(StringRef handle, void *begin, void *end) {
  const std::size_t stream = streams.find(handle), bytes = streams[stream]["bytes"].asUint();
  const unsigned count = streams[stream]["is_broadcast"].asBool() ? 1 : replicas;
  const auto pitch = static_cast<std::ptrdiff_t>(bytes * count);
  const std::ptrdiff_t size = !begin ? 0
                              : end  ? static_cast<char *>(end) - static_cast<char *>(begin)
                                     : pitch;
  if (size < pitch)
    fail<stream_connection_error>(streams.describe(stream), " moves ", pitch,
                                  " bytes at a time, but is given ", size);
  for (unsigned replica = 0; replica < count; ++replica) {
    auto ring = std::make_shared<StreamEnd>();
    ring->begin = static_cast<char *>(begin) + replica * bytes;
    ring->size = size;
    ring->pitch = pitch;
    const std::lock_guard lock(mutex);
    streamEnds[slot(stream, replica)].swap(ring);
  }
}

void HostEnds::connectCallback(StringRef handle, unsigned replica, std::unique_ptr<StreamCallback> callback) {
  const std::size_t stream = streams.find(handle);
  if (!callback)
    fail<stream_connection_error>(streams.describe(stream), " is given a null callback");
  auto end = std::make_shared<StreamEnd>();
  end->callback = std::move(callback);
  const std::lock_guard lock(mutex);
  streamEnds[slot(stream, replica)].swap(end);
}

void HostEnds::connectFunction(StringRef handle, unsigned replica, std::unique_ptr<HostCallback> callback) {
  std::shared_ptr<HostCallback> shared = std::move(callback);
  const std::lock_guard lock(mutex);
  callbacks[slot(functions.find(handle), replica)].swap(shared);
}

std::vector<std::string> HostEnds::listStreams() const {
  std::vector<std::string> names;
  names.reserve(streams.size());
  for (std::size_t stream = 0; stream < streams.size(); ++stream)
    names.push_back(streams[stream]["name"].asString() +
                    (streams[stream]["is_to_device"].asBool() ? "+" : "-"));
  return names;
}

std::size_t HostEnds::rowBytes(StringRef buffer) const {
  return buffers[buffers.find(buffer)]["bytes"].asUint();
}

std::size_t HostEnds::checkedRow(StringRef buffer, std::uint64_t row) const {
  const std::size_t number = buffers.find(buffer), rows = buffers[number]["rows"].asUint();
  if (row >= rows)
    fail<index_error>(buffers.describe(number), " has rows 0 to ", rows - 1, ", not ", row);
  return number;
}

void HostEnds::storeRow(StringRef buffer, unsigned replica, std::uint64_t row, const void *bytes) {
  const std::lock_guard lock(mutex);
  storedRows[slot(checkedRow(buffer, row), replica)][row].assign(static_cast<const char *>(bytes),
                                                                 rowBytes(buffer));
}

void HostEnds::fetchRow(StringRef buffer, unsigned replica, std::uint64_t row, void *bytes) {
  const std::lock_guard lock(mutex);
  const auto &stored = storedRows[slot(checkedRow(buffer, row), replica)];
  if (const auto found = stored.find(row); found != stored.end())
    std::memcpy(bytes, found->second.data(), found->second.size());
  else
    std::memset(bytes, 0, rowBytes(buffer));
}

// What is left at the end of a ring is skipped if it is less than a transfer.
char *HostEnds::StreamEnd::nextInRing() {
  if (position + pitch > size)
    position = 0;
  return begin + std::exchange(position, position + pitch);
}

template <class End>
std::shared_ptr<End> HostEnds::connected(const std::vector<std::shared_ptr<End>> &ends,
                                         const Declared &declared, std::size_t number, unsigned replica) {
  const std::lock_guard lock(mutex);
  if (!ends[slot(number, replica)])
    fail<stream_connection_error>(declared.describe(number),
                                  replicas > 1 ? text(" of replica ", replica) : "", " is not connected");
  return ends[slot(number, replica)];
}

void HostEnds::take(std::size_t stream, unsigned replica, const Channel &channel) {
  const std::shared_ptr<StreamEnd> end = connected(streamEnds, streams, stream, replica);
  const std::size_t bytes = streams[stream]["bytes"].asUint();
  if (!end->callback)
    return channel.send({"data"}, {{end->nextInRing(), bytes}});
  transfer.resize(bytes);
  if (!std::exchange(end->hasTransferred, true) ||
      end->callback->prefetch(transfer.data()) != StreamCallback::Result::Success)
    end->callback->fetch(transfer.data());
  end->callback->complete();
  channel.send({"data"}, {transfer});
}

void HostEnds::give(std::size_t stream, unsigned replica, std::string &bytes) {
  const std::shared_ptr<StreamEnd> end = connected(streamEnds, streams, stream, replica);
  if (end->callback) {
    end->callback->fetch(bytes.data());
    end->callback->complete();
  } else {
    std::copy(bytes.begin(), bytes.end(), end->nextInRing());
  }
}

void HostEnds::call(std::size_t function, unsigned replica, const Message &request, const Channel &channel) {
  std::vector<const void *> inputs;
  inputs.reserve(request.parts.size());
  for (const std::string &part : request.parts)
    inputs.push_back(part.data());
  const JsonList &sizes = functions[function]["output_bytes"].asVector();
  std::vector<std::string> results;
  std::vector<void *> outputs;
  results.reserve(sizes.size());
  outputs.reserve(sizes.size());
  for (const Json &size : sizes)
    outputs.push_back(results.emplace_back(size.asUint(), '\0').data());
  (*connected(callbacks, functions, function, replica))(inputs, outputs);
  channel.send({"data"}, std::vector<std::string_view>(results.begin(), results.end()));
}

void HostEnds::moveRows(Message &request, unsigned replica, const Channel &channel) {
  const std::string &buffer = buffers[request.head[1].asUint()]["name"].asString();
  const std::size_t width = rowBytes(buffer), count = request.parts[0].size() / sizeof(std::uint64_t);
  const bool isFetch = request.verb() == "fetch";
  transfer.resize(isFetch ? count * width : 0);
  for (std::size_t index = 0; index < count; ++index) {
    std::uint64_t row = 0;
    std::memcpy(&row, &request.parts[0][index * sizeof row], sizeof row);
    if (isFetch)
      fetchRow(buffer, replica, row, &transfer[index * width]);
    else
      storeRow(buffer, replica, row, &request.parts[1][index * width]);
  }
  if (isFetch)
    channel.send({"data"}, {transfer});
}

void HostEnds::serve(Message &request, const Channel &channel) {
  const std::size_t number = request.head[1].asUint();
  const auto replica = static_cast<unsigned>(request.head[2].asUint());
  if (request.verb() == "take") {
    take(number, replica, channel);
  } else if (request.verb() == "give") {
    give(number, replica, request.parts[0]);
  } else if (request.verb() == "call") {
    call(number, replica, request, channel);
  } else {
    moveRows(request, replica, channel);
  }
}

} // namespace poplar::core
