// What a material is given and what it gives back, and noise. A program is this file, one
// material, and tracer.cl.
typedef struct {
    float3 p;       // in the object's own space, within the unit cube
    float3 normal;  // likewise
    float2 uv;      // about one unit for each radius
} Point;

typedef struct {
    float3 colour;
    float3 bump;         // added to the normal
    float specular;
    float shininess;
    float reflectivity;
    float refraction;    // the index of a transparent surface; 0 if opaque
} Surface;

uint hash(int x, int y, int z)
{
    uint h = (uint)x * 0x8da6b343u + (uint)y * 0xd8163841u + (uint)z * 0xcb1ab31fu;
    h = (h ^ (h >> 15)) * 0x2c1b3c6du;
    return h ^ (h >> 13);
}

// One value in [0, 1) for each cell of a grid.
float cell_noise(float x, float y)
{
    return (hash((int)floor(x), (int)floor(y), 7) & 0xffff) / 65536.0f;
}

// The slope along one of the twelve edges of a cube.
float gradient(uint h, float x, float y, float z)
{
    h &= 15;
    float u = h < 8 ? x : y;
    float v = h < 4 ? y : (h == 12 || h == 14) ? x : z;
    return ((h & 1) ? -u : u) + ((h & 2) ? -v : v);
}

// Perlin's gradient noise, in about [-1, 1].
float noise(float3 p)
{
    float3 corner = floor(p);
    int3 i = convert_int3(corner);
    float3 f = p - corner;
    float3 w = f * f * f * (f * (f * 6.0f - 15.0f) + 10.0f);

    float planes[2];
    for (int k = 0; k < 2; k++) {
        float a = gradient(hash(i.x, i.y, i.z + k), f.x, f.y, f.z - k);
        float b = gradient(hash(i.x + 1, i.y, i.z + k), f.x - 1.0f, f.y, f.z - k);
        float c = gradient(hash(i.x, i.y + 1, i.z + k), f.x, f.y - 1.0f, f.z - k);
        float d = gradient(hash(i.x + 1, i.y + 1, i.z + k), f.x - 1.0f, f.y - 1.0f, f.z - k);
        planes[k] = mix(mix(a, b, w.x), mix(c, d, w.x), w.y);
    }
    return mix(planes[0], planes[1], w.z);
}

float fbm(float3 p, int octaves)
{
    float sum = 0.0f;
    float amplitude = 0.5f;
    for (int i = 0; i < octaves; i++) {
        sum += amplitude * noise(p);
        p = p * 2.03f + 11.7f;
        amplitude *= 0.5f;
    }
    return sum;
}

float turbulence(float3 p, int octaves)
{
    float sum = 0.0f;
    float frequency = 1.0f;
    for (int i = 0; i < octaves; i++) {
        sum += fabs(noise(p * frequency)) / frequency;
        frequency *= 2.0f;
    }
    return sum;
}

float wrap(float x)
{
    return x - floor(x);
}

// 1 between the two edges and 0 outside, with soft sides.
float pulse(float low, float high, float softness, float x)
{
    return smoothstep(low - softness, low + softness, x)
         - smoothstep(high - softness, high + softness, x);
}
