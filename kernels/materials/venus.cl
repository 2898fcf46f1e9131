// Sulphur clouds, drawn out by a wind that is strongest at the equator.
void material(const Point *point, Surface *surface)
{
    float3 p = point->p;
    float twist = 2.2f * (p.x * p.x + p.z * p.z);
    float s = sin(twist), c = cos(twist);
    p = (float3)(c * p.x - s * p.z, 2.2f * p.y, s * p.x + c * p.z);

    float cloud = fbm(1.4f * p + 0.6f * noise(2.0f * p), 5);
    float height = clamp(0.5f + 1.5f * cloud, 0.0f, 1.0f);
    if (height < 0.5f)
        surface->colour = mix((float3)(0.28f, 0.08f, 0.02f), (float3)(0.78f, 0.42f, 0.10f), 2.0f * height);
    else
        surface->colour = mix((float3)(0.78f, 0.42f, 0.10f), (float3)(0.95f, 0.86f, 0.62f), 2.0f * height - 1.0f);
}
