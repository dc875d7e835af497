"""There are no process groups. See Note [Truthful answers]."""

from rushlight._unavailable import NO_GROUP, always, refusals

is_available = is_initialized = is_torchelastic_launched = always(False)
is_gloo_available = is_mpi_available = is_nccl_available = always(False)

__getattr__ = refusals(
    __name__,
    NO_GROUP,
    """Backend ProcessGroup ReduceOp all_gather all_gather_into_tensor all_gather_object all_reduce all_to_all barrier
    broadcast broadcast_object_list destroy_process_group gather get_backend get_rank get_world_size group
    init_process_group irecv isend new_group recv reduce reduce_scatter reduce_scatter_tensor scatter send""",
)
