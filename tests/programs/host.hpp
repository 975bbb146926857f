// The tile's types on the host, and the little of the C++ library that is not in its headers.
#pragma once

using half = __fp16;
#define VECTOR(name, Lane, lanes) typedef Lane name __attribute__((vector_size(lanes * sizeof(Lane))))
VECTOR(half2, half, 2);
VECTOR(half4, half, 4);
VECTOR(float2, float, 2);
VECTOR(float4, float, 4);
VECTOR(char4, char, 4);
VECTOR(uchar4, unsigned char, 4);
VECTOR(short2, short, 2);
VECTOR(short4, short, 4);
VECTOR(ushort2, unsigned short, 2);
VECTOR(ushort4, unsigned short, 4);
VECTOR(int2, int, 2);
VECTOR(uint2, unsigned, 2);

extern "C" void __cxa_pure_virtual() { __builtin_trap(); }
void operator delete(void *) noexcept { __builtin_trap(); }
void operator delete(void *, __SIZE_TYPE__) noexcept { __builtin_trap(); }

#ifdef _LIBCPP_ALGORITHM
template <class Compare, class Iterator> void std::__sort(Iterator first, Iterator last, Compare) {
  std::sort(first, last, [](auto a, auto b) { return a < b; });
}
template void std::__sort<std::__less<int> &, int *>(int *, int *, std::__less<int> &);
template void std::__sort<std::__less<float> &, float *>(float *, float *, std::__less<float> &);
#endif
