void ${Function}(__global ${Scalar} *p)
{
    p += 8 * get_global_id(0);
    ${Scalar} a = p[0];
    ${Scalar} b = p[1];
    p[0] = a + b;
    p[1] = a - b;
    p[2] = a * b;
    p[3] = a / b;
    p[4] = sqrt(a);
    p[5] = exp(b);
    p[6] = sin(b);
    p[7] = log(a);
}
