/* Manufacturing tolerance study of a Cooke triplet: perturbs the prescription,
   traces ray bundles, refocuses and reports the yield by RMS spot size. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define BUILDS 6
#define PUPIL 6
#else
#define BUILDS 900
#define PUPIL 24
#endif
#define SURFACES 6
#define FIELDS 3

typedef struct { double x, y, z; } vec3;
typedef struct { double radius, thickness, nd, abbe, decenter; } surface;
typedef struct { surface s[SURFACES]; double focus_shift, spot; long lost; } lens;

static const lens nominal = {.s = {
    {22.014, 3.259, 1.6204, 60.3, 0}, {-435.76, 6.008, 1, 1, 0},
    {-22.213, 1.000, 1.6200, 36.4, 0}, {20.292, 4.750, 1, 1, 0},
    {79.684, 2.952, 1.6204, 60.3, 0}, {-18.395, 42.208, 1, 1, 0}}};

static double gauss(unsigned long long *st)
{
    double sum = -6;
    for (int i = 0; i < 12; i++) {
        *st = *st * 2862933555777941757ULL + 3037000493ULL;
        sum += (*st >> 40) / 16777216.0;
    }
    return sum;
}

static double dot(vec3 a, vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static vec3 mix(double s, vec3 a, double t, vec3 b)
{
    return (vec3){s * a.x + t * b.x, s * a.y + t * b.y, s * a.z + t * b.z};
}

/* Carries a ray to the image plane. Colour runs from -0.5 (red) to 0.5 (blue). */
static bool trace(const lens *l, double colour, vec3 *pos, vec3 *dir)
{
    vec3 p = *pos, d = *dir;
    double n = 1;
    for (const surface *s = l->s; s < l->s + SURFACES; s++) {
        double c = 1 / s->radius;
        p.y -= s->decenter;
        double f = c * dot(p, p) - 2 * p.z, g = d.z - c * dot(p, d);
        double disc = g * g - c * f;
        if (disc < 0) return false;
        double cos_in = sqrt(disc);
        p = mix(1, p, f / (g + cos_in), d);
        if (p.x * p.x + p.y * p.y > 64) return false;
        double n_next = s->nd + colour * (s->nd - 1) / s->abbe, mu = n / n_next;
        double k = 1 - mu * mu * (1 - disc);
        if (k < 0) return false;
        d = mix(mu, d, sqrt(k) - mu * cos_in, (vec3){-c * p.x, -c * p.y, 1 - c * p.z});
        n = n_next;
        p.y += s->decenter;
        p.z -= s->thickness;
    }
    *pos = mix(1, p, -p.z / d.z, d);
    *dir = d;
    return true;
}

/* Squared spot size is a quadratic in defocus, so best focus has a closed form. */
static void assess(lens *l)
{
    double qa = 0, qb = 0, qc = 0;
    for (int f = 0; f < FIELDS; f++) {
        double angle = 0.15 * f, n = 0, sy = 0, sv = 0, pp = 0, ps = 0, ss = 0;
        for (int colour = -1; colour <= 1; colour++)
            for (int i = 0; i < PUPIL; i++)
                for (int j = 0; j < PUPIL; j++) {
                    double px = (2.0 * i + 1) / PUPIL - 1, py = (2.0 * j + 1) / PUPIL - 1;
                    if (px * px + py * py > 1) continue;
                    vec3 p = {5 * px, 5 * py, 11.5}, d = {0, sin(angle), cos(angle)};
                    p = mix(1, p, -p.z / d.z, d);
                    if (!trace(l, 0.5 * colour, &p, &d)) { l->lost++; continue; }
                    double u = d.x / d.z, v = d.y / d.z;
                    n += 1; sy += p.y; sv += v;
                    pp += p.x * p.x + p.y * p.y;
                    ps += p.x * u + p.y * v;
                    ss += u * u + v * v;
                }
        qa += (ss - sv * sv / n) / n;
        qb += (ps - sy * sv / n) / n;
        qc += (pp - sy * sy / n) / n;
    }
    l->focus_shift = -qb / qa;
    l->spot = 1000 * sqrt((qc - qb * qb / qa) / FIELDS);
}

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int main(void)
{
    static lens batch[BUILDS];
    double spots[BUILDS], check = 0;
    unsigned long long rng = 1893;
    lens design = nominal;
    int passed = 0;

    assess(&design);
    for (int b = 0; b < BUILDS; b++) {
        batch[b] = nominal;
        for (int k = 0; k < SURFACES; k++) {
            surface *s = &batch[b].s[k];
            s->radius *= 1 + 0.002 * gauss(&rng);
            s->thickness += 0.04 * gauss(&rng);
            s->decenter = 0.02 * gauss(&rng);
            if (s->nd > 1) s->nd += 0.0005 * gauss(&rng);
        }
    }
    for (int b = 0; b < BUILDS; b++) {
        assess(&batch[b]);
        spots[b] = batch[b].spot;
        if (spots[b] < 1.5 * design.spot) passed++;
        check += spots[b] + batch[b].focus_shift + batch[b].lost;
    }
    qsort(spots, BUILDS, sizeof spots[0], compare);
    printf("spot um: design %.3f, median %.3f, 90%% %.3f\n", design.spot, spots[BUILDS / 2], spots[BUILDS * 9 / 10]);
    printf("yield %d of %d\nchecksum %.6f\n", passed, BUILDS, check);
    return 0;
}
