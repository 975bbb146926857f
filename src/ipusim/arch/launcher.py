"""What the lowering and the runtime know of the routines in `device/runtime/services.S`."""

LAUNCH = "__ipusim_launch"
CONSTRUCT = "__ipusim_construct"
FINISH = "__ipusim_finish"
# The routine that starts each kind of vertex. Workers need no wait between launches, so they go first.
ROUTINES = {
    "worker": "__ipusim_run_workers",
    "multi": "__ipusim_run_multi",
    "supervisor": "__ipusim_run_supervisor",
}
RECORD_BYTES = 20
FRAME_BYTES = 16  # The lowest word holds the state of the running supervisor vertex.
SUPERVISOR_BASE = "__supervisor_base"
STACK_SYMBOLS = (
    SUPERVISOR_BASE,
    "__supervisor_stack_max_growth_plus_one",
    "__worker_stack_max_growth_plus_one",
)
