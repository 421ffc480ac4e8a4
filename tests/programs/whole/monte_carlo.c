/* A barrier option by simulation. Each path has a generator of its own; the payoffs are summed. */
#include <stdint.h>
#include <stdio.h>

#ifdef SMALL
#define PATHS 1001
#else
#define PATHS 300001
#endif
#define STEPS 252

static uint64_t next(uint64_t *state)
{
    uint64_t x = *state;
    x ^= x >> 12;
    x ^= x << 25;
    x ^= x >> 27;
    *state = x;
    return x * 0x2545f4914f6cdd1dULL;
}

static double uniform(uint64_t *state)
{
    return (next(state) >> 11) * (1.0 / 9007199254740992.0);
}

static double roughly_normal(uint64_t *state)
{
    double sum = 0;
    for (int k = 0; k < 3; k++)
        sum += uniform(state);
    return 2 * sum - 3;
}

int main(void)
{
    double total = 0;
    long knocked_out = 0;
    for (long path = 0; path < PATHS; path++) {
        uint64_t state = (path + 1) * 0x9e3779b97f4a7c15ULL;
        double price = 100;
        int alive = 1;
        for (int step = 0; step < STEPS && alive; step++) {
            price *= 1.0002 + 0.0126 * roughly_normal(&state);
            if (price < 75)
                alive = 0;
        }
        if (!alive)
            knocked_out++;
        else if (price > 100)
            total += price - 100;
    }
    printf("monte_carlo %a %ld\n", total / PATHS, knocked_out);
    return 0;
}
