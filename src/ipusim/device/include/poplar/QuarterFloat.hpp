// `quarter` on either chip, with its metadata as tensors store it. This header is valid C too.
#pragma once

#include <ipusim/quarter.h>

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

inline __fp16 toHalf(quarter x, quarter_metadata metadata) { return static_cast<__fp16>(toFloat(x, metadata)); }

// Rounds to nearest even. A value that is too large saturates, or with `nanoo` becomes NaN.
inline quarter toQuarter(float x, quarter_metadata metadata, bool nanoo = false) {
  return {static_cast<unsigned char>(__ipusim_float_to_quarter(x, metadata.fmt, metadata.scale, nanoo))};
}

}  // namespace poplar
#endif
