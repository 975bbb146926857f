// The IPU's half and vector types, for C and C++.
#pragma once

typedef __fp16 half;

// No vector is aligned to more than 8 bytes on the IPU.
#define __IPUSIM_VECTOR(type, name, lanes) \
  typedef type name##lanes __attribute__(( \
      vector_size(sizeof(type) * lanes), aligned(sizeof(type) * lanes < 8 ? sizeof(type) * lanes : 8)))

__IPUSIM_VECTOR(half, half, 2);
__IPUSIM_VECTOR(half, half, 4);
__IPUSIM_VECTOR(half, half, 8);
__IPUSIM_VECTOR(float, float, 2);
__IPUSIM_VECTOR(float, float, 4);
__IPUSIM_VECTOR(char, char, 2);
__IPUSIM_VECTOR(char, char, 4);
__IPUSIM_VECTOR(unsigned char, uchar, 2);
__IPUSIM_VECTOR(unsigned char, uchar, 4);
__IPUSIM_VECTOR(short, short, 2);
__IPUSIM_VECTOR(short, short, 4);
__IPUSIM_VECTOR(unsigned short, ushort, 2);
__IPUSIM_VECTOR(unsigned short, ushort, 4);
__IPUSIM_VECTOR(int, int, 2);
__IPUSIM_VECTOR(int, int, 4);
__IPUSIM_VECTOR(unsigned, uint, 2);
__IPUSIM_VECTOR(unsigned, uint, 4);
__IPUSIM_VECTOR(long, long, 2);
__IPUSIM_VECTOR(long, long, 4);
__IPUSIM_VECTOR(unsigned long, ulong, 2);
__IPUSIM_VECTOR(long long, longlong, 2);
__IPUSIM_VECTOR(long long, longlong, 4);

#undef __IPUSIM_VECTOR

// A loop count that fits the `rpt` instruction.
typedef unsigned short rptsize_t;
