// Views of text and of arrays that own nothing, and intervals.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <ostream>
#include <string>
#include <type_traits>
#include <vector>
#if __cplusplus >= 201703L
#include <string_view>
#endif

#include <gccs/ArrayRef.hpp>

namespace poplar {

class StringRef {
public:
  StringRef() = default;
  StringRef(const char *text) : first(text), length(text ? std::strlen(text) : 0) {}
  StringRef(const char *text, std::size_t size) : first(text), length(size) {}
  StringRef(const std::string &text) : first(text.data()), length(text.size()) {}
#if __cplusplus >= 201703L
  StringRef(std::string_view text) : first(text.data()), length(text.size()) {}
#endif

  const char *data() const { return first; }
  const char *begin() const { return first; }
  const char *end() const { return first + length; }
  std::size_t size() const { return length; }
  bool empty() const { return length == 0; }
  char operator[](std::size_t index) const { return first[index]; }
  std::string cloneAsString() const { return std::string(begin(), end()); }
  operator std::string() const { return cloneAsString(); }

  friend bool operator==(StringRef a, StringRef b) {
    return a.size() == b.size() && std::equal(a.begin(), a.end(), b.begin());
  }
  friend bool operator!=(StringRef a, StringRef b) { return !(a == b); }
  friend bool operator<(StringRef a, StringRef b) { return a.cloneAsString() < b.cloneAsString(); }
  friend std::string operator+(StringRef a, StringRef b) { return a.cloneAsString() + b.cloneAsString(); }
  friend std::ostream &operator<<(std::ostream &out, StringRef text) { return out << text.cloneAsString(); }

private:
  const char *first = "";
  std::size_t length = 0;
};

template <class T> class ArrayRef {
public:
  using value_type = T;
  using size_type = std::size_t;
  using iterator = const T *;
  using const_iterator = const T *;
  using reverse_iterator = std::reverse_iterator<const T *>;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T *items, std::size_t size) : first(items), length(size) {}
  ArrayRef(const std::initializer_list<T> &items) : ArrayRef(items.begin(), items.size()) {}
  template <class Allocator>
  ArrayRef(const std::vector<typename std::remove_const<T>::type, Allocator> &items)
      : ArrayRef(items.data(), items.size()) {}
  template <std::size_t N> ArrayRef(const std::array<T, N> &items) : ArrayRef(items.data(), N) {}
  template <std::size_t N> constexpr ArrayRef(const T (&items)[N]) : ArrayRef(items, N) {}
  template <class U, class = typename std::enable_if<std::is_same<const U, const T>::value>::type>
  ArrayRef(const gccs::ArrayRef<U> &items) : ArrayRef(items.data(), items.size()) {}
  template <class U, class = typename std::enable_if<std::is_same<const U *, T>::value &&
                                                     !std::is_const<U>::value>::type>
  ArrayRef(const std::vector<U *> &pointers) : ArrayRef(pointers.data(), pointers.size()) {}

  constexpr const T *data() const { return first; }
  constexpr std::size_t size() const { return length; }
  constexpr bool empty() const { return length == 0; }
  const T *begin() const { return first; }
  const T *end() const { return first + length; }
  const T *cbegin() const { return begin(); }
  const T *cend() const { return end(); }
  reverse_iterator rbegin() const { return reverse_iterator(end()); }
  reverse_iterator rend() const { return reverse_iterator(begin()); }
  const T &front() const { return first[0]; }
  const T &back() const { return first[length - 1]; }
  const T &operator[](std::size_t index) const { return first[index]; }
  std::vector<typename std::remove_const<T>::type> cloneAsVector() const { return {begin(), end()}; }

  friend bool operator==(ArrayRef a, ArrayRef b) {
    return a.size() == b.size() && std::equal(a.begin(), a.end(), b.begin());
  }
  friend bool operator!=(ArrayRef a, ArrayRef b) { return !(a == b); }

private:
  const T *first = nullptr;
  std::size_t length = 0;
};

#if __cplusplus >= 201703L
template <class T, class Allocator> ArrayRef(const std::vector<T, Allocator> &) -> ArrayRef<T>;
template <class T> ArrayRef(const gccs::ArrayRef<T> &) -> ArrayRef<std::remove_const_t<T>>;
#endif

// So general that it gives way to an operator of the program's own.
template <class Items, class T = typename Items::value_type,
          class = typename std::enable_if<std::is_same<Items, ArrayRef<T>>::value>::type>
auto operator<<(std::ostream &out, const Items &items) -> decltype(out << std::declval<const T &>()) {
  out << '[';
  for (std::size_t index = 0; index < items.size(); ++index)
    out << (index ? "," : "") << items[index];
  return out << ']';
}

// Half-open.
template <class T> class GenericInterval {
public:
  GenericInterval() = default;
  GenericInterval(T begin, T end) : low(begin), high(end) {}

  const T &begin() const { return low; }
  const T &end() const { return high; }
  const T &lower() const { return low; }
  const T &upper() const { return high; }
  T size() const { return high - low; }

  friend bool operator==(const GenericInterval &a, const GenericInterval &b) {
    return a.low == b.low && a.high == b.high;
  }
  friend bool operator!=(const GenericInterval &a, const GenericInterval &b) { return !(a == b); }
  friend bool operator<(const GenericInterval &a, const GenericInterval &b) {
    return a.low != b.low ? a.low < b.low : a.high < b.high;
  }
  friend bool operator>(const GenericInterval &a, const GenericInterval &b) { return b < a; }
  friend bool operator<=(const GenericInterval &a, const GenericInterval &b) { return !(b < a); }
  friend bool operator>=(const GenericInterval &a, const GenericInterval &b) { return !(a < b); }
  friend GenericInterval operator+(const GenericInterval &a, T shift) {
    return {a.low + shift, a.high + shift};
  }
  friend std::ostream &operator<<(std::ostream &out, const GenericInterval &interval) {
    return out << '[' << interval.low << ',' << interval.high << ')';
  }

private:
  T low = 0;
  T high = 0;
};

using Interval = GenericInterval<std::size_t>;

} // namespace poplar

namespace std {
template <class T> struct hash<poplar::GenericInterval<T>> {
  size_t operator()(const poplar::GenericInterval<T> &interval) const {
    return hash<T>()(interval.begin()) * 1000003U + hash<T>()(interval.end());
  }
};
} // namespace std
