void ${Function}(__global ${Vector} *out, ${Vector} v)
{
    out[get_global_id(0)] = v + v;
}
