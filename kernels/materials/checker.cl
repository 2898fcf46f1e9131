// Polished ivory and ebony squares.
void material(const Point *point, Surface *surface)
{
    int2 square = convert_int2(floor(point->uv * 3.6f));
    if ((square.x + square.y) & 1) {
        surface->colour = (float3)(0.015f, 0.017f, 0.025f);
        surface->reflectivity = 0.09f;
    } else {
        surface->colour = (float3)(0.85f, 0.80f, 0.68f);
        surface->reflectivity = 0.04f;
    }
    surface->specular = 0.5f;
    surface->shininess = 120.0f;
}
