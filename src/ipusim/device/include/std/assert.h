// No include guard: `assert` follows NDEBUG anew at each inclusion.
#undef assert

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...)                                                                                          \
  (__builtin_expect(!(__VA_ARGS__), 0) ? __ipusim_assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __func__)    \
                                       : (void)0)
#endif

#if !defined(__cplusplus) && __STDC_VERSION__ < 202311L && !defined(static_assert)
#define static_assert _Static_assert
#endif

// Never merged with another call, so that each failure keeps its own source line.
#ifdef __cplusplus
extern "C"
#endif
__attribute__((__noreturn__, __nomerge__, __cold__)) void
__ipusim_assert_fail(const char *__expression, const char *__file, unsigned __line, const char *__function);
