// Input, Output and InOut: the fields that are connected to tensors.
#pragma once

#include <ipusim/half_operands.hpp>
#include <poplar/VectorTypes.hpp>

#ifndef NO_INSTRUMENT
#define NO_INSTRUMENT __attribute__((__no_instrument_function__))
#endif

namespace poplar {

template <typename T>
class Input : public __ipusim::Scalar<const T>, public __ipusim::Metadata<__ipusim::Stored<T>::is_quarter> {};

template <typename T>
class Output : public __ipusim::Scalar<T>, public __ipusim::Metadata<__ipusim::Stored<T>::is_quarter> {
public:
  __IPUSIM_ACCESSOR T &operator=(const T &value) const { return **this = value; }
};

template <typename T>
class InOut : public __ipusim::Scalar<T>, public __ipusim::Metadata<__ipusim::Stored<T>::is_quarter> {
public:
  __IPUSIM_ACCESSOR T &operator=(const T &value) const { return **this = value; }
};

// `?:` cannot be overloaded, and finds no common type for two classes that convert to `half`. So of any two
// directions, one converts to the other: InOut to Output, and both to Input.
template <> class Output<half> : public __ipusim::Scalar<half>, public __ipusim::Metadata<false> {
public:
  Output() = default;
  Output(const Output &) = default;
  Output &operator=(const Output &) = default;
  __IPUSIM_ACCESSOR half &operator=(const half &value) const { return **this = value; }
  // Such a temporary stands for its value, as it would if the fields were of `float`. Being a template, this
  // leaves the class trivially copyable.
  template <typename = void> __IPUSIM_ACCESSOR half &operator=(Output &&converted) { return **this = *converted; }
  __IPUSIM_ACCESSOR operator Input<half>() const { return __builtin_bit_cast(Input<half>, *this); }
};

template <> class InOut<half> : public __ipusim::Scalar<half>, public __ipusim::Metadata<false> {
public:
  __IPUSIM_ACCESSOR half &operator=(const half &value) const { return **this = value; }
  __IPUSIM_ACCESSOR operator Input<half>() const { return __builtin_bit_cast(Input<half>, *this); }
  __IPUSIM_ACCESSOR operator Output<half>() const { return __builtin_bit_cast(Output<half>, *this); }
};

template <typename T, VectorLayout L, unsigned A, bool I>
class Input<Vector<T, L, A, I>> : public Vector<T, L, A, I> {
  using Base = Vector<T, L, A, I>;

public:
  using reference = __ipusim::ReadOnly<T> &;
  using iterator = __ipusim::ReadOnly<T> *;

  __IPUSIM_POINTS_TO_ITSELF(Input)
  __IPUSIM_ACCESSOR reference operator[](std::size_t index) const { return Base::operator[](index); }
  __IPUSIM_ACCESSOR iterator data() const { return Base::data(); }
  __IPUSIM_ACCESSOR iterator begin() const { return Base::data(); }
  __IPUSIM_ACCESSOR iterator end() const { return Base::end(); }
};

template <typename T, VectorLayout L, unsigned A, bool I>
class Output<Vector<T, L, A, I>> : public Vector<T, L, A, I> {};

template <typename T, VectorLayout L, unsigned A, bool I>
class InOut<Vector<T, L, A, I>> : public Vector<T, L, A, I> {};

template <typename T, VectorListLayout L, unsigned A, bool I>
class Input<VectorList<T, L, A, I>> : public VectorList<__ipusim::ReadOnly<T>, L, A, I> {
  static_assert(sizeof(VectorList<T, L, A, I>) > 0);  // The front end can read only instantiated types.
};

template <typename T, VectorListLayout L, unsigned A, bool I>
class Output<VectorList<T, L, A, I>> : public VectorList<T, L, A, I> {};

template <typename T, VectorListLayout L, unsigned A, bool I>
class InOut<VectorList<T, L, A, I>> : public VectorList<T, L, A, I> {};

}  // namespace poplar

// The general swap assigns temporaries, which here would copy a value and lose the other.
namespace std {
__IPUSIM_ACCESSOR inline void swap(poplar::Output<half> &x, poplar::Output<half> &y) noexcept {
  const poplar::Output<half> first = x;
  x = y;
  y = first;
}
}  // namespace std
