/* Long-only mean-variance frontier: estimates a shrunk covariance matrix from
   daily returns and solves each risk level by projected gradient descent. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
enum { ASSETS = 24, DAYS = 60, POINTS = 3, MAX_ITER = 20 };
#else
enum { ASSETS = 420, DAYS = 1500, POINTS = 16, MAX_ITER = 220 };
#endif
enum { SECTORS = 10 };
static const double CAP = 0.08, SHRINK = 0.15;

typedef struct { double aversion, ret, vol, weight[ASSETS]; int holdings; } Portfolio;

static uint64_t rng_state = 1952;

static double unit(void)
{
    uint64_t z = rng_state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return ((z >> 11) + 0.5) / 9007199254740992.0;
}

static double normal(void)
{
    double r = sqrt(-2 * log(unit()));
    return r * cos(6.283185307179586 * unit());
}

static double dot(int n, const double *a, const double *b)
{
    double s = 0;
    while (n--) s += *a++ * *b++;
    return s;
}

static void matvec(int n, const double *m, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = dot(n, m + (size_t)i * n, x);
}

static void estimate(double *returns, double *mu, double *cov)
{
    for (int i = 0; i < ASSETS; i++) {
        double mean = 0;
        for (int t = 0; t < DAYS; t++) mean += returns[i * DAYS + t] / DAYS;
        for (int t = 0; t < DAYS; t++) returns[i * DAYS + t] -= mean;
        mu[i] = 0.3 * 252 * mean + 0.7 * 0.07;
    }
    for (int i = 0; i < ASSETS; i++)
        for (int j = 0; j <= i; j++) {
            double c = 252 * dot(DAYS, returns + i * DAYS, returns + j * DAYS) / (DAYS - 1);
            cov[i * ASSETS + j] = cov[j * ASSETS + i] = i == j ? c : (1 - SHRINK) * c;
        }
}

static double clip(double w) { return w < 0 ? 0 : w > CAP ? CAP : w; }

/* Projects onto weights in [0, CAP] that sum to one. */
static void project(double *w)
{
    double lo = -2, hi = 2;
    while (hi - lo > 1e-11) {
        double mid = (lo + hi) / 2, sum = 0;
        for (int i = 0; i < ASSETS; i++) sum += clip(w[i] - mid);
        if (sum > 1) lo = mid; else hi = mid;
    }
    for (int i = 0; i < ASSETS; i++) w[i] = clip(w[i] - lo);
}

static void optimise(Portfolio *p, const double *mu, const double *cov, double eigen)
{
    double y[ASSETS], g[ASSETS], *w = p->weight;
    for (int i = 0; i < ASSETS; i++) y[i] = w[i] = 1.0 / ASSETS;
    for (int it = 0; it < MAX_ITER; it++) {
        double moved = 0;
        matvec(ASSETS, cov, y, g);
        for (int i = 0; i < ASSETS; i++) g[i] = y[i] - (g[i] - mu[i] / p->aversion) / eigen;
        project(g);
        for (int i = 0; i < ASSETS; i++) {
            moved += fabs(g[i] - w[i]);
            y[i] = g[i] + it / (it + 3.0) * (g[i] - w[i]);
            w[i] = g[i];
        }
        if (moved < 1e-7) break;
    }
    matvec(ASSETS, cov, w, g);
    p->ret = dot(ASSETS, mu, w);
    p->vol = sqrt(dot(ASSETS, w, g));
    for (int i = 0; i < ASSETS; i++) p->holdings += w[i] > 1e-4;
}

int main(void)
{
    double *returns = malloc(sizeof(double) * ASSETS * DAYS), *cov = malloc(sizeof(double) * ASSETS * ASSETS);
    Portfolio *frontier = calloc(POINTS, sizeof *frontier);
    double mu[ASSETS], v[ASSETS], cv[ASSETS], eigen = 0, check = 0;
    if (!returns || !cov || !frontier) return 1;

    for (int t = 0; t < DAYS; t++) {
        double market = 0.0003 + 0.009 * normal(), sector[SECTORS];
        for (int s = 0; s < SECTORS; s++) sector[s] = 0.006 * normal();
        for (int i = 0; i < ASSETS; i++)
            returns[i * DAYS + t] = (0.5 + i % 13 / 12.0) * market + sector[i % SECTORS] + (0.008 + 0.002 * (i % 7)) * normal();
    }
    estimate(returns, mu, cov);

    /* The largest eigenvalue sets the step size. */
    for (int i = 0; i < ASSETS; i++) v[i] = 1;
    for (int it = 0; it < 30; it++) {
        matvec(ASSETS, cov, v, cv);
        eigen = sqrt(dot(ASSETS, cv, cv));
        for (int i = 0; i < ASSETS; i++) v[i] = cv[i] / eigen;
    }
    for (int k = 0; k < POINTS; k++) {
        frontier[k].aversion = 2 * pow(1.35, k);
        optimise(&frontier[k], mu, cov, eigen);
    }
    for (int k = 0; k < POINTS; k++) {
        const Portfolio *p = &frontier[k];
        if (k % 5 == 0) printf("return %.2f%%, volatility %.2f%%, %d holdings\n", 100 * p->ret, 100 * p->vol, p->holdings);
        for (int i = 0; i < ASSETS; i++) check += i * p->weight[i];
    }
    printf("checksum %.6f\n", check);
    free(returns); free(cov); free(frontier);
    return 0;
}
