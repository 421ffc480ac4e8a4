/* Simulates days at a call centre with impatient callers to find the
   cheapest staffing level that meets the service target. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define DAYS 2
#define PLANS 3
#define PEAK_RATE 1.0
#else
#define DAYS 90
#define PLANS 12
#define PEAK_RATE 14.0 /* calls per minute */
#endif
#define HOURS 12
#define MAX_AGENTS 160
#define MEAN_TALK 4.5
#define TARGET 0.80

struct call { double arrival, talk, patience; };
struct day { struct call *calls; int count; };
struct outcome { long offered, quick, abandoned; double waited; };
struct plan { int agents[HOURS]; double service, spread, abandon, wait, cost; };

static const double profile[HOURS] = {0.35, 0.7, 0.95, 1.0, 0.8, 0.7, 0.85, 0.9, 0.75, 0.6, 0.45, 0.3};

static double draw(unsigned long long *s)
{
    *s ^= *s >> 12;
    *s ^= *s << 25;
    *s ^= *s >> 27;
    return ((*s * 2685821657736338717ULL >> 12) + 0.5) / 4503599627370496.0;
}

static struct day generate_day(int index)
{
    unsigned long long s = 0x1234567ULL * (index + 1) + 99;
    struct day d = {NULL, 0};
    int capacity = 0;
    double busy = 0.85 + 0.3 * draw(&s), t = 0;

    while ((t -= log(draw(&s)) / (PEAK_RATE * busy)) < HOURS * 60) {
        if (draw(&s) > profile[(int)(t / 60)])
            continue;
        if (d.count == capacity) {
            capacity += 1024;
            d.calls = realloc(d.calls, capacity * sizeof(struct call));
            if (d.calls == NULL)
                exit(1);
        }
        struct call *c = &d.calls[d.count++];
        c->arrival = t;
        c->talk = -MEAN_TALK / 2 * log(draw(&s));
        c->talk -= MEAN_TALK / 2 * log(draw(&s));
        c->patience = -3.0 * log(draw(&s));
    }
    return d;
}

static struct outcome run_day(const struct day *d, const int *agents)
{
    struct outcome o = {0, 0, 0, 0};
    double free_at[MAX_AGENTS] = {0};

    for (int i = 0; i < d->count; i++) {
        const struct call *c = &d->calls[i];
        int on_duty = agents[(int)(c->arrival / 60)], next = 0;
        for (int a = 1; a < on_duty; a++)
            if (free_at[a] < free_at[next])
                next = a;
        double wait = fmax(0, free_at[next] - c->arrival);
        o.offered++;
        if (wait > c->patience) {
            o.abandoned++;
            o.waited += c->patience;
            continue;
        }
        free_at[next] = c->arrival + wait + c->talk;
        o.waited += wait;
        if (wait <= 20.0 / 60)
            o.quick++;
    }
    return o;
}

static void evaluate(struct plan *p, const struct day *days)
{
    double squares = 0;
    for (int d = 0; d < DAYS; d++) {
        struct outcome o = run_day(&days[d], p->agents);
        double level = (double)o.quick / o.offered;
        p->service += level / DAYS;
        squares += level * level / DAYS;
        p->abandon += (double)o.abandoned / o.offered / DAYS;
        p->wait += 60 * o.waited / o.offered / DAYS;
    }
    p->spread = sqrt(fmax(0, squares - p->service * p->service));
}

int main(void)
{
    static struct plan plans[PLANS];
    struct day days[DAYS];
    double check = 0;
    int chosen = PLANS - 1;

    for (int d = 0; d < DAYS; d++)
        days[d] = generate_day(d);
    /* Square-root staffing with a growing safety margin. */
    for (int p = 0; p < PLANS; p++)
        for (int h = 0; h < HOURS; h++) {
            double load = PEAK_RATE * profile[h] * MEAN_TALK;
            plans[p].agents[h] = (int)ceil(load + (2.4 * p / PLANS - 0.8) * sqrt(load));
            plans[p].cost += 24.0 * plans[p].agents[h];
        }
    for (int p = 0; p < PLANS; p++)
        evaluate(&plans[p], days);
    for (int p = 0; p < PLANS; p++) {
        if (plans[p].service - plans[p].spread >= TARGET && plans[p].cost < plans[chosen].cost)
            chosen = p;
        check += plans[p].service + plans[p].abandon + plans[p].wait;
    }
    printf("plan %d: %d agents at peak, %.0f a day\n", chosen, plans[chosen].agents[3], plans[chosen].cost);
    printf("service %.4f, abandoned %.4f, wait %.2f s\n", plans[chosen].service, plans[chosen].abandon, plans[chosen].wait);
    printf("checksum %.8f\n", check);
    for (int d = 0; d < DAYS; d++)
        free(days[d].calls);
    return 0;
}
