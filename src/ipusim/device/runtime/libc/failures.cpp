// Ways to stop, what the C++ ABI needs, and the heap that a tile does not have.
#include <assert.h>

using size_t = __SIZE_TYPE__;

namespace std {
struct nothrow_t {};
extern const nothrow_t nothrow = {};
enum class align_val_t : size_t {};
}  // namespace std

// The fault is reported at the caller's line.
[[noreturn]] static inline __attribute__((always_inline)) void fail(const char *reason) {
  __ipusim_assert_fail(reason, "", 0, "");
}

#define NO_HEAP(what) fail(what " was called, but a tile has no heap: use a vertex field or a fixed-size array")

extern "C" {

void abort() { fail("abort() was called"); }
void exit(int) { fail("exit() was called, but a vertex can only return"); }
void _Exit(int status) { exit(status); }
void __cxa_pure_virtual() { fail("a pure virtual function was called"); }
void __cxa_deleted_virtual() { fail("a deleted virtual function was called"); }

// A tile's program never ends, so these handlers never run.
int atexit(void (*)()) { return 0; }
int __cxa_atexit(void (*)(void *), void *, void *) { return 0; }
void *__dso_handle = nullptr;

// Workers have no lock: as on the chip, two that reach a static variable at once may both initialise it.
int __cxa_guard_acquire(unsigned *guard) { return !(*guard & 0xff); }
void __cxa_guard_release(unsigned *guard) { *guard = 1; }
void __cxa_guard_abort(unsigned *) {}

void *malloc(size_t) { NO_HEAP("malloc"); }
void *calloc(size_t, size_t) { NO_HEAP("calloc"); }
void *realloc(void *, size_t) { NO_HEAP("realloc"); }
void *aligned_alloc(size_t, size_t) { NO_HEAP("aligned_alloc"); }
char *strdup(const char *) { NO_HEAP("strdup"); }
void free(void *pointer) {
  if (pointer) NO_HEAP("free");
}

int __ipusim_vsnprintf(char *, size_t, const char *, __builtin_va_list);

}

// Given no memory, std::stable_sort and its kin work in place. Virtual destructors refer to `delete`.
#define ALLOCATORS(new, delete, ...)                                                                         \
  void *operator new(size_t __VA_ARGS__) { NO_HEAP("operator new"); }                                        \
  void *operator new(size_t __VA_ARGS__, const std::nothrow_t &) noexcept { return nullptr; }                \
  void operator delete(void *pointer __VA_ARGS__) noexcept {                                                 \
    if (pointer) NO_HEAP("operator delete");                                                                 \
  }                                                                                                          \
  void operator delete(void *pointer, size_t __VA_ARGS__) noexcept { operator delete(pointer); }
ALLOCATORS(new, delete)
ALLOCATORS(new[], delete[])
ALLOCATORS(new, delete, , std::align_val_t)
ALLOCATORS(new[], delete[], , std::align_val_t)

namespace std {

void terminate() { fail("std::terminate() was called"); }
void __throw_bad_alloc() { NO_HEAP("an allocator"); }

inline namespace __1 {

// What libc++ does in place of throwing.
void __libcpp_verbose_abort(const char *format, ...) {
  char reason[160];
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  __ipusim_vsnprintf(reason, sizeof reason, format, arguments);
  fail(reason);
}

}  // namespace __1
}  // namespace std
