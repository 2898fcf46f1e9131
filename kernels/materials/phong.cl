// Plain blue plastic with a highlight.
void material(const Point *point, Surface *surface)
{
    surface->colour = (float3)(0.03f, 0.16f, 0.62f);
    surface->specular = 0.9f;
    surface->shininess = 48.0f;
}
