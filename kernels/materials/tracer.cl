// A ball and a cube of one material on a studio floor, with shadows, reflection and refraction.
#define MAX_BOUNCES 5
#define FAR 1.0e6f
#define NUDGE 1.0e-3f

#define BALL_CENTRE (float3)(-0.52f, 1.0f, 0.35f)
#define CUBE_CENTRE (float3)(1.02f, 0.56f, -0.62f)
#define CUBE_HALF 0.555f
#define SUN (float3)(-0.4851f, 0.7276f, -0.4851f)

enum { SKY, FLOOR, BALL, CUBE };

typedef struct {
    float3 origin, direction;
} Ray;

typedef struct {
    float t;
    int object;
} Hit;

// Turns about the vertical: into the cube's space for 1, and back for -1.
float3 turn(float3 v, float way)
{
    float c = 0.8f, s = 0.6f * way;
    return (float3)(c * v.x - s * v.z, v.y, s * v.x + c * v.z);
}

void consider(Hit *hit, float near, float far, int object)
{
    float t = near > 0.0f ? near : far;
    if (t > 0.0f && t < hit->t) {
        hit->t = t;
        hit->object = object;
    }
}

Hit intersect(Ray ray)
{
    Hit hit = {FAR, SKY};
    if (ray.direction.y < 0.0f)
        consider(&hit, -ray.origin.y / ray.direction.y, 0.0f, FLOOR);

    float3 offset = ray.origin - BALL_CENTRE;
    float b = dot(offset, ray.direction);
    float discriminant = b * b - dot(offset, offset) + 1.0f;
    if (discriminant > 0.0f)
        consider(&hit, -b - sqrt(discriminant), -b + sqrt(discriminant), BALL);

    float3 origin = turn(ray.origin - CUBE_CENTRE, 1.0f);
    float3 inverse = 1.0f / turn(ray.direction, 1.0f);
    float3 low = (-CUBE_HALF - origin) * inverse;
    float3 high = (CUBE_HALF - origin) * inverse;
    float3 enter = fmin(low, high), leave = fmax(low, high);
    float near = fmax(fmax(enter.x, enter.y), enter.z);
    float far = fmin(fmin(leave.x, leave.y), leave.z);
    if (near < far)
        consider(&hit, near, far, CUBE);
    return hit;
}

Point on_ball(float3 position)
{
    float3 p = position - BALL_CENTRE;
    Point point = {p, p, (float2)(atan2(p.x, -p.z), asin(clamp(p.y, -1.0f, 1.0f)))};
    return point;
}

Point on_cube(float3 position)
{
    Point point;
    float3 p = point.p = turn(position - CUBE_CENTRE, 1.0f);
    float3 size = fabs(p);
    if (size.x > size.y && size.x > size.z) {
        point.normal = (float3)(sign(p.x), 0.0f, 0.0f);
        point.uv = p.zy;
    } else if (size.y > size.z) {
        point.normal = (float3)(0.0f, sign(p.y), 0.0f);
        point.uv = p.xz;
    } else {
        point.normal = (float3)(0.0f, 0.0f, sign(p.z));
        point.uv = p.xy;
    }
    return point;
}

float3 sky(float3 direction)
{
    float3 colour = mix((float3)(0.80f, 0.82f, 0.86f), (float3)(0.22f, 0.36f, 0.68f),
                        sqrt(fmax(direction.y, 0.0f)));
    return colour + 6.0f * smoothstep(0.965f, 0.985f, dot(direction, SUN));
}

// How much of the sky the objects leave to a point of the floor.
float openness(float3 position)
{
    float3 ball = BALL_CENTRE - position, cube = CUBE_CENTRE - position;
    float to_ball = dot(ball, ball), to_cube = dot(cube, cube);
    return (1.0f - 0.95f / (to_ball * sqrt(to_ball))) * fmax(1.0f - 0.45f / to_cube, 0.1f);
}

float3 light(Surface surface, float3 position, float3 normal, float3 view, float ambient)
{
    float3 colour = surface.colour * ambient * (0.7f + 0.3f * normal.y) * (float3)(0.40f, 0.43f, 0.5f);
    float facing = dot(normal, SUN);
    if (facing > 0.0f) {
        Ray shadow = {position + NUDGE * normal, SUN};
        if (intersect(shadow).object == SKY) {
            float highlight = pow(fmax(dot(normal, normalize(SUN - view)), 0.0f), surface.shininess);
            colour += (surface.colour * facing + surface.specular * highlight)
                    * (float3)(1.0f, 0.93f, 0.82f);
        }
    }
    return colour;
}

float3 trace(Ray ray)
{
    float3 colour = 0.0f, weight = 1.0f;
    for (int bounce = 0; bounce < MAX_BOUNCES; bounce++) {
        Hit hit = intersect(ray);
        if (hit.object == SKY)
            break;
        float3 position = ray.origin + hit.t * ray.direction;
        float3 normal = (float3)(0.0f, 1.0f, 0.0f);
        Surface surface = {(float3)(0.5f), (float3)(0.0f), 0.0f, 1.0f, 0.0f, 0.0f};
        if (hit.object == FLOOR) {
            float tile = pulse(0.02f, 0.98f, 0.015f, wrap(position.x))
                       * pulse(0.02f, 0.98f, 0.015f, wrap(position.z));
            surface.colour *= 0.7f + 0.3f * tile;
            float3 lit = light(surface, position, normal, ray.direction, openness(position));
            return colour + weight * mix(sky(ray.direction), lit, exp(-0.003f * hit.t * hit.t));
        }

        Point point = hit.object == BALL ? on_ball(position) : on_cube(position);
        material(&point, &surface);
        normal = normalize(point.normal + surface.bump);
        if (hit.object == CUBE)
            normal = turn(normal, -1.0f);
        bool inside = dot(normal, ray.direction) > 0.0f;
        if (inside)
            normal = -normal;

        float cosine = -dot(normal, ray.direction);
        float3 mirrored = ray.direction + 2.0f * cosine * normal;
        float fresnel = surface.reflectivity * (1.0f + 5.0f * pown(1.0f - cosine, 4));
        fresnel = fmin(fresnel, 1.0f);
        if (surface.refraction > 0.0f) {
            float ratio = inside ? surface.refraction : 1.0f / surface.refraction;
            float k = 1.0f - ratio * ratio * (1.0f - cosine * cosine);
            if (k < 0.0f) {
                ray.direction = mirrored;
            } else {
                colour += weight * fresnel * sky(mirrored);
                weight *= (1.0f - fresnel) * surface.colour;
                ray.direction = ratio * ray.direction + (ratio * cosine - sqrt(k)) * normal;
            }
        } else {
            colour += weight * (1.0f - fresnel) * light(surface, position, normal, ray.direction, 1.0f);
            if (fresnel == 0.0f)
                return colour;
            weight *= fresnel;
            ray.direction = mirrored;
        }
        ray.origin = position + NUDGE * ray.direction;
    }
    return colour + weight * sky(ray.direction);
}

__kernel void render(__global uchar4 *image, int width, int height, int samples)
{
    int x = get_global_id(0);
    int y = get_global_id(1);

    float3 eye = (float3)(0.1f, 2.3f, -5.0f);
    float3 forward = normalize((float3)(0.12f, 0.78f, 0.0f) - eye);
    float3 right = normalize(cross((float3)(0.0f, 1.0f, 0.0f), forward));
    float3 up = cross(forward, right);

    float3 sum = 0.0f;
    for (int j = 0; j < samples; j++) {
        for (int i = 0; i < samples; i++) {
            float u = (x + (i + 0.5f) / samples - 0.5f * width) / height;
            float v = (y + (j + 0.5f) / samples - 0.5f * height) / height;
            Ray ray = {eye, normalize(1.36f * forward + u * right - v * up)};
            sum += clamp(trace(ray), 0.0f, 1.0f);
        }
    }
    float3 encoded = pow(sum / (float)(samples * samples), (float3)(1.0f / 2.2f));
    image[y * width + x] = convert_uchar4_sat_rte((float4)(encoded, 1.0f) * 255.0f);
}
