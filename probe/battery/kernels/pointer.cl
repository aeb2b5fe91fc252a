void ${Function}(__global ${Vector} *p)
{
    ${Vector} v = p[get_global_id(0)];
    p[get_global_id(0)] = v + v;
}
