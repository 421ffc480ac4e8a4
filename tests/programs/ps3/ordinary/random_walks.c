/* Monte Carlo: how far walkers get on a lattice, each with a generator of its own. */
#include <stdio.h>
#include <stdlib.h>

enum { WALKERS = 12000, STEPS_EACH = 300, BINS = 64 };

static unsigned next_random(unsigned *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    return *state;
}

int main(void)
{
    int histogram[BINS] = { 0 };
    long long squares = 0;
    int returned = 0;

    for (int walker = 0; walker < WALKERS; walker++) {
        unsigned state = 2654435761u * (walker + 1);
        int x = 0, y = 0, was_home = 0;
        for (int step = 0; step < STEPS_EACH; step++) {
            switch (next_random(&state) >> 30) {
            case 0:
                x++;
                break;
            case 1:
                x--;
                break;
            case 2:
                y++;
                break;
            default:
                y--;
                break;
            }
            if (x == 0 && y == 0)
                was_home = 1;
        }
        int distance = abs(x) + abs(y);
        histogram[distance < BINS ? distance : BINS - 1]++;
        squares += x * x + y * y;
        returned += was_home;
    }
    printf("mean square %.3f, %d returned\n", (double)squares / WALKERS, returned);
    for (int bin = 0; bin < BINS; bin += 8)
        printf("%d: %d\n", bin, histogram[bin]);
    return 0;
}
