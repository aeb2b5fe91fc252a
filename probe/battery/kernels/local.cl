/* Reverses each group's values, which needs the barrier. */
void ${Function}(__global uint *p, __local uint *shared_values)
{
    size_t i = get_local_id(0);
    shared_values[i] = p[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    p[get_global_id(0)] = shared_values[get_local_size(0) - 1 - i];
}
