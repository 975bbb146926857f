// ap_int<Bits, Signed>: an integer that wraps at any width from 1 to 64 bits.
#pragma once

namespace __ipu_integers {

// The smallest built-in integer with room for `Bits`.
template <unsigned Bits, bool Signed> struct Holder : Holder<Bits + 1, Signed> {};
template <> struct Holder<8, true> { using type = signed char; };
template <> struct Holder<8, false> { using type = unsigned char; };
template <> struct Holder<16, true> { using type = short; };
template <> struct Holder<16, false> { using type = unsigned short; };
template <> struct Holder<32, true> { using type = int; };
template <> struct Holder<32, false> { using type = unsigned; };
template <> struct Holder<64, true> { using type = long long; };
template <> struct Holder<64, false> { using type = unsigned long long; };

// Like `short`, it is widened in expressions and cut down when it is assigned.
template <unsigned Bits, typename T> class NarrowInteger {
  static constexpr unsigned SPARE = 8 * sizeof(T) - Bits;
  T value;

public:
  NarrowInteger() = default;
  constexpr NarrowInteger(T x) : value(T(static_cast<unsigned long long>(x) << SPARE) >> SPARE) {}
  template <unsigned OtherBits, typename Other>
  constexpr NarrowInteger(NarrowInteger<OtherBits, Other> x) : NarrowInteger(T(Other(x))) {}
  constexpr operator T() const { return value; }

#define __IPUSIM_ASSIGN(op)                                                                                  \
  template <typename Other> NarrowInteger &operator op##=(Other x) { return *this = T(value op x); }
  __IPUSIM_ASSIGN(+) __IPUSIM_ASSIGN(-) __IPUSIM_ASSIGN(*) __IPUSIM_ASSIGN(/) __IPUSIM_ASSIGN(%)
  __IPUSIM_ASSIGN(&) __IPUSIM_ASSIGN(|) __IPUSIM_ASSIGN(^) __IPUSIM_ASSIGN(<<) __IPUSIM_ASSIGN(>>)
#undef __IPUSIM_ASSIGN

  NarrowInteger &operator++() { return *this += 1; }
  NarrowInteger &operator--() { return *this -= 1; }
  NarrowInteger operator++(int) { return T(++*this - 1); }
  NarrowInteger operator--(int) { return T(--*this + 1); }
};

template <unsigned Bits, typename T, bool Fills = Bits == 8 * sizeof(T)> struct Integer { using type = T; };
template <unsigned Bits, typename T> struct Integer<Bits, T, false> { using type = NarrowInteger<Bits, T>; };

template <unsigned Bits, bool Signed> struct IntegerOfWidth {
  static_assert(Bits >= 1 && Bits <= 64, "an ap_int has from 1 to 64 bits");
  using type = typename Integer<Bits, typename Holder<(Bits < 64 ? Bits : 64), Signed>::type>::type;
};

}  // namespace __ipu_integers

template <unsigned Bits, bool Signed = true> using ap_int = typename __ipu_integers::IntegerOfWidth<Bits, Signed>::type;
