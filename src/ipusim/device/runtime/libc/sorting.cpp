// qsort, bsearch, and the std::sort of plain numbers that libc++ leaves to its compiled library.

using size_t = __SIZE_TYPE__;
using Compare = int (*)(const void *, const void *);

// Heapsort needs no recursion, so its stack has a known size. `less` and `swap` take two indices.
template <typename Less, typename Swap> static void sort_indexed(size_t count, Less less, Swap swap) {
  if (count <= 16) {
    for (size_t next = 1; next < count; ++next)
      for (size_t at = next; at && less(at, at - 1); --at) swap(at, at - 1);
    return;
  }
  for (size_t unbuilt = count / 2; count > 1;) {
    if (unbuilt) --unbuilt;
    else swap(0, --count);
    for (size_t parent = unbuilt, child; (child = 2 * parent + 1) < count; parent = child) {
      if (child + 1 < count && less(child, child + 1)) ++child;
      if (!less(parent, child)) break;
      swap(parent, child);
    }
  }
}

template <typename T> static void exchange(T &x, T &y) {
  T old = x;
  x = y;
  y = old;
}

template <typename Unit> static void sort_units(Unit *base, size_t count, size_t units, Compare compare) {
  sort_indexed(
      count, [=](size_t i, size_t j) { return compare(base + i * units, base + j * units) < 0; },
      [=](size_t i, size_t j) {
        for (size_t unit = 0; unit < units; ++unit) exchange(base[i * units + unit], base[j * units + unit]);
      });
}

extern "C" {

void qsort(char *base, size_t count, size_t size, Compare compare) {
  // Storing a byte costs many instructions, so whole words move where they can.
  if ((reinterpret_cast<size_t>(base) | size) % 4) sort_units(base, count, size, compare);
  else sort_units(reinterpret_cast<unsigned *>(base), count, size / 4, compare);
}

const void *bsearch(const void *key, const char *base, size_t count, size_t size, Compare compare) {
  while (count) {
    const char *middle = base + count / 2 * size;
    int order = compare(key, middle);
    if (order == 0) return middle;
    if (order > 0) base = middle + size, --count;
    count /= 2;
  }
  return nullptr;
}

}

namespace std {
inline namespace __1 {

template <typename T, typename = T> struct __less;

template <typename Order, typename Pointer> void __sort(Pointer first, Pointer last, Order) {
  sort_indexed(
      last - first, [=](size_t i, size_t j) { return first[i] < first[j]; },
      [=](size_t i, size_t j) { exchange(first[i], first[j]); });
}

#define SORT(T) template void __sort<__less<T> &, T *>(T *, T *, __less<T> &);
SORT(char) SORT(signed char) SORT(unsigned char) SORT(short) SORT(unsigned short) SORT(int) SORT(unsigned)
SORT(long) SORT(unsigned long) SORT(long long) SORT(unsigned long long) SORT(float) SORT(double) SORT(long double)

}  // namespace __1
}  // namespace std
