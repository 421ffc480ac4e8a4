/* Sphere tracing of a distance field, with vectors passed and returned by value. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#ifdef SMALL
enum { W = 100, H = 60 };
#else
enum { W = 900, H = 600 };
#endif

typedef struct {
    float x, y, z;
} vec3;

static vec3 v3(float x, float y, float z)
{
    return (vec3){ x, y, z };
}

static vec3 add(vec3 a, vec3 b)
{
    return v3(a.x + b.x, a.y + b.y, a.z + b.z);
}

static vec3 scale(vec3 a, float s)
{
    return v3(a.x * s, a.y * s, a.z * s);
}

static float dot(vec3 a, vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static vec3 unit(vec3 a)
{
    return scale(a, 1.0f / sqrtf(dot(a, a)));
}

static float scene(vec3 p)
{
    vec3 cell = v3(p.x - 4 * floorf(p.x / 4) - 2, p.y - 0.2f, p.z - 4 * floorf(p.z / 4) - 2);
    float ball = sqrtf(dot(cell, cell)) - 0.9f;
    float ring = sqrtf(cell.x * cell.x + cell.z * cell.z) - 1.4f;
    ring = sqrtf(ring * ring + cell.y * cell.y) - 0.15f;
    return fminf(fminf(ball, ring), p.y + 1);
}

static float march(vec3 from, vec3 direction)
{
    float t = 0.02f;
    for (int step = 0; step < 96; step++) {
        float d = scene(add(from, scale(direction, t)));
        if (d < 0.001f)
            return t;
        t += d;
        if (t > 40)
            break;
    }
    return -1;
}

static float brightness(vec3 eye, vec3 direction)
{
    float t = march(eye, direction);
    if (t < 0)
        return 0.6f + 0.4f * direction.y;
    vec3 p = add(eye, scale(direction, t)), light = unit(v3(0.5f, 0.8f, -0.3f));
    float d = scene(p), e = 0.002f;
    vec3 normal = unit(v3(scene(add(p, v3(e, 0, 0))) - d, scene(add(p, v3(0, e, 0))) - d,
                          scene(add(p, v3(0, 0, e))) - d));
    float lit = dot(normal, light);
    if (!(lit > 0) || march(add(p, scale(normal, 0.01f)), light) > 0)
        lit = 0;
    return 0.1f + 0.85f * lit;
}

static uint8_t image[H][W];

int main(void)
{
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++) {
            vec3 direction = unit(v3((x - W / 2) / (float)H, (H / 2 - y) / (float)H - 0.2f, 1));
            image[y][x] = (uint8_t)(255 * brightness(v3(0.3f, 2.5f, -1), direction));
        }
    uint32_t hash = 2166136261u;
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            hash = (hash ^ image[y][x]) * 16777619u;
    printf("ray_march %08x\n", hash);
    return 0;
}
