/* A recursion that comes back to a loop with a journal, through a pointer or by a second way, does
 * not take another journal's room at each level. */
#include <math.h>
#include <stdio.h>

static volatile int depth = 300, walkers = 50;

static unsigned hash(unsigned x)
{
    x = (x ^ x >> 15) * 2654435761U;
    return (x ^ x >> 13) * 40503U + 1;
}

#define TALLY(worth)                                                                               \
    double sum = 0;                                                                                \
    if (level == 0)                                                                                \
        return 1;                                                                                  \
    for (int walker = 0; walker < count; walker++) {                                               \
        unsigned state = hash(walker + level);                                                     \
        for (double weight = 1; weight > 0.3;) {                                                   \
            state = hash(state);                                                                   \
            weight *= 0.8 + 0.1 * sin(state * 1e-9) * cos(weight);                                 \
            int goes_deeper = walker == 1 && weight <= 0.3;                                        \
            sum += weight * (worth);                                                               \
        }                                                                                          \
    }                                                                                              \
    return sum

static double by_pointer(int level, int count);

static double flat(int level, int count)
{
    return level % count;
}

static double (*const kinds[])(int, int) = { flat, by_pointer };

static double by_pointer(int level, int count)
{
    TALLY(kinds[goes_deeper](level - 1, count));
}

static double choose(int level, int count);

static double descend(int level, int count)
{
    return choose(level - 1, count) + 1;
}

static double second_way(int level, int count)
{
    TALLY(goes_deeper ? descend(level, count) : 1);
}

static double choose(int level, int count)
{
    return level == 7 ? descend(level, count) : second_way(level, count);
}

int main(void)
{
    printf("%a %a\n", by_pointer(depth, walkers), choose(depth, walkers));
}
