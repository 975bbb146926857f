// The base classes of vertices, and the types of their fields.
#pragma once

// Codelets rely on getting these from here.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <poplar/AvailableVTypes.h>
#include <poplar/TileConstants.hpp>
#include <type_traits>
#include <__utility/swap.h>

#include <poplar/FieldTypes.hpp>

// These may stand after `class`. A vertex state needs no alignment beyond that of its fields.
#ifndef WORKER_ALIGN
#define WORKER_ALIGN
#endif
#ifndef SUPERVISOR_ALIGN
#define SUPERVISOR_ALIGN
#endif

namespace poplar {

#if __cplusplus >= 201703L
using std::is_integral_v;  // PopLibs gets this name from the SDK's headers.
#endif

// One worker runs `compute()`.
class Vertex {};

// Every worker runs `compute(id)` on the same fields.
class MultiVertex {
public:
  __IPUSIM_ACCESSOR static constexpr unsigned numWorkers() { return CTXT_WORKERS; }
};

// The supervisor runs `compute()`.
class SupervisorVertex {};

// A name from SDK 2.0. Only the supervisor can exchange, so it runs `compute()`.
using ExternalExchangeVertex = SupervisorVertex;

template <bool IsSupervisor>
using SupervisorVertexIf = std::conditional_t<IsSupervisor, SupervisorVertex, Vertex>;

namespace __ipusim {

// In an entry function, `(compute(), Status())` is true if compute returns void, and else its result.
struct Status {
  bool value = true;
};

__IPUSIM_ACCESSOR inline Status operator,(bool result, Status) { return {result}; }

__IPUSIM_ACCESSOR inline unsigned worker_id() {
  unsigned status;
  __asm__("get %0, %1" : "=r"(status) : "i"(CSR_W_WSR__INDEX));
  return status & CSR_W_WSR__CTXTID_M1__MASK;
}

}  // namespace __ipusim
}  // namespace poplar
