/* Each work-item records where it is, one byte for each dimension. */
void ${Function}(__global uint *out)
{
    uint item = 0;
    uint global_id = 0;
    uint local_id = 0;
    uint group_id = 0;
${Steps}
    out[3 * item] = global_id;
    out[3 * item + 1] = local_id;
    out[3 * item + 2] = group_id;
}
