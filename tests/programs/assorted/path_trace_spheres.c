/* Path traces a field of matte, metal and glass spheres under a sky,
   and reports the mean colour and a hash of the 8-bit image. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
enum { WIDTH = 48, HEIGHT = 32, SAMPLES = 3 };
#else
enum { WIDTH = 320, HEIGHT = 200, SAMPLES = 22 };
#endif
enum { MAX_DEPTH = 8, MAX_SPHERES = 64 };

typedef struct { double x, y, z; } Vec3;
typedef struct { Vec3 origin, dir; } Ray;
typedef enum { MATTE, METAL, GLASS } Material;
typedef struct {
    Vec3 centre, albedo;
    double radius;
    Material material;
} Sphere;
typedef struct {
    Sphere spheres[MAX_SPHERES];
    int count;
} Scene;

static Vec3 add(Vec3 a, Vec3 b) { return (Vec3){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vec3 sub(Vec3 a, Vec3 b) { return (Vec3){a.x - b.x, a.y - b.y, a.z - b.z}; }
static Vec3 mul(Vec3 a, Vec3 b) { return (Vec3){a.x * b.x, a.y * b.y, a.z * b.z}; }
static Vec3 scale(Vec3 a, double s) { return (Vec3){a.x * s, a.y * s, a.z * s}; }
static double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vec3 unit(Vec3 a) { return scale(a, 1.0 / sqrt(dot(a, a))); }
static Vec3 reflect(Vec3 d, Vec3 n) { return sub(d, scale(n, 2 * dot(d, n))); }

static double rnd(uint64_t *s)
{
    *s = *s * 6364136223846793005ULL + 1442695040888963407ULL;
    return (double)(*s >> 11) / 9007199254740992.0;
}

static Vec3 in_ball(uint64_t *s)
{
    Vec3 p;
    do {
        p.x = 2 * rnd(s) - 1;
        p.y = 2 * rnd(s) - 1;
        p.z = 2 * rnd(s) - 1;
    } while (dot(p, p) >= 1);
    return p;
}

static const Sphere *nearest(const Scene *scene, Ray r, double *dist)
{
    const Sphere *hit = NULL;
    *dist = 1e30;
    for (int i = 0; i < scene->count; i++) {
        const Sphere *s = &scene->spheres[i];
        Vec3 oc = sub(r.origin, s->centre);
        double b = dot(oc, r.dir);
        double disc = b * b - dot(oc, oc) + s->radius * s->radius;
        if (disc < 0)
            continue;
        double t = -b - sqrt(disc);
        if (t < 1e-4)
            t = -b + sqrt(disc);
        if (t > 1e-4 && t < *dist) {
            *dist = t;
            hit = s;
        }
    }
    return hit;
}

static Vec3 radiance(const Scene *scene, Ray r, int depth, uint64_t *rng)
{
    double t;
    if (depth == MAX_DEPTH)
        return (Vec3){0, 0, 0};
    const Sphere *s = nearest(scene, r, &t);
    if (!s) {
        double h = 0.5 * (r.dir.y + 1);
        return (Vec3){1 - 0.5 * h, 1 - 0.3 * h, 1};
    }
    Vec3 p = add(r.origin, scale(r.dir, t));
    Vec3 n = unit(sub(p, s->centre)), out;
    switch (s->material) {
    case MATTE:
        out = add(n, in_ball(rng));
        break;
    case METAL:
        out = add(reflect(r.dir, n), scale(in_ball(rng), 0.1));
        break;
    default: {
        double eta = 1 / 1.5;
        if (dot(r.dir, n) > 0) {
            n = scale(n, -1);
            eta = 1.5;
        }
        double c = -dot(r.dir, n), k = 1 - eta * eta * (1 - c * c);
        if (k < 0 || rnd(rng) < 0.04 + 0.96 * pow(1 - c, 5))
            out = reflect(r.dir, n);
        else
            out = add(scale(r.dir, eta), scale(n, eta * c - sqrt(k)));
    }
    }
    return mul(s->albedo, radiance(scene, (Ray){p, unit(out)}, depth + 1, rng));
}

static void build_scene(Scene *scene)
{
    uint64_t rng = 2718;
    scene->count = 0;
    scene->spheres[scene->count++] = (Sphere){{0, -1000, 0}, {0.5, 0.5, 0.5}, 1000, MATTE};
    for (int a = -4; a <= 4; a++) {
        for (int b = 0; b < 6; b++) {
            Sphere *s = &scene->spheres[scene->count++];
            s->radius = 0.2 + 0.25 * rnd(&rng);
            s->centre = (Vec3){a * 1.1 + 0.2 * rnd(&rng), s->radius, -1.2 * b};
            s->material = (Material)(int)(3 * rnd(&rng));
            s->albedo = add((Vec3){0.6, 0.6, 0.6}, scale(in_ball(&rng), 0.38));
        }
    }
}

static unsigned char to_byte(double v)
{
    return (unsigned char)(255.0 * sqrt(fmin(v, 1.0)) + 0.5);
}

int main(void)
{
    Scene scene;
    unsigned char *image = malloc(3 * WIDTH * HEIGHT);
    if (!image)
        return 1;
    build_scene(&scene);

    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            uint64_t rng = (uint64_t)(y * WIDTH + x + 1) * 0x9E3779B97F4A7C15ULL;
            Vec3 colour = {0, 0, 0};
            for (int s = 0; s < SAMPLES; s++) {
                double u = (x + rnd(&rng) - WIDTH / 2.0) / HEIGHT;
                double v = (HEIGHT / 2.0 - y - rnd(&rng)) / HEIGHT;
                Ray r = {{0, 2, 4}, unit((Vec3){u, v - 0.3, -1})};
                colour = add(colour, radiance(&scene, r, 0, &rng));
            }
            unsigned char *px = image + 3 * (y * WIDTH + x);
            px[0] = to_byte(colour.x / SAMPLES);
            px[1] = to_byte(colour.y / SAMPLES);
            px[2] = to_byte(colour.z / SAMPLES);
        }
    }

    double mean[3] = {0};
    uint32_t hash = 2166136261u;
    for (int i = 0; i < 3 * WIDTH * HEIGHT; i++) {
        mean[i % 3] += image[i] / (double)(WIDTH * HEIGHT);
        hash = (hash ^ image[i]) * 16777619u;
    }
    printf("%dx%d, %d spheres\n", WIDTH, HEIGHT, scene.count);
    printf("mean colour %.3f %.3f %.3f\n", mean[0], mean[1], mean[2]);
    printf("checksum %08x\n", (unsigned)hash);
    free(image);
    return 0;
}
