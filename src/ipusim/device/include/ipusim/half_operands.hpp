// Lets a scalar field of `half` stand in an expression, as one of `float` can. Clang's built-in operators
// leave `half` out when they convert a class.
#pragma once

#include <ipusim/descriptors.hpp>
#include <type_traits>

namespace poplar {
namespace __ipusim {

template <typename T> T *referent(const Scalar<T> *);
void *referent(...);

template <typename T>
constexpr bool is_half_field = __is_same(const __remove_pointer(decltype(referent((T *)nullptr))), const __fp16);

template <typename T> __IPUSIM_ACCESSOR inline decltype(auto) operand(T &x) {
  if constexpr (is_half_field<T>) return *x;
  else return x;
}

#define __IPUSIM_BINARY(op)                                                                        \
  template <typename A, typename B,                                                                \
            std::enable_if_t<is_half_field<std::decay_t<A>> || is_half_field<std::decay_t<B>>, int> = 0> \
  __IPUSIM_ACCESSOR inline auto operator op(A &&a, B &&b)->decltype(operand(a) op operand(b)) {    \
    return operand(a) op operand(b);                                                               \
  }
__IPUSIM_BINARY(+) __IPUSIM_BINARY(-) __IPUSIM_BINARY(*) __IPUSIM_BINARY(/)
__IPUSIM_BINARY(+=) __IPUSIM_BINARY(-=) __IPUSIM_BINARY(*=) __IPUSIM_BINARY(/=)
__IPUSIM_BINARY(<) __IPUSIM_BINARY(>) __IPUSIM_BINARY(<=) __IPUSIM_BINARY(>=)
__IPUSIM_BINARY(==) __IPUSIM_BINARY(!=)
#undef __IPUSIM_BINARY

template <typename T, std::enable_if_t<is_half_field<T>, int> = 0>
__IPUSIM_ACCESSOR inline __fp16 operator-(const T &x) {
  return -*x;
}

}  // namespace __ipusim
}  // namespace poplar
