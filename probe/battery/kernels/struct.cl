typedef struct {
    uchar small;
    uint large;
    ushort medium;
    float real;
} mixed;

void ${Function}(__global uint *out, mixed m)
{
    out += 4 * get_global_id(0);
    out[0] = m.small;
    out[1] = m.large;
    out[2] = m.medium;
    out[3] = as_uint(m.real);
}
