// What PopLibs' tests use to move numbers to and from tensors. Needs Boost's headers.
#pragma once

#include <ipusim/poplar.hpp>

#include <map>
#include <mutex>

#include <boost/multi_array.hpp>
#include <boost/optional.hpp>

namespace poplar_test {

/// Bytes that someone else owns.
using HostMemory = gccs::ArrayRef<char>;
/// The handles of streams, each with the memory that it moves.
using StreamMap = std::vector<std::pair<std::string, HostMemory>>;

namespace detail {
struct HostMetadata {
  char byte;
  char isGiven; // Until the host fills the buffer, an upload leaves the device's own.
};

/// The metadata that travels with a buffer of quarters, or null. It is not kept in the buffer, since callers
/// also pass buffers of their own, which have no room for it.
inline HostMetadata *metadataOf(const void *buffer, bool create = false) {
  static std::mutex mutex;
  static std::map<const void *, HostMetadata> known;
  const std::lock_guard<std::mutex> lock(mutex);
  return create || known.count(buffer) ? &known[buffer] : nullptr;
}

inline void addStreams(const poplar::Tensor &tensor, const std::string &name, poplar::Graph &graph,
                       boost::optional<poplar::program::Sequence &> upload,
                       boost::optional<poplar::program::Sequence &> download, HostMemory memory,
                       StreamMap &streams) {
  if (upload) {
    const auto stream =
        graph.addHostToDeviceFIFO(name + "_upload", tensor.elementType(), tensor.numElements());
    upload->add(poplar::program::Copy(stream, tensor));
    streams.emplace_back(stream.handle(), memory);
  }
  if (download) {
    const auto stream =
        graph.addDeviceToHostFIFO(name + "_download", tensor.elementType(), tensor.numElements());
    download->add(poplar::program::Copy(tensor, stream));
    streams.emplace_back(stream.handle(), memory);
  }
}
} // namespace detail

/// Zeros, enough to hold the tensor of every replica as the device does.
inline std::unique_ptr<char[]> allocateHostMemoryForTensor(const poplar::Target &target,
                                                           const poplar::Tensor &tensor, unsigned replicas,
                                                           std::size_t &bytes) {
  bytes = tensor.numElements() * target.getTypeSize(tensor.elementType()) * replicas;
  return std::unique_ptr<char[]>(new char[bytes]());
}

inline std::unique_ptr<char[]> allocateHostMemoryForTensor(const poplar::Target &target,
                                                           const poplar::Tensor &tensor, unsigned replicas) {
  std::size_t bytes = 0;
  return allocateHostMemoryForTensor(target, tensor, replicas, bytes);
}

/// Also adds copies between the memory and the tensor to the programs given, and notes their streams.
inline std::unique_ptr<char[]>
allocateHostMemoryForTensor(const poplar::Tensor &tensor, const std::string &name, poplar::Graph &graph,
                            boost::optional<poplar::program::Sequence &> upload,
                            boost::optional<poplar::program::Sequence &> download, StreamMap &streams) {
  std::size_t bytes = 0;
  auto memory = allocateHostMemoryForTensor(graph.getTarget(), tensor, graph.getReplicationFactor(), bytes);
  detail::addStreams(tensor, name, graph, upload, download, HostMemory(memory.get(), bytes), streams);
  if (tensor.hasMetadata()) {
    const poplar::Tensor metadata = tensor.getMetadata();
    detail::HostMetadata &own = *detail::metadataOf(memory.get(), true) = {};
    detail::addStreams(metadata, name + ".metadata", graph, boost::none, download, HostMemory(&own.byte, 1),
                       streams);
    if (upload && !metadata.containsConstant()) {
      const poplar::Tensor isGiven = graph.addVariable(poplar::BOOL, {}, name + ".hasMetadata");
      graph.setTileMapping(isGiven, 0);
      poplar::program::Sequence given;
      detail::addStreams(isGiven, name + ".hasMetadata", graph, upload, boost::none,
                         HostMemory(&own.isGiven, 1), streams);
      detail::addStreams(metadata, name + ".metadata", graph, given, boost::none, HostMemory(&own.byte, 1),
                         streams);
      upload->add(poplar::program::If(isGiven, given, poplar::program::Sequence()));
    }
  }
  return memory;
}

inline void attachStreams(poplar::Engine &engine, const StreamMap &streams) {
  for (const auto &stream : streams)
    engine.connectStream(stream.first, stream.second.begin(), stream.second.end());
}

namespace detail {
/// Without metadata a quarter has no value, so its bits stand for it.
inline poplar::Type withoutMetadata(const poplar::Type &type) {
  return type == poplar::QUARTER || type == poplar::QUARTER_METADATA ? poplar::UNSIGNED_CHAR : type;
}

template <class T> gccs::ArrayRef<const T> elements(const std::vector<T> &numbers) { return numbers; }
template <class T> gccs::ArrayRef<T> elements(std::vector<T> &numbers) { return numbers; }

template <class T, std::size_t N> gccs::ArrayRef<T> elements(boost::multi_array_ref<T, N> numbers) {
  if (!(numbers.storage_order() == boost::c_storage_order()))
    throw poplar::poplar_error("poplar_test::copy needs an array in row-major order");
  return {numbers.data(), numbers.num_elements()};
}

template <class T>
void toDevice(const poplar::Type &type, poplar::QuarterMetadata metadata, gccs::ArrayRef<T> source,
              void *destination) {
  poplar::convertToDeviceType(type, metadata, source, destination);
  if (type.requiresMetadata())
    *metadataOf(destination, true) = {static_cast<char>(metadata.getBinary()), 1};
}

template <class T>
void fromDevice(const poplar::Type &type, poplar::QuarterMetadata &metadata, const void *source,
                gccs::ArrayRef<T> destination) {
  if (const HostMetadata *own = type.requiresMetadata() ? metadataOf(source) : nullptr)
    metadata = poplar::QuarterMetadata(static_cast<std::uint8_t>(own->byte));
  poplar::convertFromDeviceType(type, metadata, source, destination);
}

template <class Numbers> using IfNumbers = decltype(elements(std::declval<Numbers>()));
} // namespace detail

// From numbers of the host to the bytes of a type of the device. `Numbers` is a vector or a Boost array.

template <class T>
void copy(const poplar::Target &, const T *source, std::size_t count, const poplar::Type &type,
          const poplar::QuarterMetadata &metadata, void *destination) {
  detail::toDevice(type, metadata, gccs::ArrayRef<const T>(source, count), destination);
}

template <class T>
void copy(const poplar::Target &target, const T *source, std::size_t count, const poplar::Type &type,
          void *destination) {
  copy(target, source, count, detail::withoutMetadata(type), poplar::QuarterMetadata(), destination);
}

template <class Numbers, class = detail::IfNumbers<const Numbers &>>
void copy(const poplar::Target &, const Numbers &source, const poplar::Type &type,
          const poplar::QuarterMetadata &metadata, void *destination) {
  detail::toDevice(type, metadata, detail::elements(source), destination);
}

template <class Numbers, class = detail::IfNumbers<const Numbers &>>
void copy(const poplar::Target &, const Numbers &source, const poplar::Type &type, void *destination) {
  poplar::convertToDeviceType(detail::withoutMetadata(type), detail::elements(source), destination);
}

template <class T, std::size_t N>
void copy(const poplar::Target &target, const poplar::Type &type,
          const std::vector<boost::multi_array<T, N>> &sources,
          const std::vector<std::unique_ptr<char[]>> &destinations) {
  for (std::size_t i = 0; i != sources.size(); ++i)
    poplar_test::copy(target, sources[i], type, destinations.at(i).get());
}

// And back. A buffer that was filled or streamed here also gives its metadata.

template <class T>
void copy(const poplar::Target &, const poplar::Type &type, poplar::QuarterMetadata &metadata,
          const void *source, T *destination, std::size_t count) {
  detail::fromDevice(type, metadata, source, gccs::ArrayRef<T>(destination, count));
}

template <class T>
void copy(const poplar::Target &target, const poplar::Type &type, const void *source, T *destination,
          std::size_t count) {
  poplar::QuarterMetadata unused;
  copy(target, detail::withoutMetadata(type), unused, source, destination, count);
}

template <class Numbers, class = detail::IfNumbers<Numbers &>>
void copy(const poplar::Target &, const poplar::Type &type, poplar::QuarterMetadata &metadata,
          const void *source, Numbers &&destination) {
  detail::fromDevice(type, metadata, source, detail::elements(destination));
}

template <class Numbers, class = detail::IfNumbers<Numbers &>>
void copy(const poplar::Target &, const poplar::Type &type, const void *source, Numbers &&destination) {
  poplar::convertFromDeviceType(detail::withoutMetadata(type), source, detail::elements(destination));
}

template <class T, std::size_t N>
void copy(const poplar::Target &target, const poplar::Type &type,
          const std::vector<std::unique_ptr<char[]>> &sources,
          std::vector<boost::multi_array<T, N>> &destinations) {
  for (std::size_t i = 0; i != sources.size(); ++i)
    poplar_test::copy(target, type, sources[i].get(), destinations.at(i));
}

} // namespace poplar_test
