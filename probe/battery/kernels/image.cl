__constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

/* Transposes the picture and reverses its channels. */
void ${Function}(__write_only image2d_t out, __read_only image2d_t in)
{
    int2 at = (int2)((int)get_global_id(0), (int)get_global_id(1));
    write_imageui(out, at, read_imageui(in, nearest, at.yx).wzyx);
}
