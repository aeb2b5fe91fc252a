#pragma OPENCL EXTENSION cl_khr_local_int32_base_atomics : enable

void ${Function}(__global uint *out, __local uint *total)
{
    if (get_local_id(0) == 0)
        *total = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_add(total, (uint)get_local_id(0) + 1u);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = *total;
}
