// Formatted output. The host does the formatting; stdout and stderr are one stream.

using size_t = __SIZE_TYPE__;
using va_list = __builtin_va_list;
struct FILE;

// Returns `call`, in which `arguments` stands for those that follow `format`.
#define WITH_ARGUMENTS(call)                                                                                 \
  va_list arguments;                                                                                         \
  __builtin_va_start(arguments, format);                                                                     \
  int length = call;                                                                                         \
  __builtin_va_end(arguments);                                                                               \
  return length

static int streams[2];

extern "C" {

int __ipusim_vprintf(const char *, va_list);
int __ipusim_vsnprintf(char *, size_t, const char *, va_list);

extern FILE *const stdout = reinterpret_cast<FILE *>(&streams[0]);
extern FILE *const stderr = reinterpret_cast<FILE *>(&streams[1]);

int vprintf(const char *format, va_list arguments) { return __ipusim_vprintf(format, arguments); }
int vfprintf(FILE *, const char *format, va_list arguments) { return vprintf(format, arguments); }
int vsnprintf(char *to, size_t size, const char *format, va_list arguments) {
  return __ipusim_vsnprintf(to, size, format, arguments);
}
int vsprintf(char *to, const char *format, va_list arguments) {
  return vsnprintf(to, __INT_MAX__, format, arguments);
}

int printf(const char *format, ...) { WITH_ARGUMENTS(vprintf(format, arguments)); }
int fprintf(FILE *, const char *format, ...) { WITH_ARGUMENTS(vprintf(format, arguments)); }
int sprintf(char *to, const char *format, ...) { WITH_ARGUMENTS(vsprintf(to, format, arguments)); }
int snprintf(char *to, size_t size, const char *format, ...) {
  WITH_ARGUMENTS(vsnprintf(to, size, format, arguments));
}

// Objects of format 1 call these instead. They align a 64-bit argument to 8, which an odd address tells the host.
#define PADDED(arguments) static_cast<char *>(arguments) + 1

int __ipusim_padded_vprintf(const char *format, va_list arguments) { return vprintf(format, PADDED(arguments)); }
int __ipusim_padded_vfprintf(FILE *, const char *format, va_list arguments) {
  return vprintf(format, PADDED(arguments));
}
int __ipusim_padded_vsnprintf(char *to, size_t size, const char *format, va_list arguments) {
  return vsnprintf(to, size, format, PADDED(arguments));
}
int __ipusim_padded_vsprintf(char *to, const char *format, va_list arguments) {
  return vsprintf(to, format, PADDED(arguments));
}

int __ipusim_padded_printf(const char *format, ...) { WITH_ARGUMENTS(vprintf(format, PADDED(arguments))); }
int __ipusim_padded_fprintf(FILE *, const char *format, ...) {
  WITH_ARGUMENTS(vprintf(format, PADDED(arguments)));
}
int __ipusim_padded_sprintf(char *to, const char *format, ...) {
  WITH_ARGUMENTS(vsprintf(to, format, PADDED(arguments)));
}
int __ipusim_padded_snprintf(char *to, size_t size, const char *format, ...) {
  WITH_ARGUMENTS(vsnprintf(to, size, format, PADDED(arguments)));
}

int putchar(int c) { return printf("%c", c), static_cast<unsigned char>(c); }
int putc(int c, FILE *) { return putchar(c); }
int fputc(int c, FILE *) { return putchar(c); }
int puts(const char *text) { return printf("%s\n", text); }
int fputs(const char *text, FILE *) { return printf("%s", text); }
int fflush(FILE *) { return 0; }

size_t fwrite(const char *data, size_t size, size_t count, FILE *) {
  // %s stops at a zero byte, which then goes out by itself.
  for (const char *end = data + size * count; data < end;)
    data += *data ? printf("%.*s", int(end - data), data) : printf("%c", 0);
  return size ? count : 0;
}

}
