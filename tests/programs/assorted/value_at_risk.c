// Historical value at risk and expected shortfall of a bond portfolio, by full revaluation.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TENORS 10
#define DESKS 5

struct curve {
    double zero_rate[TENORS];
};

struct bond {
    double notional, coupon, maturity, spread;
    int payments_a_year;
    int desk;
};

static const double tenor[TENORS] = { 0, 0.5, 1, 2, 3, 5, 7, 10, 20, 30 };

static double next_random(unsigned *seed)
{
    *seed = *seed * 747796405u + 2891336453u;
    return (double)(*seed >> 9) / (1 << 23);
}

static double interpolate(const struct curve *curve, double t)
{
    int k = 1;
    while (k < TENORS - 1 && tenor[k] < t)
        k++;
    double w = (t - tenor[k - 1]) / (tenor[k] - tenor[k - 1]);
    return (1 - w) * curve->zero_rate[k - 1] + w * curve->zero_rate[k];
}

static double present_value(const struct bond *bond, const struct curve *curve)
{
    double period = 1.0 / bond->payments_a_year, value = 0;
    double flow = 1 + bond->coupon * period;
    for (double t = bond->maturity; t > 0; t -= period) {
        value += flow * exp(-(interpolate(curve, t) + bond->spread) * t);
        flow = bond->coupon * period;
    }
    return bond->notional * value;
}

static int ascending(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return x < y ? -1 : x > y;
}

static void report(int desk, double *profit, size_t scenarios)
{
    size_t tail = scenarios / 20;
    double shortfall = 0;
    qsort(profit, scenarios, sizeof(double), ascending);
    for (size_t s = 0; s < tail; s++)
        shortfall -= profit[s] / tail;
    printf("desk %d: value at risk %a, shortfall %a\n", desk, -profit[tail], shortfall);
}

int main(void)
{
#ifdef SMALL
    const size_t n_bonds = 30, n_scenarios = 40;
#else
    const size_t n_bonds = 1200, n_scenarios = 500;
#endif
    unsigned seed = 5;
    struct curve today;
    struct curve *moves = malloc(n_scenarios * sizeof *moves);
    struct bond *bonds = malloc(n_bonds * sizeof *bonds);
    double *base = malloc(n_bonds * sizeof *base);
    double *profit[DESKS];
    for (int d = 0; d < DESKS; d++)
        profit[d] = calloc(n_scenarios, sizeof(double));

    for (int k = 0; k < TENORS; k++)
        today.zero_rate[k] = 0.02 + 0.004 * sqrt(tenor[k]);
    for (size_t s = 0; s < n_scenarios; s++) {
        double level = next_random(&seed) - 0.5;
        for (int k = 0; k < TENORS; k++)
            moves[s].zero_rate[k] = 0.002 * level + 0.0005 * (next_random(&seed) - 0.5);
    }
    for (size_t b = 0; b < n_bonds; b++) {
        bonds[b].notional = 1e6 * (next_random(&seed) - 0.3);
        bonds[b].coupon = 0.06 * next_random(&seed);
        bonds[b].maturity = 0.3 + 29 * next_random(&seed);
        bonds[b].spread = 0.02 * next_random(&seed);
        bonds[b].payments_a_year = 1 << b % 3;
        bonds[b].desk = b % DESKS;
        base[b] = present_value(&bonds[b], &today);
    }

    for (size_t s = 0; s < n_scenarios; s++) {
        struct curve shocked = today;
        for (int k = 0; k < TENORS; k++)
            shocked.zero_rate[k] += moves[s].zero_rate[k];
        for (size_t b = 0; b < n_bonds; b++)
            profit[bonds[b].desk][s] += present_value(&bonds[b], &shocked) - base[b];
    }

    for (int d = 0; d < DESKS; d++) {
        report(d, profit[d], n_scenarios);
        free(profit[d]);
    }
    free(moves);
    free(bonds);
    free(base);
    return 0;
}
