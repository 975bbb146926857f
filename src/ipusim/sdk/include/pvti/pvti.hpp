// The interface of PopVision's trace instrumentation. It records nothing: host time says nothing of a chip's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace pvti {

struct TraceChannel {
  // Not explicit: programs write `TraceChannel channel = {"name"}`.
  constexpr TraceChannel(const char *name, bool enabled = true) noexcept : name(name), enabled(enabled) {}
  const char *name;
  bool enabled;
};

namespace detail {
// A template's static member may be defined in a header, even in C++11.
template <typename = void> struct Channels {
  static TraceChannel drivers, poplar, framework;
};
template <typename T> TraceChannel Channels<T>::drivers{"Drivers"};
template <typename T> TraceChannel Channels<T>::poplar{"Poplar"};
template <typename T> TraceChannel Channels<T>::framework{"Framework"};
} // namespace detail

static TraceChannel &traceDrivers __attribute__((unused)) = detail::Channels<>::drivers;
static TraceChannel &tracePoplar __attribute__((unused)) = detail::Channels<>::poplar;
static TraceChannel &traceFramework __attribute__((unused)) = detail::Channels<>::framework;

inline bool checkTraceChannel(const TraceChannel *channel) { return channel->enabled; }
inline void enableTraceChannel(TraceChannel *channel) { channel->enabled = true; }
inline void disableTraceChannel(TraceChannel *channel) { channel->enabled = false; }
inline void closeTrace() {}
inline void setCurrentThreadName(const std::string &) {}

class Metadata {};
inline Metadata createJsonMetadata(const std::string &) { return {}; }

class Tracepoint {
public:
  Tracepoint(TraceChannel *, const std::string &, const Metadata * = nullptr) {}
  Tracepoint(TraceChannel *, const char *, const Metadata * = nullptr) {}
  Tracepoint(TraceChannel *, const char *, std::size_t, const Metadata * = nullptr) {}

  static void begin(TraceChannel *, const std::string &, const Metadata * = nullptr) {}
  static void begin(TraceChannel *, const char *, const Metadata * = nullptr) {}
  static void begin(TraceChannel *, const char *, std::size_t, const Metadata * = nullptr) {}
  static void end(TraceChannel *, const std::string &, const Metadata * = nullptr) {}
  static void end(TraceChannel *, const char *, const Metadata * = nullptr) {}
  static void end(TraceChannel *, const char *, std::size_t, const Metadata * = nullptr) {}
  static void event(TraceChannel *, const std::string &) {}
  static void event(TraceChannel *, const char *) {}
  static void event(TraceChannel *, const char *, std::size_t) {}
};

class Series {
public:
  void add(double) {}
  void enable() {}
  void disable() {}
};

class Graph {
public:
  Graph(const std::string &, const std::string & = "") {}
  Series addSeries(const std::string &) { return {}; }
};

} // namespace pvti
