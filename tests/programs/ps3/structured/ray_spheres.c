/* Casts a ray for each pixel at some spheres, with one light. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double x, y, z;
} Vec;

typedef struct {
    Vec centre;
    double radius;
    unsigned char shade;
} Sphere;

typedef struct {
    Sphere *spheres;
    int count;
    Vec light;
} Scene;

static Vec sub(Vec a, Vec b)
{
    return (Vec){ a.x - b.x, a.y - b.y, a.z - b.z };
}

static Vec scale(Vec a, double by)
{
    return (Vec){ a.x * by, a.y * by, a.z * by };
}

static double dot(Vec a, Vec b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static Vec unit(Vec a)
{
    return scale(a, 1 / sqrt(dot(a, a)));
}

static const Sphere *first_hit(const Scene *scene, Vec ray, double *distance)
{
    const Sphere *hit = NULL;
    *distance = 1e30;
    for (int i = 0; i < scene->count; i++) {
        const Sphere *s = &scene->spheres[i];
        double along = dot(s->centre, ray);
        double inside = s->radius * s->radius - dot(s->centre, s->centre) + along * along;
        if (inside < 0)
            continue;
        double t = along - sqrt(inside);
        if (t > 0 && t < *distance) {
            *distance = t;
            hit = s;
        }
    }
    return hit;
}

static void render(const Scene *scene, unsigned char *out, int width, int height)
{
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            Vec ray = unit((Vec){ x - width / 2.0, y - height / 2.0, width });
            double t;
            const Sphere *s = first_hit(scene, ray, &t);
            double light = s ? dot(unit(sub(scale(ray, t), s->centre)), scene->light) : 0;
            *out++ = light > 0 ? (unsigned char)(light * s->shade) : 0;
        }
}

int main(void)
{
    int width = 320, height = 240;
    Scene scene = { malloc(24 * sizeof(Sphere)), 24, unit((Vec){ 1, -1, -1 }) };
    for (int i = 0; i < scene.count; i++)
        scene.spheres[i] =
            (Sphere){ { i % 6 * 3 - 7.5, i / 6 * 3 - 4.5, 20 + i % 5 }, 1.2, 130 + 5 * i };
    unsigned char *picture = malloc(width * height);
    render(&scene, picture, width, height);
    unsigned hash = 0;
    for (int i = 0; i < width * height; i++)
        hash = hash * 31 + picture[i];
    printf("%08x\n", hash);
    return 0;
}
