/* Hess-Smith panel method over a family of NACA four-digit airfoils.
   Finds the section with the mildest suction peak at the design lift. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#ifdef SMALL
#define NP 20
#define NCAMBER 2
#define NTHICK 2
#else
#define NP 320
#define NCAMBER 9
#define NTHICK 10
#endif
#define NALPHA 25
#define CL_DESIGN 0.8

static double **matrix(int nr, int nc)
{
    double **m = malloc(nr * sizeof(double *));
    if (m == NULL) exit(1);
    for (int i = 0; i < nr; i++)
        if ((m[i] = calloc(nc, sizeof(double))) == NULL) exit(1);
    return m;
}

static void free_matrix(double **m, int nr)
{
    for (int i = 0; i < nr; i++) free(m[i]);
    free(m);
}

/* Nodes run clockwise from the trailing edge. */
static void naca4(double m, double t, double *x, double *y)
{
    for (int i = 0; i <= NP; i++) {
        double c = 0.5 * (1 + cos(2 * PI * i / NP));
        double yt = 5 * t * (0.2969 * sqrt(c) - c * (0.126 + c * (0.3516 - c * (0.2843 - 0.1036 * c))));
        double yc = c < 0.4 ? m / 0.16 * (0.8 * c - c * c) : m / 0.36 * (0.2 + 0.8 * c - c * c);
        x[i] = c;
        y[i] = i < NP / 2 ? yc - yt : yc + yt;
    }
}

static void ludcmp(double **a, int n, int *perm)
{
    int i, j, k;
    for (i = 0; i < n; i++) perm[i] = i;
    for (k = 0; k < n; k++) {
        int p = k;
        for (i = k + 1; i < n; i++)
            if (fabs(a[i][k]) > fabs(a[p][k])) p = i;
        double *row = a[k]; a[k] = a[p]; a[p] = row;
        j = perm[k]; perm[k] = perm[p]; perm[p] = j;
        for (i = k + 1; i < n; i++) {
            double f = a[i][k] /= a[k][k];
            for (j = k + 1; j < n; j++) a[i][j] -= f * a[k][j];
        }
    }
}

static void lusolve(double **a, int n, const int *perm, const double *b, double *q)
{
    int i, j;
    for (i = 0; i < n; i++) {
        q[i] = b[perm[i]];
        for (j = 0; j < i; j++) q[i] -= a[i][j] * q[j];
    }
    for (i = n - 1; i >= 0; i--) {
        for (j = i + 1; j < n; j++) q[i] -= a[i][j] * q[j];
        q[i] /= a[i][i];
    }
}

static void polar(double camber, double thick, double *cl, double *cpmin)
{
    double x[NP + 1], y[NP + 1], s[NP], c[NP], b[NP + 1], q[NP + 1];
    double **an = matrix(NP + 1, NP + 1), **at = matrix(NP, NP + 1), perimeter = 0;
    int perm[NP + 1], i, j;

    naca4(camber, thick, x, y);
    for (i = 0; i < NP; i++) {
        double len = hypot(x[i + 1] - x[i], y[i + 1] - y[i]);
        s[i] = (y[i + 1] - y[i]) / len;
        c[i] = (x[i + 1] - x[i]) / len;
        perimeter += len;
    }
    for (i = 0; i < NP; i++) {
        double xm = 0.5 * (x[i] + x[i + 1]), ym = 0.5 * (y[i] + y[i + 1]);
        for (j = 0; j < NP; j++) {
            double lg = 0, beta = PI;
            if (i != j) {
                double x1 = xm - x[j], y1 = ym - y[j], x2 = xm - x[j + 1], y2 = ym - y[j + 1];
                lg = 0.5 * log((x2 * x2 + y2 * y2) / (x1 * x1 + y1 * y1));
                beta = atan2(y2 * x1 - x2 * y1, x1 * x2 + y1 * y2);
            }
            double sd = s[i] * c[j] - c[i] * s[j], cd = c[i] * c[j] + s[i] * s[j];
            an[i][j] = (sd * lg + cd * beta) / (2 * PI);
            at[i][j] = (sd * beta - cd * lg) / (2 * PI);
            an[i][NP] -= at[i][j];
            at[i][NP] += an[i][j];
        }
    }
    for (j = 0; j <= NP; j++) an[NP][j] = at[0][j] + at[NP - 1][j]; /* Kutta condition */
    ludcmp(an, NP + 1, perm);

    for (int k = 0; k < NALPHA; k++) {
        double alpha = (0.5 * k - 3) * PI / 180, ca = cos(alpha), sa = sin(alpha);
        for (i = 0; i < NP; i++) b[i] = s[i] * ca - c[i] * sa;
        b[NP] = -(c[0] + c[NP - 1]) * ca - (s[0] + s[NP - 1]) * sa;
        lusolve(an, NP + 1, perm, b, q);
        cl[k] = 2 * q[NP] * perimeter;
        cpmin[k] = 1;
        for (i = 0; i < NP; i++) {
            double vt = c[i] * ca + s[i] * sa;
            for (j = 0; j <= NP; j++) vt += at[i][j] * q[j];
            if (1 - vt * vt < cpmin[k]) cpmin[k] = 1 - vt * vt;
        }
    }
    free_matrix(an, NP + 1);
    free_matrix(at, NP);
}

int main(void)
{
    static double cl[NCAMBER][NTHICK][NALPHA], cp[NCAMBER][NTHICK][NALPHA];
    double best = -1e9, sum = 0;
    int bm = 0, bt = 0;

    for (int m = 0; m < NCAMBER; m++)
        for (int t = 0; t < NTHICK; t++)
            polar(0.01 * m, 0.08 + 0.01 * t, cl[m][t], cp[m][t]);

    for (int m = 0; m < NCAMBER; m++)
        for (int t = 0; t < NTHICK; t++)
            for (int k = 1; k < NALPHA; k++) {
                double f = (CL_DESIGN - cl[m][t][k - 1]) / (cl[m][t][k] - cl[m][t][k - 1]);
                double peak = (1 - f) * cp[m][t][k - 1] + f * cp[m][t][k];
                if (f >= 0 && f < 1 && peak > best) { best = peak; bm = m; bt = t; }
                sum += cl[m][t][k] - cp[m][t][k];
            }
    printf("NACA 0008 lift at 5 deg: %.4f\n", cl[0][0][16]);
    printf("best section NACA %d4%02d, Cp min %.4f\n", bm, 8 + bt, best);
    printf("checksum %.6f\n", sum);
    return 0;
}
