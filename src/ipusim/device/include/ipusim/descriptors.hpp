// The words of the vertex state that say where a field's data lies, and the views that read them.
#pragma once

#include <cstddef>
#include <poplar/QuarterFloat.hpp>
#include <poplar/TileConstants.hpp>
#include <poplar/VectorLayout.hpp>

// Inlined even at -O0 and without lines of its own, so an access belongs to the caller's line.
#define __IPUSIM_ACCESSOR __attribute__((__always_inline__, __nodebug__))

// A vector field is used like a scalar one, too: `x->size()`, `(*x)[0]`.
#define __IPUSIM_POINTS_TO_ITSELF(Self)                                                                      \
  __IPUSIM_ACCESSOR const Self &operator*() const { return *this; }                                          \
  __IPUSIM_ACCESSOR const Self *operator->() const { return this; }

namespace poplar {
namespace __ipusim {

// The elements of an Input. Older SDKs lacked the `const`.
#ifdef IPUSIM_WRITABLE_INPUTS
template <typename T> using ReadOnly = T;
#else
template <typename T> using ReadOnly = const T;
#endif

// Template arguments lose the typedef that caps a vector type's alignment at 8.
template <typename T> constexpr unsigned natural_alignment() {
  return alignof(T) > 8 && !__is_class(T) && !__is_union(T) ? 8 : alignof(T);
}

template <typename T, unsigned MinAlign> constexpr unsigned data_alignment() {
  static_assert((MinAlign & (MinAlign - 1)) == 0, "a field's alignment must be a power of two");
  return MinAlign > natural_alignment<T>() ? MinAlign : natural_alignment<T>();
}

template <typename T, VectorLayout Layout> struct Descriptor {
  T *_address;
  __IPUSIM_ACCESSOR T *data() const { return _address; }
};

template <typename T> struct Descriptor<T, VectorLayout::SPAN> {
  T *_address;
  std::size_t _count;
  __IPUSIM_ACCESSOR T *data() const { return _address; }
};

template <typename T> struct Descriptor<T, VectorLayout::SHORT_SPAN> {
  unsigned _packed;
  __IPUSIM_ACCESSOR T *data() const { return reinterpret_cast<T *>(_packed & 0xfffff); }
};

template <typename T, unsigned Scale, unsigned Base> struct ScaledPointer {
  unsigned short _scaled;
  __IPUSIM_ACCESSOR T *data() const { return reinterpret_cast<T *>(Base + _scaled * Scale); }
};

template <typename T>
struct Descriptor<T, VectorLayout::SCALED_PTR32> : ScaledPointer<T, 4, TMEM_REGION0_BASE_ADDR> {};
template <typename T> struct Descriptor<T, VectorLayout::SCALED_PTR64> : ScaledPointer<T, 8, 0> {};
template <typename T> struct Descriptor<T, VectorLayout::SCALED_PTR128> : ScaledPointer<T, 16, 0> {};

template <typename T, VectorLayout Layout> struct View : Descriptor<T, Layout> {
  using value_type = __remove_const(T);
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = T &;
  using const_reference = const T &;
  using iterator = T *;
  using const_iterator = const T *;

  __IPUSIM_POINTS_TO_ITSELF(View)
  __IPUSIM_ACCESSOR T &operator[](std::size_t index) const { return this->data()[index]; }
  __IPUSIM_ACCESSOR T *begin() const { return this->data(); }
  __IPUSIM_ACCESSOR T *end() const { return this->data() + size(); }
  __IPUSIM_ACCESSOR const T *cbegin() const { return begin(); }
  __IPUSIM_ACCESSOR const T *cend() const { return end(); }
  __IPUSIM_ACCESSOR bool empty() const { return size() == 0; }

  __IPUSIM_ACCESSOR std::size_t size() const {
    static_assert(Layout == VectorLayout::SPAN || Layout == VectorLayout::SHORT_SPAN,
                  "only the SPAN and SHORT_SPAN layouts store a size");
    if constexpr (Layout == VectorLayout::SPAN) return this->_count;
    else if constexpr (Layout == VectorLayout::SHORT_SPAN) return this->_packed >> 20;
    else return 0;
  }
};

// A field of quarters also points to the byte that gives their format and scale.
template <bool IsQuarter> struct Metadata {
  __IPUSIM_ACCESSOR const MetadataType *getMetadata() const { return nullptr; }
};

template <> struct Metadata<true> {
  const MetadataType *_metadata;
  __IPUSIM_ACCESSOR const MetadataType *getMetadata() const { return _metadata; }
};

template <typename T> struct Scalar {
  static const unsigned __alignment = natural_alignment<T>();
  T *_address;

  __IPUSIM_ACCESSOR operator T &() const { return *_address; }
  __IPUSIM_ACCESSOR T &operator*() const { return *_address; }
  __IPUSIM_ACCESSOR T *operator->() const { return _address; }
};

// Rows that share a base address. Each word of the table holds a row's offset below its count.
template <typename T, unsigned Alignment> struct Rows {
  using Row = View<T, VectorLayout::SPAN>;
  using value_type = Row;

  struct iterator {
    const Rows *rows;
    std::size_t index;
    __IPUSIM_ACCESSOR Row operator*() const { return (*rows)[index]; }
    __IPUSIM_ACCESSOR iterator &operator++() { return ++index, *this; }
    __IPUSIM_ACCESSOR iterator operator++(int) { return {rows, index++}; }
    __IPUSIM_ACCESSOR bool operator==(const iterator &other) const { return index == other.index; }
    __IPUSIM_ACCESSOR bool operator!=(const iterator &other) const { return index != other.index; }
  };

  static const unsigned __alignment = Alignment;
  unsigned _base, _table;  // The top byte of each holds half of the row count.

  __IPUSIM_ACCESSOR Row operator[](std::size_t index) const {
    constexpr unsigned offset_bits = TMEM_BYTE_MAX_ADDRESS_WIDTH - __builtin_ctz(Alignment);
    const unsigned entry = reinterpret_cast<const unsigned *>(_table & 0xffffff)[index];
    const unsigned offset = (entry & ((1u << offset_bits) - 1)) * Alignment;
    return {{reinterpret_cast<T *>((_base & 0xffffff) + offset), entry >> offset_bits}};
  }
  __IPUSIM_ACCESSOR std::size_t size() const { return _base >> 24 << 8 | _table >> 24; }
  __IPUSIM_ACCESSOR bool empty() const { return size() == 0; }
  __IPUSIM_ACCESSOR iterator begin() const { return {this, 0}; }
  __IPUSIM_ACCESSOR iterator end() const { return {this, size()}; }
};

}  // namespace __ipusim
}  // namespace poplar
