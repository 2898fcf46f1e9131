// Staggered courses of fired brick in recessed mortar.
void material(const Point *point, Surface *surface)
{
    float row = point->uv.y / 0.185f;
    float column = point->uv.x / 0.42f;
    if (wrap(0.5f * row) >= 0.5f)
        column += 0.5f;

    float rough = fbm(point->p * 22.0f, 2);
    float face = pulse(0.04f, 0.96f, 0.015f, wrap(column) + 0.02f * rough)
               * pulse(0.09f, 0.91f, 0.035f, wrap(row) + 0.05f * rough);
    float3 mortar = (float3)(0.56f, 0.53f, 0.47f) * (1.0f + 0.4f * rough);
    if (face <= 0.0f) {
        surface->colour = mortar * (1.0f - 0.6f * step(0.9f, wrap(row)));
        return;
    }
    float3 clay = mix((float3)(0.26f, 0.045f, 0.025f), (float3)(0.56f, 0.15f, 0.06f),
                      cell_noise(column, row));
    clay *= 1.0f + 0.5f * rough + 0.4f * noise(point->p * 4.0f);
    surface->colour = mix(mortar, clay, face);
    surface->bump = (float3)(0.2f * rough, 0.3f * rough, 0.0f);
}
