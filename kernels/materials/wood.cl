// Carved from a trunk: growth rings around a tilted axis, and fibres along it.
void material(const Point *point, Surface *surface)
{
    float3 p = point->p;
    p = (float3)(0.8f * p.x + 0.6f * p.y + 0.3f, 0.8f * p.y - 0.6f * p.x, p.z + 0.2f);

    float radius = length(p.xz) + 0.12f * fbm(p * (float3)(2.0f, 0.7f, 2.0f), 3);
    float ring = wrap(9.0f * radius);
    float late = smoothstep(0.2f, 0.85f, ring) - smoothstep(0.88f, 1.0f, ring);
    float fibre = noise(p * (float3)(55.0f, 4.0f, 55.0f));

    surface->colour = mix((float3)(0.60f, 0.31f, 0.11f), (float3)(0.20f, 0.065f, 0.02f), late)
                    * (0.9f + 0.3f * fibre);
    surface->specular = 0.3f * (1.0f - 0.6f * late);
    surface->shininess = 40.0f;
}
