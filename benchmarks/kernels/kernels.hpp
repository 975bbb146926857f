// Portable kernels. Each makes one pass over some words, changes some of them, and returns a checksum.
#pragma once

using u32 = unsigned;
using u8 = unsigned char;
#define NOINLINE __attribute__((noinline))

constexpr u32 WORDS = 16384;

inline u32 bits(float x) { return __builtin_bit_cast(u32, x); }

// The floats start between 0 and 1.
struct Data {
  u32 words[WORDS];
  float reals[WORDS];
};

NOINLINE u32 crc(Data &data) {
  u32 sum = ~0u;
  for (u32 i = 0; i < 1024; ++i) {
    sum ^= data.words[i];
    for (int bit = 0; bit < 32; ++bit)
      sum = sum >> 1 ^ (0xEDB88320 & -(sum & 1));
  }
  return data.words[0] = sum;
}

NOINLINE u32 hash(Data &data) {
  u32 state = data.words[0];
  for (u32 i = 0; i < WORDS; ++i) {
    u32 word = data.words[i] * 0xCC9E2D51;
    state ^= (word << 15 | word >> 17) * 0x1B873593;
    state = (state << 13 | state >> 19) * 5 + 0xE6546B64;
  }
  return data.words[0] = state;
}

NOINLINE u32 histogram(Data &data) {
  u32 counts[64] = {};
  for (u32 i = 0; i < WORDS; ++i)
    ++counts[data.words[i] >> 26];
  return data.words[0] += counts[data.words[1] & 63];
}

NOINLINE u32 sort(Data &data) {
  u32 *values = data.words + WORDS - 256;
  for (u32 i = 0; i < 256; ++i) {
    const u32 value = data.words[i] * (data.words[0] | 1);
    u32 place = i;
    for (; place && values[place - 1] > value; --place)
      values[place] = values[place - 1];
    values[place] = value;
  }
  return data.words[0] += values[100];
}

NOINLINE u32 search(Data &data) {
  u32 found = 0;
  for (u32 i = 0; i < 1024; ++i) {
    u32 node = 1;
    while (node < WORDS)
      node = 2 * node + (data.words[node] < data.words[i]);
    found += node;
  }
  return data.words[0] += found;
}

// A machine with one register, whose program is the low bits of the words.
NOINLINE u32 interpreter(Data &data) {
  u32 value = 1;
  for (u32 i = 0; i < 4096; ++i) {
    const u32 operand = data.words[1 + i % 64];
    switch (operand & 7) {
    case 0:
      value += operand;
      break;
    case 1:
      value ^= value >> 7;
      break;
    case 2:
      value *= 9;
      break;
    case 3:
      data.words[WORDS - 1 - (value & 15)] = value;
      break;
    case 4:
      value -= data.words[WORDS - 1 - (i & 15)];
      break;
    case 5:
      value = value << 3 | value >> 29;
      break;
    default:
      ++value;
    }
  }
  return value;
}

NOINLINE u32 words_in_text(Data &data) {
  const u8 *text = reinterpret_cast<const u8 *>(data.words);
  u32 count = 0, longest = 0, length = 0;
  for (u32 i = 0; i < 4 * 2048; ++i) {
    if (text[i] > 3) {
      ++length;
    } else {
      count += length > 0, longest = length > longest ? length : longest, length = 0;
    }
  }
  return data.words[WORDS - 1] = count + longest;
}

NOINLINE u32 translate_bytes(Data &data) {
  u8 *text = reinterpret_cast<u8 *>(data.words);
  for (u32 i = 256; i < 4 * 4096; ++i)
    text[i] = text[text[i]] + i;
  return data.words[999];
}

NOINLINE u32 fibonacci(u32 n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
NOINLINE u32 recursion(Data &data) { return data.words[1] += fibonacci(20 + (data.words[0] == 0)); }

NOINLINE float lerp(float a, float b, float t) { return a + (b - a) * t; }
NOINLINE u32 float_calls(Data &data) {
  for (u32 i = 0; i < 4096; ++i)
    data.reals[i] = lerp(data.reals[i], data.reals[i + 4096], data.reals[i + 8192] * 0.25f);
  return bits(data.reals[77]);
}

NOINLINE u32 axpy(Data &data) {
  for (u32 i = 0; i < WORDS / 2; ++i)
    data.reals[i] = 0.25f * data.reals[i] + data.reals[i + WORDS / 2];
  return bits(data.reals[77]);
}

NOINLINE u32 stencil(Data &data) {
  const float *in = data.reals;
  for (u32 row = 1; row < 63; ++row)
    for (u32 i = row * 128 + 1; i < row * 128 + 127; ++i)
      data.reals[WORDS / 2 + i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - 128] + in[i + 128]);
  return bits(data.reals[WORDS / 2 + 777]);
}

NOINLINE u32 product(Data &data) {
  for (u32 row = 0; row < 32; ++row)
    for (u32 column = 0; column < 32; ++column) {
      float sum = 0;
      for (u32 k = 0; k < 32; ++k)
        sum += data.reals[row * 32 + k] * data.reals[1024 + k * 32 + column];
      data.reals[2048 + row * 32 + column] = sum;
    }
  return bits(data.reals[2048 + 77]);
}

NOINLINE u32 mandelbrot(Data &data) {
  u32 total = 0;
  for (u32 i = 0; i < 1024; ++i) {
    const float cx = data.reals[i] - 1, cy = data.reals[i + 1024];
    float x = 0, y = 0;
    for (u32 n = 0; n < 64 && x * x + y * y < 4; ++n, ++total) {
      const float next = x * x - y * y + cx;
      y = 2 * x * y + cy, x = next;
    }
  }
  return data.words[0] += total;
}

NOINLINE u32 chase(Data &data) {
  u32 place = data.words[0];
  for (u32 i = 0; i < 8192; ++i)
    place = data.words[place % WORDS] + i;
  return data.words[0] = place;
}

NOINLINE u32 edit_distance(Data &data) {
  u32 *row = data.words + WORDS - 128;
  for (u32 j = 0; j < 128; ++j)
    row[j] = j;
  for (u32 i = 1; i < 64; ++i) {
    u32 diagonal = row[0], left = row[0] = i;
    for (u32 j = 1; j < 128; ++j) {
      const u32 change = diagonal + ((data.words[i] ^ data.words[64 + j]) >> 30 != 0);
      diagonal = row[j];
      const u32 gap = (left < diagonal ? left : diagonal) + 1;
      row[j] = left = gap < change ? gap : change;
    }
  }
  return data.words[1] += row[127];
}

NOINLINE u32 prefix_sums(Data &data) {
  u32 sum = 0;
  for (u32 i = 0; i < WORDS; ++i)
    data.words[i] = sum += data.words[i];
  return sum;
}

NOINLINE u32 transpose(Data &data) {
  for (u32 row = 0; row < 90; ++row)
    for (u32 column = 0; column < 90; ++column)
      data.words[WORDS / 2 + column * 90 + row] = data.words[row * 90 + column];
  return data.words[1] += data.words[WORDS / 2 + 91];
}

NOINLINE u32 divisors(Data &data) {
  u32 total = 0;
  for (u32 i = 0; i < 256; ++i)
    for (u32 a = data.words[i], b = data.words[i + 256]; b; ++total) {
      const u32 rest = a % b;
      a = b, b = rest;
    }
  return data.words[0] += total;
}

NOINLINE u32 wide_products(Data &data) {
  unsigned long long state = data.words[0];
  for (u32 i = 0; i < 4096; ++i)
    state = (state ^ data.words[i]) * 0x9E3779B97F4A7C15 + (state >> 29);
  return data.words[0] = state >> 32;
}

NOINLINE u32 sieve(Data &data) {
  u8 *marks = reinterpret_cast<u8 *>(data.words);
  u32 count = 0;
  for (u32 i = 0; i < 2048; ++i)
    data.words[i] = 0;
  for (u32 i = 2; i < 8192; ++i)
    if (!marks[i]) {
      ++count;
      for (u32 multiple = 2 * i; multiple < 8192; multiple += i)
        marks[multiple] = 1;
    }
  return count;
}

NOINLINE u32 sparse_product(Data &data) {
  for (u32 row = 0; row < 1024; ++row) {
    float sum = 0;
    for (u32 i = row * 8, end = i + 1 + (data.words[row] & 7); i < end; ++i)
      sum += data.reals[i] * data.reals[data.words[i] >> 20];
    data.reals[WORDS - 1024 + row] = sum;
  }
  return bits(data.reals[WORDS - 77]);
}

NOINLINE u32 maxima(Data &data) {
  for (u32 i = 0; i < WORDS / 4; ++i) {
    const float a = data.reals[2 * i], b = data.reals[2 * i + 1];
    data.reals[WORDS / 2 + i] = a > b ? a : b;
  }
  return bits(data.reals[WORDS / 2 + 77]);
}

NOINLINE u32 forces(Data &data) {
  const float *x = data.reals, *y = x + 64;
  for (u32 i = 0; i < 64; ++i) {
    float force = 0;
    for (u32 j = 0; j < 64; ++j) {
      const float dx = x[j] - x[i], dy = y[j] - y[i], square = dx * dx + dy * dy + 0.01f;
      force += dx / (square * __builtin_sqrtf(square));
    }
    data.reals[128 + i] = force;
  }
  return bits(data.reals[128 + 7]);
}

#define KERNELS(X)                                                                                           \
  X(crc)                                                                                                     \
  X(hash)                                                                                                    \
  X(histogram)                                                                                               \
  X(sort)                                                                                                    \
  X(search)                                                                                                  \
  X(interpreter)                                                                                             \
  X(words_in_text)                                                                                           \
  X(translate_bytes)                                                                                         \
  X(recursion)                                                                                               \
  X(float_calls)                                                                                             \
  X(axpy) X(stencil) X(product) X(mandelbrot) X(chase) X(edit_distance) X(prefix_sums) X(transpose)          \
      X(divisors) X(wide_products) X(sieve) X(sparse_product) X(maxima) X(forces)

inline u32 run(u32 (*kernel)(Data &), Data &data, u32 passes) {
  u32 state = 1, sum = 0;
  for (u32 i = 0; i < WORDS; ++i) {
    state = state * 1664525 + 1013904223;
    data.words[i] = state ^ state >> 15, data.reals[i] = float(state >> 8) * 0x1p-24f;
  }
  while (passes--)
    sum = sum * 31 + kernel(data);
  return sum;
}
