// Comes before every C and C++ file: where the IPU's ABI differs from that of the stand-in target.
#pragma once
#pragma clang system_header

// Variadic arguments fill 4-byte slots with no padding. The annotation marks the functions that objects of
// format 1, which padded, cannot call.
#define __builtin_va_arg(list, type)                                                                         \
  __extension__({                                                                                            \
    typedef __typeof__(type) __ipusim_slot __attribute__((__aligned__(4)));                                  \
    if (__alignof__(type) > 4) (void)__builtin_annotation(0, "ipusim.unpadded");                             \
    __builtin_va_arg(list, __ipusim_slot);                                                                   \
  })

#if __cplusplus >= 201103L

// No vector is aligned to more than 8. compiler/alignment.py writes these into members and `alignof`.
template <class __T, class = void> struct __ipusim_capped {
  typedef __T __type;
  static constexpr __SIZE_TYPE__ __cap(__SIZE_TYPE__ __natural) { return __natural; }
};

template <class __T>
struct __ipusim_capped<__T, decltype(void(__builtin_vectorelements(__remove_all_extents(__T))))> {
  static constexpr __SIZE_TYPE__ __cap(__SIZE_TYPE__ __natural) { return __natural < 8 ? __natural : 8; }
  typedef __T __type __attribute__((__aligned__(__cap(__alignof(__T)))));
};

// The operand of `alignas` is a type or a number.
template <__SIZE_TYPE__ __N> constexpr __SIZE_TYPE__ __ipusim_alignment() { return __N; }
template <class __T> constexpr __SIZE_TYPE__ __ipusim_alignment() {
  return __ipusim_capped<__remove_reference_t(__T)>::__cap(__alignof(__T));
}

// For the run of clang that only diagnoses, and reads the source as it was written.
#ifdef __IPUSIM_HALF_SUFFIX
constexpr __fp16 operator""_h(long double __value) { return __value; }
constexpr __fp16 operator""_h(unsigned long long __value) { return __value; }
#endif

#endif
