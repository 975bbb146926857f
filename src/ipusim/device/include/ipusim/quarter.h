// The 8-bit floating-point type. A byte has a value only together with its tensor's metadata, which picks
// one of two formats and a power of two to scale by. ipu21 converts with instructions, and ipu2 in software.
#pragma once

typedef struct quarter {
  unsigned char value;
} quarter;

typedef struct quarter_metadata {
  enum format { f152, f143 } fmt;  // bits of sign, exponent and fraction
  signed char scale;
} quarter_metadata;

#ifdef __cplusplus
extern "C" {
#endif
float __ipusim_quarter_to_float(unsigned __byte, int __is_143, int __scale);
unsigned __ipusim_float_to_quarter(float __x, int __is_143, int __scale, int __nan_on_overflow);
#ifdef __cplusplus
}
#endif

#if __IPU_ARCH_VERSION__ >= 21
// Sets the format and scale that the worker's conversion instructions use.
__IPU_INLINE void setQuarterConfig(quarter_metadata __metadata) {
  __builtin_ipu_uput((unsigned)__metadata.fmt << 1, 0x109);      // $FP_NFMT
  __builtin_ipu_uput((unsigned)__metadata.scale & 0x3f, 0x10a);  // $FP_SCL
}

__IPU_INLINE __fp16 quarterToHalf(const quarter *__x, quarter_metadata __metadata) {
  setQuarterConfig(__metadata);
  return __IPU_VALUE(__volatile__, __ipu_half2, "f8v2tof16 %0, %1", "r"(__ipu_in_aux((unsigned)__x->value)))[0];
}

__IPU_INLINE quarter halfToQuarter(const __fp16 *__x, quarter_metadata __metadata) {
  __metadata.scale = (signed char)-__metadata.scale;  // The instruction multiplies by the scale.
  setQuarterConfig(__metadata);
  __ipu_half2 __pair = {*__x, *__x};
  float __bytes = __IPU_VALUE(__volatile__, float, "f16v2tof8 %0, %1", "r"(__pair));
  quarter __result = {(unsigned char)__ipu_in_main(__bytes)};
  return __result;
}
#else
__IPU_INLINE __fp16 quarterToHalf(const quarter *__x, quarter_metadata __metadata) {
  return (__fp16)__ipusim_quarter_to_float(__x->value, __metadata.fmt, __metadata.scale);
}

__IPU_INLINE quarter halfToQuarter(const __fp16 *__x, quarter_metadata __metadata) {
  quarter __result = {(unsigned char)__ipusim_float_to_quarter(*__x, __metadata.fmt, __metadata.scale, 0)};
  return __result;
}
#endif

__IPU_INLINE quarter quarterToQuarter(const quarter *__x, quarter_metadata __from, quarter_metadata __to) {
  __fp16 __between = quarterToHalf(__x, __from);
  return halfToQuarter(&__between, __to);
}
