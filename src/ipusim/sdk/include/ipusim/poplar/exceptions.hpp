// What libpoplar throws.
#pragma once

#include <stdexcept>
#include <string>

namespace poplar {

struct poplar_error : std::runtime_error {
  std::string type; // The name of the most derived class.
  explicit poplar_error(const std::string &message) : std::runtime_error(message), type("poplar_error") {}
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are the names of classes.
#define IPUSIM_EXCEPTION(Name, Base)                                                                         \
  struct Name : Base {                                                                                       \
    explicit Name(const std::string &message) : Base(message) { type = #Name; }                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

IPUSIM_EXCEPTION(control_program_error, poplar_error);
IPUSIM_EXCEPTION(file_load_error, poplar_error);
IPUSIM_EXCEPTION(graph_connection_error, poplar_error);
IPUSIM_EXCEPTION(graph_cycle_error, poplar_error);
IPUSIM_EXCEPTION(graph_object_creation_error, poplar_error);
IPUSIM_EXCEPTION(graph_object_load_error, poplar_error);
IPUSIM_EXCEPTION(graph_program_compilation_error, poplar_error);
IPUSIM_EXCEPTION(graph_recursion_error, poplar_error);
IPUSIM_EXCEPTION(graph_replication_error, poplar_error);
IPUSIM_EXCEPTION(index_error, poplar_error);
IPUSIM_EXCEPTION(invalid_machine_model, poplar_error);
IPUSIM_EXCEPTION(invalid_option, poplar_error);
IPUSIM_EXCEPTION(invalid_tile_mapping, poplar_error);
IPUSIM_EXCEPTION(link_error, poplar_error);
IPUSIM_EXCEPTION(memory_elem_constraints_error, poplar_error);
IPUSIM_EXCEPTION(missing_perf_estimate, poplar_error);
IPUSIM_EXCEPTION(no_environment, poplar_error);
IPUSIM_EXCEPTION(no_size_specified, poplar_error);
IPUSIM_EXCEPTION(overflow_error, poplar_error);
IPUSIM_EXCEPTION(parse_error, poplar_error);
IPUSIM_EXCEPTION(profiling_disabled, poplar_error);
IPUSIM_EXCEPTION(runtime_error, poplar_error);
IPUSIM_EXCEPTION(stream_connection_error, poplar_error);
IPUSIM_EXCEPTION(stream_memory_allocation_error, poplar_error);
IPUSIM_EXCEPTION(symbol_error, poplar_error);
IPUSIM_EXCEPTION(tensor_creation_error, poplar_error);
IPUSIM_EXCEPTION(tensor_io_state_error, poplar_error);
IPUSIM_EXCEPTION(type_error, poplar_error);
IPUSIM_EXCEPTION(unknown_field, poplar_error);
IPUSIM_EXCEPTION(unknown_vertex_type, poplar_error);
IPUSIM_EXCEPTION(application_runtime_error, runtime_error); // A tile has faulted, or a program has aborted.
IPUSIM_EXCEPTION(system_runtime_error, runtime_error);
IPUSIM_EXCEPTION(unknown_runtime_error, system_runtime_error);
IPUSIM_EXCEPTION(unrecoverable_runtime_error, system_runtime_error); // The simulator's process has gone.
IPUSIM_EXCEPTION(unsupported_error, poplar_error); // Ours: Poplar has the call, and ipusim does not.

#undef IPUSIM_EXCEPTION

struct graph_memory_allocation_error : poplar_error {
  std::string profilePath; // Empty unless a profile was asked for.
  explicit graph_memory_allocation_error(const std::string &message) : poplar_error(message) {
    type = "graph_memory_allocation_error";
  }
};

enum class RecoveryAction { IPU_RESET, LINK_RESET, PARTITION_RESET, POWER_CYCLE, FULL_RESET };
std::string toString(RecoveryAction action);

// Programs catch it. A simulated chip never throws it.
struct recoverable_runtime_error : system_runtime_error {
  recoverable_runtime_error(RecoveryAction action, const std::string &message)
      : system_runtime_error(message), remedy(action) {
    type = "recoverable_runtime_error";
  }
  RecoveryAction getRecoveryAction() const { return remedy; }

private:
  RecoveryAction remedy;
};

} // namespace poplar
