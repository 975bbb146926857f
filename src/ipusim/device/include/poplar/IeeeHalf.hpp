// A 16-bit float kept as its bits. Unlike `half`, it overflows to infinity and ignores $FP_CTL.
#pragma once

extern "C" unsigned __ipusim_float_to_ieee_half(float __x);

namespace poplar {

class IeeeHalf {
public:
  IeeeHalf() = default;
  IeeeHalf(float value) : bits(static_cast<unsigned short>(__ipusim_float_to_ieee_half(value))) {}

  static IeeeHalf fromBits(unsigned short pattern) {
    IeeeHalf result;
    result.bits = pattern;
    return result;
  }

  unsigned short bit16() const { return bits; }

  operator float() const {
    if (isInf()) return bits >> 15 ? -__builtin_inff() : __builtin_inff();
    return static_cast<float>(__builtin_bit_cast(__fp16, bits));
  }

  bool isZero() const { return magnitude() == 0; }
  bool isNorm() const { return magnitude() >= 0x400 && magnitude() < 0x7c00; }
  bool isInf() const { return magnitude() == 0x7c00; }
  bool isNaN() const { return magnitude() > 0x7c00; }
  bool isqNaN() const { return magnitude() >= 0x7e00; }
  bool issNaN() const { return isNaN() && !isqNaN(); }

  IeeeHalf operator-() const { return fromBits(bits ^ 0x8000); }
  IeeeHalf &operator+=(float other) { return *this = float(*this) + other; }
  IeeeHalf &operator-=(float other) { return *this = float(*this) - other; }
  IeeeHalf &operator*=(float other) { return *this = float(*this) * other; }
  IeeeHalf &operator/=(float other) { return *this = float(*this) / other; }

private:
  unsigned magnitude() const { return bits & 0x7fff; }

  unsigned short bits;
};

}  // namespace poplar
