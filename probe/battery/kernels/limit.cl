/* As small as a kernel can be, so that only the device limits its group. */
__kernel void limit(__global uint *out)
{
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = get_local_size(0) * get_local_size(1);
}
