// Comparison of structs by a list of their members. Needs C++17.
#pragma once

#include <cstddef>
#include <functional>
#include <tuple>
#include <type_traits>

namespace gccs {

/// `Members` are pointers to data members. Those listed first count most.
template <class... Members> class StructHelper {
public:
  constexpr StructHelper(Members... members) : members(members...) {}

  template <class Struct> constexpr bool lt(const Struct &a, const Struct &b) const {
    return tie(a) < tie(b);
  }
  template <class Struct> constexpr bool eq(const Struct &a, const Struct &b) const {
    return tie(a) == tie(b);
  }

  template <class Struct> std::size_t hash(const Struct &object) const {
    std::size_t mixed = 0;
    std::apply([&](const auto &...values) { (mix(mixed, values), ...); }, tie(object));
    return mixed;
  }

private:
  template <class Struct> constexpr auto tie(const Struct &object) const {
    return std::apply([&](Members... each) { return std::tie(object.*each...); }, members);
  }

  template <class T> static void mix(std::size_t &mixed, const T &value) {
    constexpr std::size_t largePrime = 1000003;
    mixed = mixed * largePrime + std::hash<T>()(value);
  }

  std::tuple<Members...> members;
};

template <class... Members> constexpr StructHelper<Members...> makeStructHelper(Members... members) {
  return {members...};
}

} // namespace gccs
