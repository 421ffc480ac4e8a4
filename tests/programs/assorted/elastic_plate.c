// Explicit finite-element dynamics of a clamped elastic plate on a triangle mesh.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define NX 16
#define NY 8
#define STEPS 30
#else
#define NX 200
#define NY 80
#define STEPS 350
#endif
#define NODES ((NX + 1) * (NY + 1))
#define ELEMENTS (2 * NX * NY)

struct mesh {
    double x[NODES][2], u[NODES][2], v[NODES][2], f[NODES][2], mass[NODES];
    int fixed[NODES];
    int corner[ELEMENTS][3];
    double corner_force[ELEMENTS][3][2];
    double von_mises[ELEMENTS];
};

static const double lambda = 60.0, mu = 40.0;

/* Gradients of the three shape functions; returns the area. */
static double shape_gradients(const struct mesh *m, int e, double g[3][2])
{
    const double *a = m->x[m->corner[e][0]], *b = m->x[m->corner[e][1]], *c = m->x[m->corner[e][2]];
    double det = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]);
    g[0][0] = (b[1] - c[1]) / det;
    g[0][1] = (c[0] - b[0]) / det;
    g[1][0] = (c[1] - a[1]) / det;
    g[1][1] = (a[0] - c[0]) / det;
    g[2][0] = (a[1] - b[1]) / det;
    g[2][1] = (b[0] - a[0]) / det;
    return det / 2;
}

static void element_forces(struct mesh *m)
{
    for (int e = 0; e < ELEMENTS; e++) {
        double g[3][2], h[2][2] = { { 0, 0 }, { 0, 0 } }, stress[2][2];
        double area = shape_gradients(m, e, g);
        for (int a = 0; a < 3; a++)
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++)
                    h[i][j] += m->u[m->corner[e][a]][i] * g[a][j];
        for (int i = 0; i < 2; i++)
            for (int j = 0; j < 2; j++)
                stress[i][j] =
                    mu * (h[i][j] + h[j][i]) + (i == j ? lambda * (h[0][0] + h[1][1]) : 0);
        for (int a = 0; a < 3; a++)
            for (int i = 0; i < 2; i++)
                m->corner_force[e][a][i] =
                    -area * (stress[i][0] * g[a][0] + stress[i][1] * g[a][1]);
        m->von_mises[e] = sqrt(stress[0][0] * stress[0][0] - stress[0][0] * stress[1][1] +
                               stress[1][1] * stress[1][1] + 3 * stress[0][1] * stress[0][1]);
    }
}

static void assemble(struct mesh *m)
{
    for (int n = 0; n < NODES; n++) {
        m->f[n][0] = 0;
        m->f[n][1] = -0.01 * m->mass[n];
    }
    for (int e = 0; e < ELEMENTS; e++)
        for (int a = 0; a < 3; a++) {
            m->f[m->corner[e][a]][0] += m->corner_force[e][a][0];
            m->f[m->corner[e][a]][1] += m->corner_force[e][a][1];
        }
}

static void advance(struct mesh *m, double dt)
{
    for (int n = 0; n < NODES; n++) {
        if (m->fixed[n])
            continue;
        for (int i = 0; i < 2; i++) {
            m->v[n][i] = 0.999 * m->v[n][i] + dt * m->f[n][i] / m->mass[n];
            m->u[n][i] += dt * m->v[n][i];
        }
    }
}

static void add_triangle(struct mesh *m, int e, int a, int b, int c)
{
    double g[3][2];
    m->corner[e][0] = a;
    m->corner[e][1] = b;
    m->corner[e][2] = c;
    double area = shape_gradients(m, e, g);
    for (int k = 0; k < 3; k++)
        m->mass[m->corner[e][k]] += area / 3;
}

int main(void)
{
    struct mesh *m = calloc(1, sizeof *m);
    if (!m)
        return 1;
    for (int n = 0; n < NODES; n++) {
        m->x[n][0] = n % (NX + 1) + 0.1 * sin(n);
        m->x[n][1] = n / (NX + 1) + 0.1 * cos(3 * n);
        m->fixed[n] = n % (NX + 1) == 0;
    }
    for (int j = 0, e = 0; j < NY; j++)
        for (int i = 0; i < NX; i++) {
            int n = j * (NX + 1) + i;
            add_triangle(m, e++, n, n + 1, n + NX + 2);
            add_triangle(m, e++, n, n + NX + 2, n + NX + 1);
        }
    double peak = 0;
    for (int step = 0; step < STEPS; step++) {
        element_forces(m);
        assemble(m);
        advance(m, 0.02);
        for (int e = 0; e < ELEMENTS; e++)
            if (m->von_mises[e] > peak)
                peak = m->von_mises[e];
    }
    double energy = 0;
    for (int n = 0; n < NODES; n++)
        energy += 0.5 * m->mass[n] * (m->v[n][0] * m->v[n][0] + m->v[n][1] * m->v[n][1]);
    printf("peak stress %a, kinetic energy %a, tip %a\n", peak, energy, m->u[NODES - 1][1]);
    free(m);
    return 0;
}
