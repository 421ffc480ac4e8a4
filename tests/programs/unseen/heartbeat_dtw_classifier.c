/* Classifies ECG beats by nearest neighbour under dynamic time warping,
   with the LB_Keogh bound to skip hopeless candidates. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#ifdef SMALL
#define NTRAIN 12
#define NTEST 6
#else
#define NTRAIN 1000
#define NTEST 520
#endif
#define LEN 128
#define BAND 10
#define CLASSES 4

struct beat {
    int label;
    double v[LEN], upper[LEN], lower[LEN];
};

struct beat train[NTRAIN], test[NTEST];
int confusion[CLASSES][CLASSES];
long full_comparisons = 0;
unsigned int seed = 12345;

double noise(void) {
    seed = seed * 1103515245u + 12345u;
    return ((seed >> 16) & 0x7fff) / 16384.0 - 1.0;
}

double bump(double t, double centre, double width) {
    double z = (t - centre) / width;
    return exp(-0.5 * z * z);
}

void make_beat(struct beat *b, int label) {
    /* P height, QRS width, ST level, T height */
    const double shape[CLASSES][4] = {
        {0.15, 0.02, 0, 0.3}, {0, 0.04, 0, -0.2}, {0.02, 0.02, 0, 0.28}, {0.15, 0.02, 0.12, 0.35}};
    double warp = 0.04 * noise(), drift = 0.15 * noise();
    b->label = label;
    for (int i = 0; i < LEN; i++) {
        double t = (double)i / LEN;
        t += warp * sin(3.14159 * t);
        b->v[i] = shape[label][0] * bump(t, 0.2, 0.03) + bump(t, 0.4, shape[label][1]) +
                  shape[label][2] * bump(t, 0.55, 0.07) + shape[label][3] * bump(t, 0.72, 0.05) +
                  drift * t + 0.1 * noise();
    }
}

void prepare(struct beat *b) {
    double mean = 0, var = 0;
    for (int i = 0; i < LEN; i++) mean += b->v[i] / LEN;
    for (int i = 0; i < LEN; i++) var += (b->v[i] - mean) * (b->v[i] - mean) / LEN;
    for (int i = 0; i < LEN; i++) b->v[i] = (b->v[i] - mean) / sqrt(var);
    for (int i = 0; i < LEN; i++) {
        b->upper[i] = b->lower[i] = b->v[i];
        for (int j = i - BAND; j <= i + BAND; j++) {
            if (j < 0 || j >= LEN) continue;
            if (b->v[j] > b->upper[i]) b->upper[i] = b->v[j];
            if (b->v[j] < b->lower[i]) b->lower[i] = b->v[j];
        }
    }
}

double lb_keogh(const double *q, const struct beat *c) {
    double sum = 0;
    for (int i = 0; i < LEN; i++) {
        if (q[i] > c->upper[i]) sum += (q[i] - c->upper[i]) * (q[i] - c->upper[i]);
        else if (q[i] < c->lower[i]) sum += (q[i] - c->lower[i]) * (q[i] - c->lower[i]);
    }
    return sum;
}

double dtw(const double *a, const double *b, double limit) {
    double rows[2][LEN + 1], *prev = rows[0], *cur = rows[1];
    for (int j = 0; j <= LEN; j++) prev[j] = cur[j] = DBL_MAX;
    prev[0] = 0;
    for (int i = 1; i <= LEN; i++) {
        int from = i - BAND > 1 ? i - BAND : 1, to = i + BAND < LEN ? i + BAND : LEN;
        double row_min = DBL_MAX;
        cur[from - 1] = DBL_MAX;
        for (int j = from; j <= to; j++) {
            double d = a[i - 1] - b[j - 1], m = prev[j - 1];
            if (prev[j] < m) m = prev[j];
            if (cur[j - 1] < m) m = cur[j - 1];
            cur[j] = m + d * d;
            if (cur[j] < row_min) row_min = cur[j];
        }
        if (row_min >= limit) return DBL_MAX;
        double *tmp = prev; prev = cur; cur = tmp;
    }
    return prev[LEN];
}

int main(void) {
    for (int i = 0; i < NTRAIN; i++) make_beat(&train[i], i % CLASSES);
    for (int i = 0; i < NTEST; i++) make_beat(&test[i], i % CLASSES);
    for (int i = 0; i < NTRAIN; i++) prepare(&train[i]);
    for (int i = 0; i < NTEST; i++) prepare(&test[i]);

    double total = 0;
    for (int i = 0; i < NTEST; i++) {
        double best = DBL_MAX;
        int guess = 0;
        for (int j = 0; j < NTRAIN; j++) {
            if (lb_keogh(test[i].v, &train[j]) >= best) continue;
            double d = dtw(test[i].v, train[j].v, best);
            full_comparisons++;
            if (d < best) {
                best = d;
                guess = train[j].label;
            }
        }
        confusion[test[i].label][guess]++;
        total += sqrt(best);
    }
    for (int c = 0; c < CLASSES; c++)
        printf("class %d: %d %d %d %d\n", c, confusion[c][0], confusion[c][1], confusion[c][2], confusion[c][3]);
    printf("DTW calls %ld\nchecksum %.8f\n", full_comparisons, total);
    return 0;
}
