#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable

void ${Function}(__global uint *total)
{
    atom_add(total, (uint)get_global_id(0) + 1u);
}
