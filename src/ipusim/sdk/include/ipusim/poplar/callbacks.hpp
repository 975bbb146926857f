// The host's ends of streams and host functions. They are called on the thread that runs the engine.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "references.hpp"

namespace poplar {

class StreamCallback {
public:
  enum class Result { Success, NotAvailable };

  virtual ~StreamCallback() = default;
  // Tried before each transfer to the device but the first. If it succeeds, fetch is not called.
  virtual Result prefetch(void * /*data*/) { return Result::NotAvailable; }
  virtual void fetch(void *data) = 0;
  virtual void complete() {}             // After each transfer.
  virtual void invalidatePrefetched() {} // Never needed here: all that is prefetched is used.
};

class LegacyStreamCallback : public StreamCallback {};

namespace core {
template <class Callable> class CallableStreamCallback : public StreamCallback {
public:
  explicit CallableStreamCallback(Callable function) : callable(std::move(function)) {}
  void fetch(void *data) override { callable(data); }

private:
  Callable callable;
};
} // namespace core

// Made from a unique_ptr to a StreamCallback, or from anything that can be called with a void pointer.
class StreamCallbackHandle {
public:
  template <class Callback,
            class = typename std::enable_if<std::is_base_of<StreamCallback, Callback>::value>::type>
  StreamCallbackHandle(std::unique_ptr<Callback> owned) : callback(std::move(owned)) {}
  template <class Callable, class = decltype(std::declval<Callable &>()(std::declval<void *>()))>
  StreamCallbackHandle(Callable function)
      : callback(new core::CallableStreamCallback<Callable>(std::move(function))) {}

  operator std::unique_ptr<StreamCallback>() && { return std::move(callback); }

private:
  std::unique_ptr<StreamCallback> callback;
};

class HostCallback {
public:
  virtual ~HostCallback() = default;
  virtual void operator()(ArrayRef<const void *> inputs, ArrayRef<void *> outputs) = 0;
};

namespace core {
template <class Callable> class CallableHostCallback : public HostCallback {
public:
  explicit CallableHostCallback(Callable function) : callable(std::move(function)) {}
  void operator()(ArrayRef<const void *> inputs, ArrayRef<void *> outputs) override {
    callable(inputs, outputs);
  }

private:
  Callable callable;
};
} // namespace core

class HostCallbackHandle {
public:
  template <class Callback,
            class = typename std::enable_if<std::is_base_of<HostCallback, Callback>::value>::type>
  HostCallbackHandle(std::unique_ptr<Callback> owned) : callback(std::move(owned)) {}
  template <class Callable,
            class = decltype(std::declval<Callable &>()(ArrayRef<const void *>(), ArrayRef<void *>()))>
  HostCallbackHandle(Callable function)
      : callback(new core::CallableHostCallback<Callable>(std::move(function))) {}

  operator std::unique_ptr<HostCallback>() && { return std::move(callback); }

private:
  std::unique_ptr<HostCallback> callback;
};

} // namespace poplar
