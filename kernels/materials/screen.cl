// A mesh of round brass wires, which rays pass between.
#define WIRE 0.3f

void material(const Point *point, Surface *surface)
{
    float s = wrap(point->uv.x * 6.0f) / WIRE;
    float t = wrap(point->uv.y * 6.0f) / WIRE;
    if (s > 1.0f && t > 1.0f) {
        surface->colour = 1.0f;
        surface->refraction = 1.0f;
        return;
    }
    surface->colour = (float3)(0.72f, 0.44f, 0.10f) * (0.4f + 0.6f * sinpi(fmin(s, t)));
    surface->specular = 0.9f;
    surface->shininess = 24.0f;
}
