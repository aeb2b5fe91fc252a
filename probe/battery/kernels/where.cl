/* Each work-item records where it is, one byte for each dimension. */
void {{.Function}}(__global uint *out)
{
    uint item = 0;
    uint global_id = 0;
    uint local_id = 0;
    uint group_id = 0;
    for (uint left = get_work_dim(); left > 0; left--) {
        uint d = left - 1;
        item = item * get_global_size(d) + get_global_id(d){{if .Number}} - get_global_offset(d){{end}};
        global_id = global_id << 8 | get_global_id(d);
        local_id = local_id << 8 | get_local_id(d);
        group_id = group_id << 8 | get_group_id(d);
    }
    out[3 * item] = global_id;
    out[3 * item + 1] = local_id;
    out[3 * item + 2] = group_id;
}
