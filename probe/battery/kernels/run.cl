void ${Function}(__global uint *out)
{
    uint i = get_global_id(0);
    out[i] = i * 3u + ${Number}u;
}
