// Pink feldspar, grey quartz and flecks of black mica.
void material(const Point *point, Surface *surface)
{
    float grain = turbulence(point->p * 9.0f, 4);
    float3 colour = mix((float3)(0.50f, 0.24f, 0.19f), (float3)(0.60f, 0.58f, 0.56f),
                        smoothstep(0.35f, 0.6f, grain));
    if (grain < 0.42f) {
        float mica = noise(point->p * 26.0f);
        colour = mix(colour, (float3)(0.02f), smoothstep(0.0f, 0.2f, mica));
    }
    surface->colour = colour * (0.55f + 0.8f * grain);
    surface->specular = 0.4f;
    surface->shininess = 90.0f;
    surface->reflectivity = 0.04f;
}
