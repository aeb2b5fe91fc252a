void ${Function}(__global ${Scalar} *p)
{
    p += 8 * get_global_id(0);
    ${Scalar} a = p[0];
    ${Scalar} b = p[1];
    p[0] = a + b;
    p[1] = a - b;
    p[2] = a * b;
    p[3] = a / b;
    p[4] = a % b;
    p[5] = (a ^ b) >> 3;
    p[6] = (a & b) | (a & 255) << 7;
    p[7] = min(a, b);
}
