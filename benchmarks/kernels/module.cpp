// The kernels as a WebAssembly module. Each export takes the passes, and gives the checksum.
#include "kernels.hpp"

static Data data;

#define EXPORT(name)                                                                                         \
  __attribute__((export_name(#name))) u32 run_##name(u32 passes) { return run(name, data, passes); }
KERNELS(EXPORT)
