// Conversations with ipusim's Python half. It runs in one child process, with a thread for each channel.
//
// ipusim/bridge/channel.py describes the messages.
#pragma once

#include <string_view>

#include "Json.hpp"

namespace poplar::core {

struct Message {
  Json head; // A list: a verb, and its arguments.
  std::vector<std::string> parts;

  const std::string &verb() const { return head[0].asString(); }
};

class Channel {
public:
  Channel(); // Starts the child if there is none.
  Channel(const Channel &) = delete;
  Channel &operator=(const Channel &) = delete;
  ~Channel();

  unsigned number() const { return id; }
  void send(const JsonList &head, ArrayRef<std::string_view> parts = {}) const;
  void receive(Message &message) const; // Reuses the memory of its parts.
  // The reply, or the exception that it stands for.
  Message ask(const JsonList &head, ArrayRef<std::string_view> parts = {}) const;
  void stopRun(unsigned run) const; // From any thread.

private:
  template <class Byte, class Move>
  void moveAll(Byte *bytes, std::size_t size, int flags, const Move &move) const;
  void sendAll(std::string_view bytes) const;
  void receiveAll(void *bytes, std::size_t size) const;

  static constexpr std::size_t smallPart = 16384; // These share one system call with the head.

  mutable std::string received; // And not yet taken.
  int socket;
  unsigned id;
};

void throwIfError(const Message &reply);
std::string workingDirectory();

} // namespace poplar::core
