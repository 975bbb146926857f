#include "Channel.hpp"

#include <cerrno>
#include <climits>

#include <sys/socket.h>
#include <unistd.h>

#include "Child.hpp"
#include "Text.hpp"

namespace poplar::core {
namespace {

template <class... Exceptions> void throwNamed(const std::string &name, const std::string &message) {
  ((Exceptions("").type == name ? throw Exceptions(message) : void()), ...);
  throw poplar_error(message);
}

} // namespace

// `move` is send or recv, which may take only some of the bytes.
template <class Byte, class Move>
void Channel::moveAll(Byte *bytes, std::size_t size, int flags, const Move &move) const {
  while (size) {
    const ssize_t moved = move(socket, bytes, size, flags);
    if (moved < 0 && errno == EINTR)
      continue;
    if (moved <= 0)
      throwChildIsGone(id);
    bytes += moved;
    size -= moved;
  }
}

void Channel::sendAll(std::string_view bytes) const {
  moveAll(bytes.data(), bytes.size(), MSG_NOSIGNAL, ::send);
}

void Channel::receiveAll(void *bytes, std::size_t size) const {
  if (received.empty() && size && size < smallPart) {
    std::array<char, smallPart> chunk;
    received.assign(chunk.data(), std::max<ssize_t>(0, ::recv(socket, chunk.data(), chunk.size(), 0)));
  }
  const std::size_t known = received.copy(static_cast<char *>(bytes), size);
  received.erase(0, known);
  moveAll(static_cast<char *>(bytes) + known, size - known, MSG_WAITALL, ::recv);
}

Channel::Channel() { std::tie(socket, id) = openChannelToChild(); }

Channel::~Channel() { close(socket); }

void Channel::send(const JsonList &head, ArrayRef<std::string_view> parts) const {
  JsonList sizes;
  for (const std::string_view part : parts)
    sizes.emplace_back(part.size());
  const std::string text = jsonText(JsonList{head, sizes});
  const std::uint64_t size = text.size();
  std::string pending = std::string(reinterpret_cast<const char *>(&size), sizeof size) + text;

  for (const std::string_view part : parts) {
    if (part.size() <= smallPart) {
      pending += part;
    } else {
      sendAll(std::exchange(pending, {}));
      sendAll(part);
    }
  }
  sendAll(pending);
}

void Channel::receive(Message &message) const {
  std::uint64_t size = 0;
  receiveAll(&size, sizeof size);
  std::string text(size, '\0');
  receiveAll(text.data(), size);
  const Json envelope = parseJson(text);
  message.head = envelope[0];
  message.parts.resize(envelope[1].size());
  for (std::size_t index = 0; index < message.parts.size(); ++index) {
    std::string &part = message.parts[index];
    part.resize(envelope[1][index].asUint());
    receiveAll(part.data(), part.size());
  }
}

Message Channel::ask(const JsonList &head, ArrayRef<std::string_view> parts) const {
  send(head, parts);
  Message reply;
  receive(reply);
  throwIfError(reply);
  return reply;
}

void Channel::stopRun(unsigned run) const { tellChildToStopRun(id, run); }

void throwIfError(const Message &reply) {
  if (reply.verb() == "error")
    throwNamed<application_runtime_error, control_program_error, file_load_error, graph_connection_error,
               graph_memory_allocation_error, graph_object_load_error, graph_program_compilation_error,
               invalid_option, invalid_tile_mapping, link_error, memory_elem_constraints_error, parse_error,
               type_error, unknown_field, unknown_runtime_error, unknown_vertex_type>(
        reply.head[1].asString(), reply.head[2].asString());
}

std::string workingDirectory() {
  char path[PATH_MAX];
  return getcwd(path, sizeof path) ? path : "/";
}

} // namespace poplar::core
