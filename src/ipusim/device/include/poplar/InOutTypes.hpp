// Input, Output and InOut: the fields that are connected to tensors.
#pragma once

#include <ipusim/half_operands.hpp>
#include <poplar/VectorTypes.hpp>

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

template <typename T, VectorLayout L, unsigned A, bool I>
class Input<Vector<T, L, A, I>> : public Vector<T, L, A, I> {
  using Base = Vector<T, L, A, I>;

public:
  using reference = __ipusim::ReadOnly<T> &;
  using iterator = __ipusim::ReadOnly<T> *;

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
