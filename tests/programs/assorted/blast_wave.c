// A blast wave in a box: the two-dimensional Euler equations by finite volumes with Rusanov fluxes.
#include <math.h>
#include <stdio.h>

#ifdef SMALL
#define NX 32
#define NY 24
#define END_TIME 4.0
#else
#define NX 320
#define NY 240
#define END_TIME 16.0
#endif
#define GAMMA 1.4

enum { RHO, MX, MY, ENERGY, NVAR };

static double U[NVAR][NY + 2][NX + 2];
static double Fx[NVAR][NY + 2][NX + 2], Fy[NVAR][NY + 2][NX + 2];

static double pressure(const double q[NVAR])
{
    return (GAMMA - 1) * (q[ENERGY] - 0.5 * (q[MX] * q[MX] + q[MY] * q[MY]) / q[RHO]);
}

static void load(int j, int i, double q[NVAR])
{
    for (int v = 0; v < NVAR; v++)
        q[v] = U[v][j][i];
}

/* The flux across a face whose normal momentum is q[normal]; returns the fastest wave. */
static double physical_flux(const double q[NVAR], int normal, double f[NVAR])
{
    double p = pressure(q), speed = q[normal] / q[RHO];
    for (int v = 0; v < NVAR; v++)
        f[v] = q[v] * speed;
    f[normal] += p;
    f[ENERGY] += p * speed;
    return fabs(speed) + sqrt(GAMMA * p / q[RHO]);
}

static void face_fluxes(double F[NVAR][NY + 2][NX + 2], int dj, int di, int normal)
{
    double left[NVAR], right[NVAR], fl[NVAR], fr[NVAR];
    for (int j = 1; j <= NY + dj; j++)
        for (int i = 1; i <= NX + di; i++) {
            load(j - dj, i - di, left);
            load(j, i, right);
            double sl = physical_flux(left, normal, fl), sr = physical_flux(right, normal, fr);
            double s = sl > sr ? sl : sr;
            for (int v = 0; v < NVAR; v++)
                F[v][j][i] = 0.5 * (fl[v] + fr[v] - s * (right[v] - left[v]));
        }
}

static void reflect_at_walls(void)
{
    for (int v = 0; v < NVAR; v++) {
        for (int j = 1; j <= NY; j++) {
            U[v][j][0] = v == MX ? -U[v][j][1] : U[v][j][1];
            U[v][j][NX + 1] = v == MX ? -U[v][j][NX] : U[v][j][NX];
        }
        for (int i = 1; i <= NX; i++) {
            U[v][0][i] = v == MY ? -U[v][1][i] : U[v][1][i];
            U[v][NY + 1][i] = v == MY ? -U[v][NY][i] : U[v][NY][i];
        }
    }
}

static double stable_step(void)
{
    double dt = 1e30, q[NVAR];
    for (int j = 1; j <= NY; j++)
        for (int i = 1; i <= NX; i++) {
            load(j, i, q);
            double sound = sqrt(GAMMA * pressure(q) / q[RHO]);
            dt = fmin(dt, 0.4 / (sound + fmax(fabs(q[MX]), fabs(q[MY])) / q[RHO]));
        }
    return dt;
}

int main(void)
{
    int steps = 0;
    for (int j = 1; j <= NY; j++)
        for (int i = 1; i <= NX; i++) {
            U[RHO][j][i] = i > 2 * NX / 3 ? 0.5 : 1.0;
            U[ENERGY][j][i] = hypot(i - NX / 2, j - NY / 3) < NY / 8 ? 8.0 : 0.25;
        }
    for (double t = 0; t < END_TIME; steps++) {
        double dt = stable_step();
        reflect_at_walls();
        face_fluxes(Fx, 0, 1, MX);
        face_fluxes(Fy, 1, 0, MY);
        for (int v = 0; v < NVAR; v++)
            for (int j = 1; j <= NY; j++)
                for (int i = 1; i <= NX; i++)
                    U[v][j][i] -=
                        dt * (Fx[v][j][i + 1] - Fx[v][j][i] + Fy[v][j + 1][i] - Fy[v][j][i]);
        t += dt;
    }
    printf("%d steps\n", steps);
    for (int v = 0; v < NVAR; v++) {
        double squares = 0;
        for (int j = 1; j <= NY; j++)
            for (int i = 1; i <= NX; i++)
                squares += U[v][j][i] * U[v][j][i];
        printf("field %d: %a\n", v, squares);
    }
    return 0;
}
