/* One element in, so that the vector is not aligned. */
void ${Function}(__global ${Scalar} *p)
{
    /* The form that programs use; PoCL on Arm has no vloadN for half. */
    float${Number} v = vload_half${Number}(get_global_id(0), p + 1);
    vstore_half${Number}(v + v, get_global_id(0), p + 1);
}
