// Molecular dynamics of a Lennard-Jones liquid with full neighbour lists and velocity Verlet.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_NEIGHBOURS 128
#define CUTOFF 2.5
#define SKIN 0.3

typedef struct {
    double x, y, z;
} vec3;

typedef struct {
    int n;
    double box;
    vec3 *pos, *vel, *force;
    int *neighbour_count;
    int *neighbours;
    double potential;
} System;

static inline double nearest_image(double d, double box)
{
    if (d > 0.5 * box)
        d -= box;
    else if (d < -0.5 * box)
        d += box;
    return d;
}

static inline vec3 separation(vec3 a, vec3 b, double box)
{
    vec3 d = { nearest_image(a.x - b.x, box), nearest_image(a.y - b.y, box),
               nearest_image(a.z - b.z, box) };
    return d;
}

static void build_lists(System *s)
{
    for (int i = 0; i < s->n; i++) {
        int count = 0;
        for (int j = 0; j < s->n; j++) {
            vec3 d = separation(s->pos[i], s->pos[j], s->box);
            if (j != i && d.x * d.x + d.y * d.y + d.z * d.z < (CUTOFF + SKIN) * (CUTOFF + SKIN) &&
                count < MAX_NEIGHBOURS)
                s->neighbours[i * MAX_NEIGHBOURS + count++] = j;
        }
        s->neighbour_count[i] = count;
    }
}

static void compute_forces(System *s)
{
    s->potential = 0.0;
    for (int i = 0; i < s->n; i++) {
        const int *list = s->neighbours + i * MAX_NEIGHBOURS;
        vec3 f = { 0, 0, 0 };
        double energy = 0.0;
        for (int k = 0; k < s->neighbour_count[i]; k++) {
            vec3 d = separation(s->pos[i], s->pos[list[k]], s->box);
            double r2 = d.x * d.x + d.y * d.y + d.z * d.z;
            if (r2 < CUTOFF * CUTOFF) {
                double inv2 = 1.0 / r2, inv6 = inv2 * inv2 * inv2;
                double scale = 48.0 * inv6 * (inv6 - 0.5) * inv2;
                f.x += scale * d.x;
                f.y += scale * d.y;
                f.z += scale * d.z;
                energy += 2.0 * inv6 * (inv6 - 1.0);
            }
        }
        s->force[i] = f;
        s->potential += energy;
    }
}

static void kick(System *s, double dt)
{
    for (int i = 0; i < s->n; i++) {
        s->vel[i].x += dt * s->force[i].x;
        s->vel[i].y += dt * s->force[i].y;
        s->vel[i].z += dt * s->force[i].z;
    }
}

static double wrap(double x, double box)
{
    return x - box * floor(x / box);
}

static void drift(System *s, double dt)
{
    for (int i = 0; i < s->n; i++) {
        s->pos[i].x = wrap(s->pos[i].x + dt * s->vel[i].x, s->box);
        s->pos[i].y = wrap(s->pos[i].y + dt * s->vel[i].y, s->box);
        s->pos[i].z = wrap(s->pos[i].z + dt * s->vel[i].z, s->box);
    }
}

static double jitter(unsigned *state)
{
    *state = *state * 1103515245u + 12345u;
    return (*state >> 16) / 16384.0 - 2.0;
}

int main(void)
{
#ifdef SMALL
    int side = 6, steps = 10;
#else
    int side = 13, steps = 80;
#endif
    const double dt = 0.004, spacing = 1.08;
    unsigned state = 7;
    System s = { .n = side * side * side, .box = side * spacing };
    s.pos = malloc(s.n * sizeof(vec3));
    s.vel = malloc(s.n * sizeof(vec3));
    s.force = malloc(s.n * sizeof(vec3));
    s.neighbour_count = malloc(s.n * sizeof(int));
    s.neighbours = malloc(s.n * MAX_NEIGHBOURS * sizeof(int));
    for (int i = 0; i < s.n; i++) {
        s.pos[i] =
            (vec3){ i % side * spacing, i / side % side * spacing, i / side / side * spacing };
        s.vel[i].x = jitter(&state);
        s.vel[i].y = jitter(&state);
        s.vel[i].z = jitter(&state);
    }
    build_lists(&s);
    compute_forces(&s);
    for (int step = 1; step <= steps; step++) {
        kick(&s, dt / 2);
        drift(&s, dt);
        if (step % 16 == 0)
            build_lists(&s);
        compute_forces(&s);
        kick(&s, dt / 2);
    }
    double kinetic = 0.0;
    for (int i = 0; i < s.n; i++)
        kinetic +=
            0.5 * (s.vel[i].x * s.vel[i].x + s.vel[i].y * s.vel[i].y + s.vel[i].z * s.vel[i].z);
    printf("potential %a kinetic %a\n", s.potential, kinetic);
    free(s.pos);
    free(s.vel);
    free(s.force);
    free(s.neighbour_count);
    free(s.neighbours);
    return 0;
}
