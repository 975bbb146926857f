// The 8-bit floating-point type. A byte has a value only together with its tensor's metadata, which picks
// one of two formats and a power of two to scale by. This header is valid C too.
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
#endif

__IPU_INLINE __fp16 quarterToHalf(const quarter *__x, quarter_metadata __metadata) {
  return (__fp16)__ipusim_quarter_to_float(__x->value, __metadata.fmt, __metadata.scale);
}

__IPU_INLINE quarter halfToQuarter(const __fp16 *__x, quarter_metadata __metadata) {
  quarter __result = {(unsigned char)__ipusim_float_to_quarter(*__x, __metadata.fmt, __metadata.scale, 0)};
  return __result;
}

__IPU_INLINE quarter quarterToQuarter(const quarter *__x, quarter_metadata __from, quarter_metadata __to) {
  __fp16 __between = quarterToHalf(__x, __from);
  return halfToQuarter(&__between, __to);
}

#ifdef __cplusplus
namespace poplar {

using ::quarter;
using ::quarter_metadata;

// Metadata as it is stored: bit 7 is the format, and bits 5:0 are the signed scale.
using MetadataType = unsigned char;

inline quarter_metadata unpackMetadata(const MetadataType *packed) {
  return {*packed & 0x80 ? quarter_metadata::f143 : quarter_metadata::f152,
          static_cast<signed char>(((*packed & 0x3f) ^ 0x20) - 0x20)};
}

inline MetadataType packMetadata(quarter_metadata metadata) {
  return static_cast<MetadataType>(metadata.fmt << 7 | (metadata.scale & 0x3f));
}

inline float toFloat(quarter x, quarter_metadata metadata) {
  return __ipusim_quarter_to_float(x.value, metadata.fmt, metadata.scale);
}

inline __fp16 toHalf(quarter x, quarter_metadata metadata) { return quarterToHalf(&x, metadata); }

// Rounds to nearest even. A value that is too large saturates, or with `nanoo` becomes NaN.
inline quarter toQuarter(float x, quarter_metadata metadata, bool nanoo = false) {
  return {static_cast<unsigned char>(__ipusim_float_to_quarter(x, metadata.fmt, metadata.scale, nanoo))};
}

}  // namespace poplar
#endif
