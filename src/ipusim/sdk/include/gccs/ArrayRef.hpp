#pragma once

#include <array>
#include <cassert>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

namespace gccs {

/// A view of consecutive elements that it does not own. They can be written unless `T` is const.
template <class T> class ArrayRef {
  // Pointers to arrays convert only by gaining const, never from a derived class to its base.
  template <class Element>
  using IfViewable = typename std::enable_if<std::is_convertible<Element (*)[], T (*)[]>::value>::type;

  template <class Container>
  using ElementOf = typename std::remove_pointer<decltype(std::declval<Container &>().data())>::type;

public:
  using element_type = T;
  using value_type = typename std::remove_cv<T>::type;
  using size_type = std::size_t;
  using reference = T &;
  using iterator = T *;
  using const_iterator = const T *;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(T *first, std::size_t count) : first(first), count(count) {}
  template <std::size_t N> constexpr ArrayRef(T (&array)[N]) : first(array), count(N) {}

  /// From anything with `data()` and `size()`, such as a vector or another view.
  template <class Container, class = IfViewable<ElementOf<Container>>>
  constexpr ArrayRef(Container &container) : first(container.data()), count(container.size()) {}
  template <class Container, class = IfViewable<ElementOf<const Container>>>
  constexpr ArrayRef(const Container &container) : first(container.data()), count(container.size()) {}

  constexpr T *data() const { return first; }
  constexpr std::size_t size() const { return count; }
  constexpr bool empty() const { return count == 0; }
  constexpr T *begin() const { return first; }
  constexpr T *end() const { return first + count; }
  constexpr const T *cbegin() const { return begin(); }
  constexpr const T *cend() const { return end(); }

  T &operator[](std::size_t index) const {
    assert(index < count);
    return first[index];
  }
  T &front() const { return (*this)[0]; }
  T &back() const { return (*this)[count - 1]; }

private:
  T *first = nullptr;
  std::size_t count = 0;
};

#if __cplusplus >= 201703L
template <class Container>
ArrayRef(Container &&) -> ArrayRef<std::remove_pointer_t<decltype(std::declval<Container &>().data())>>;
#endif

} // namespace gccs
