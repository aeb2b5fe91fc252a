/* Each work-item records where it is, one byte for each dimension. */
void {{.Function}}(__global uint *out)
{
    uint item = 0;
    uint global_id = 0;
    uint local_id = 0;
    uint group_id = 0;
{{- range .Dimensions}}
    item = item * get_global_size({{.}}) + get_global_id({{.}}){{if $.Number}} - get_global_offset({{.}}){{end}};
    global_id = global_id << 8 | get_global_id({{.}});
    local_id = local_id << 8 | get_local_id({{.}});
    group_id = group_id << 8 | get_group_id({{.}});
{{- end}}
    out[3 * item] = global_id;
    out[3 * item + 1] = local_id;
    out[3 * item + 2] = group_id;
}
