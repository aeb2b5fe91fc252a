__constant uint weights[2] = {7, 11};

void ${Function}(__global uint *out, __constant uint *in)
{
    size_t i = get_global_id(0);
    out[i] = in[i] * weights[i];
}
