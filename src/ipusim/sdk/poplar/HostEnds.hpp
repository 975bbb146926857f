// The host's ends of an engine's streams, remote buffers and host functions. Safe from several threads.
#pragma once

#include <mutex>
#include <unordered_map>

#include <ipusim/poplar/callbacks.hpp>

#include "Channel.hpp"

namespace poplar::core {

// Things that an executable declares, found by their handles.
class Declared {
public:
  Declared(const Json &entries, const char *what);
  std::size_t find(StringRef handle) const; // Throws stream_connection_error.
  bool has(StringRef handle) const { return numbers.count(handle); }
  std::size_t size() const { return list.size(); }
  const Json &operator[](std::size_t number) const { return list[number]; }
  std::string describe(std::size_t number) const;

private:
  Json list; // Each is a map, with a "name".
  const char *noun;
  std::unordered_map<std::string, std::size_t> numbers;
};

class HostEnds {
public:
  explicit HostEnds(const Json &description);

  // Each transfer has the replicas one after another. A null `end` stands for the end of one transfer.
  void connectRing(StringRef handle, void *begin, void *end);
  void connectCallback(StringRef handle, unsigned replica, std::unique_ptr<StreamCallback> callback);
  void connectFunction(StringRef handle, unsigned replica, std::unique_ptr<HostCallback> callback);
  std::vector<std::string> listStreams() const;

  std::size_t rowBytes(StringRef buffer) const;
  void storeRow(StringRef buffer, unsigned replica, std::uint64_t row, const void *bytes);
  void fetchRow(StringRef buffer, unsigned replica, std::uint64_t row, void *bytes);

  // Answers what the child asks during a run. Whatever a callback throws leaves the request unanswered.
  void serve(Message &request, const Channel &channel);

  const unsigned replicas;

private:
  struct StreamEnd {
    std::unique_ptr<StreamCallback> callback;
    bool hasTransferred = false;
    char *begin = nullptr;
    std::size_t size = 0;
    std::size_t pitch = 0;
    std::size_t position = 0;

    char *nextInRing();
  };

  template <class End>
  std::shared_ptr<End> connected(const std::vector<std::shared_ptr<End>> &ends, const Declared &declared,
                                 std::size_t number, unsigned replica);
  void take(std::size_t stream, unsigned replica, const Channel &channel);
  void give(std::size_t stream, unsigned replica, std::string &bytes);
  void call(std::size_t function, unsigned replica, const Message &request, const Channel &channel);
  void moveRows(Message &request, unsigned replica, const Channel &channel);
  std::size_t checkedRow(StringRef buffer, std::uint64_t row) const;
  // In the vectors below, which have an item for each replica of each thing.
  std::size_t slot(std::size_t number, unsigned replica) const;

  const Declared streams, buffers, functions;
  std::mutex mutex; // It is never held while a callback runs.
  std::vector<std::shared_ptr<StreamEnd>> streamEnds;
  std::vector<std::shared_ptr<HostCallback>> callbacks;
  std::vector<std::unordered_map<std::uint64_t, std::string>> storedRows; // The others are zeros.
  std::string transfer;
};

} // namespace poplar::core
