// Blown glass: faintly green, and a little uneven.
void material(const Point *point, Surface *surface)
{
    float3 p = point->p * 2.5f;
    surface->colour = (float3)(0.80f, 0.96f, 0.93f);
    surface->bump = 0.025f * (float3)(noise(p), noise(p + 17.0f), 0.0f);
    surface->reflectivity = 0.07f;
    surface->refraction = 1.5f;
}
