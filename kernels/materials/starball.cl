// A toy ball: yellow, with a blue band and a red five-pointed star.
void material(const Point *point, Surface *surface)
{
    float3 axis = normalize((float3)(-0.25f, 0.55f, -0.8f));
    float3 side = normalize(cross(axis, (float3)(0.2f, 1.0f, 0.0f)));
    float3 p = normalize(point->p);
    float latitude = dot(p, axis);

    surface->colour = (float3)(0.90f, 0.62f, 0.03f);
    if (fabs(latitude) < 0.42f) {
        surface->colour = (float3)(0.02f, 0.12f, 0.60f);
    } else {
        float x = dot(p, side), y = dot(p, cross(side, axis));
        float sector = 0.4f * M_PI_F;
        float angle = fabs(fmod(atan2(x, y) + 2.5f * sector, sector) - 0.5f * sector);
        // The distance beyond the edge that runs from the nearest tip.
        float edge = hypot(x, y) * cos(angle - sector) - 0.66f * cos(sector);
        surface->colour = mix((float3)(0.75f, 0.02f, 0.02f), surface->colour,
                              smoothstep(-0.005f, 0.005f, edge));
    }
    surface->specular = 0.6f;
    surface->shininess = 80.0f;
    surface->reflectivity = 0.03f;
}
