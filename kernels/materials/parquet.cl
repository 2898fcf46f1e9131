// Squares of four varnished planks, laid across each other.
#define PLANKS 4.0f

void material(const Point *point, Surface *surface)
{
    float2 st = point->uv * 1.8f;
    if (((int)floor(st.x) + (int)floor(st.y)) & 1)
        st = st.yx;
    float across = st.x * PLANKS;
    float plank = cell_noise(across, st.y);

    float3 p = (float3)(across * 1.5f, st.y * 0.9f, plank * 40.0f);
    float ring = wrap(3.0f * noise(p) + 2.0f * across);
    float late = smoothstep(0.1f, 0.8f, ring) - smoothstep(0.85f, 1.0f, ring);
    float fibre = noise((float3)(across * 14.0f, st.y * 4.0f, plank * 40.0f));

    float3 colour = mix((float3)(0.62f, 0.33f, 0.11f), (float3)(0.33f, 0.13f, 0.035f),
                        0.6f * late + 0.25f * fibre);
    float solid = pulse(0.035f, 0.965f, 0.025f, wrap(across)) * pulse(0.01f, 0.99f, 0.008f, wrap(st.y));
    surface->colour = colour * (0.55f + 0.6f * plank) * (0.15f + 0.85f * solid);
    surface->specular = 0.35f * solid;
    surface->shininess = 70.0f;
    surface->reflectivity = 0.03f;
}
