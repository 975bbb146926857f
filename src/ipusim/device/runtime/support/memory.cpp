// Copying, filling and comparing memory. A store of one byte rewrites its word, so only the ends go by bytes.

using size_t = __SIZE_TYPE__;
using byte = unsigned char;
typedef unsigned __attribute__((may_alias)) word;
typedef unsigned long long __attribute__((may_alias)) pair;

#define INLINE static inline __attribute__((always_inline))

INLINE unsigned offset_in(size_t unit, const void *pointer) { return size_t(pointer) % unit; }

// Copies as many whole units as there are.
template <typename Unit> INLINE void copy_units(byte *&to, const byte *&from, size_t &size) {
  const size_t count = size / sizeof(Unit);
  for (size_t i = 0; i != count; ++i)
    reinterpret_cast<Unit *>(to)[i] = reinterpret_cast<const Unit *>(from)[i];
  to += count * sizeof(Unit), from += count * sizeof(Unit), size %= sizeof(Unit);
}

// For an aligned destination and a source that is not. Every word that is read holds a byte of the source.
INLINE void copy_shifted(byte *&to, const byte *&from, size_t &size) {
  const unsigned shift = 8 * offset_in(4, from);
  const word *source = reinterpret_cast<const word *>(from - shift / 8);
  const size_t count = size / 4;
  word low = *source++;
  for (size_t i = 0; i != count; ++i) {
    const word high = source[i];
    reinterpret_cast<word *>(to)[i] = low >> shift | high << (32 - shift);
    low = high;
  }
  to += 4 * count, from += 4 * count, size %= 4;
}

extern "C" {

// Works upward, which memmove relies on.
void *memcpy(void *destination, const void *source, size_t size) {
  auto *to = static_cast<byte *>(destination);
  auto *from = static_cast<const byte *>(source);
  for (; size && offset_in(4, to); --size)
    *to++ = *from++;
  if (size >= 4 && offset_in(4, from)) {
    copy_shifted(to, from, size);
  } else {
    if (!offset_in(8, to) && !offset_in(8, from)) copy_units<pair>(to, from, size);
    copy_units<word>(to, from, size);
  }
  copy_units<byte>(to, from, size);
  return destination;
}

void *memmove(void *destination, const void *source, size_t size) {
  if (size_t(destination) - size_t(source) >= size) return memcpy(destination, source, size);
  auto *to = static_cast<byte *>(destination) + size;
  auto *from = static_cast<const byte *>(source) + size;
  if (offset_in(4, to) == offset_in(4, from)) {
    for (; size && offset_in(4, to); --size)
      *--to = *--from;
    for (; size >= 4; size -= 4)
      *reinterpret_cast<word *>(to -= 4) = *reinterpret_cast<const word *>(from -= 4);
  }
  while (size--)
    *--to = *--from;
  return destination;
}

void *memset(void *destination, int value, size_t size) {
  auto *to = static_cast<byte *>(destination);
  for (; size && offset_in(4, to); --size)
    *to++ = value;
  for (size_t i = 0; i != size / 4; ++i)
    reinterpret_cast<word *>(to)[i] = byte(value) * 0x01010101u;
  for (size_t i = size & ~3u; i != size; ++i)
    to[i] = value;
  return destination;
}

int memcmp(const void *left, const void *right, size_t size) {
  auto *x = static_cast<const byte *>(left), *y = static_cast<const byte *>(right);
  for (size_t i = 0; i != size; ++i)
    if (x[i] != y[i]) return x[i] - y[i];
  return 0;
}

}
