/* One element in, so that the vector is not aligned. */
void ${Function}(__global ${Scalar} *p)
{
    ${Vector} v = vload${Number}(get_global_id(0), p + 1);
    vstore${Number}(v + v, get_global_id(0), p + 1);
}
