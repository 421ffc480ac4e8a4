// Fits an SEIR epidemic model, integrated by Runge-Kutta, to cases by differential evolution.
#include <math.h>
#include <stdio.h>
#include <string.h>

#ifdef SMALL
#define POPULATION 12
#define GENERATIONS 4
#define DAYS 30
#else
#define POPULATION 96
#define GENERATIONS 100
#define DAYS 120
#endif
#define STEPS_PER_DAY 8
#define GENES 4
#define STATES 4

typedef void (*derivative_fn)(double t, const double *y, double *dydt, const double *params);

typedef struct {
    double gene[GENES];
    double error;
} individual;

static double observed[DAYS];
static individual population[POPULATION], trial[POPULATION];
static unsigned int seed = 2024;

static double random_unit(void)
{
    seed = seed * 214013u + 2531011u;
    return (seed >> 8) / 16777216.0;
}

static void seir(double t, const double *y, double *dydt, const double *p)
{
    double contact = p[0] / (1.0 + p[3] * t / DAYS);
    dydt[0] = -contact * y[0] * y[2];
    dydt[1] = contact * y[0] * y[2] - p[1] * y[1];
    dydt[2] = p[1] * y[1] - p[2] * y[2];
    dydt[3] = p[2] * y[2];
}

static void rk4_step(derivative_fn f, double t, double h, double *y, const double *params)
{
    double k1[STATES], k2[STATES], k3[STATES], k4[STATES], mid[STATES];
    int i;
    f(t, y, k1, params);
    for (i = 0; i < STATES; i++)
        mid[i] = y[i] + 0.5 * h * k1[i];
    f(t + 0.5 * h, mid, k2, params);
    for (i = 0; i < STATES; i++)
        mid[i] = y[i] + 0.5 * h * k2[i];
    f(t + 0.5 * h, mid, k3, params);
    for (i = 0; i < STATES; i++)
        mid[i] = y[i] + h * k3[i];
    f(t + h, mid, k4, params);
    for (i = 0; i < STATES; i++)
        y[i] += h / 6.0 * (k1[i] + 2.0 * k2[i] + 2.0 * k3[i] + k4[i]);
}

static void simulate(const double *params, double *infected)
{
    double y[STATES] = { 0.999, 0.0, 0.001, 0.0 };
    for (int day = 0; day < DAYS; day++) {
        for (int s = 0; s < STEPS_PER_DAY; s++)
            rk4_step(seir, day + (double)s / STEPS_PER_DAY, 1.0 / STEPS_PER_DAY, y, params);
        infected[day] = y[2];
    }
}

static void evaluate(individual *group, int count)
{
    double curve[DAYS];
    for (int i = 0; i < count; i++) {
        simulate(group[i].gene, curve);
        group[i].error = 0;
        for (int day = 0; day < DAYS; day++)
            group[i].error += pow(curve[day] - observed[day], 2);
    }
}

static void breed(void)
{
    for (int i = 0; i < POPULATION; i++) {
        const individual *a = &population[(int)(random_unit() * POPULATION)];
        const individual *b = &population[(int)(random_unit() * POPULATION)];
        const individual *c = &population[(int)(random_unit() * POPULATION)];
        memcpy(&trial[i], &population[i], sizeof(individual));
        for (int g = 0; g < GENES; g++)
            if (random_unit() < 0.8)
                trial[i].gene[g] =
                    fmin(1.0, fmax(0.01, a->gene[g] + 0.6 * (b->gene[g] - c->gene[g])));
    }
}

int main(void)
{
    const double truth[GENES] = { 0.62, 0.25, 0.14, 0.5 };
    simulate(truth, observed);
    for (int day = 0; day < DAYS; day++)
        observed[day] *= 0.95 + 0.1 * random_unit();
    for (int i = 0; i < POPULATION; i++)
        for (int g = 0; g < GENES; g++)
            population[i].gene[g] = 0.01 + 0.99 * random_unit();
    evaluate(population, POPULATION);
    for (int generation = 0; generation < GENERATIONS; generation++) {
        breed();
        evaluate(trial, POPULATION);
        for (int i = 0; i < POPULATION; i++)
            if (trial[i].error < population[i].error)
                population[i] = trial[i];
    }
    const individual *best = population;
    for (int i = 1; i < POPULATION; i++)
        if (population[i].error < best->error)
            best = &population[i];
    printf("error %a\n", best->error);
    for (int g = 0; g < GENES; g++)
        printf("parameter %d = %a\n", g, best->gene[g]);
    return 0;
}
