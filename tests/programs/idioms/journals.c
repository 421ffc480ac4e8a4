/* Sums and stores in inner loops, which nothing reads until the outer loop has ended. */
#include "common.h"

enum { BINS = 40, SIDE = 20 };

static struct tally {
    double weight;
    int visits;
    float depth;
} tallies[BINS];
static double table[SIDE][SIDE];

static double next(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1;
    return (double)(*state >> 11) / 9007199254740992.0;
}

/* One walk is longer than a journal. */
static void walks(int count, double poison)
{
    double lost = 0.25;
    long steps = 0;
    for (int walk = 0; walk < count; walk++) { /* parallel */
        uint64_t state = walk * 977u;
        double weight = 1;
        while (weight > 0.01) {
            double x = exp(-next(&state)) * cos(next(&state)) * sin(1 + next(&state));
            int bin = (int)(x * BINS);
            tallies[bin].weight += weight * x;
            tallies[bin].visits -= walk % 3;
            tallies[bin / 2].depth += log(x);
            if (bin % 5 == 0)
                lost -= walk == 77 ? poison : weight / 3;
            else
                lost = x + lost;
            weight *= walk == 500 ? 0.99995 : 0.5 + x / 2;
            steps++;
        }
    }
    show("tallies", tallies, sizeof tallies);
    printf("%a %ld\n", fabs(lost), steps);
}

static double heavy(int i, int j)
{
    double sum = 0;
    for (int k = 1; k < 300; k++)
        sum += 1.0 / (i + 2 * j + k);
    return sum;
}

static void overwrites(void)
{
    for (int i = 0; i < SIDE; i++) /* parallel */
        for (int j = 0; j < SIDE - i / 2; j++)
            table[i][j] = table[j][i * 7 % SIDE] = heavy(i, j);
    show("table", table, sizeof table);
}

static void reads_its_sums(int count)
{
    for (int walk = 0; walk < count; walk++) { /* serial */
        uint64_t state = walk;
        for (double x = 1; x > 0.1;) {
            x *= fabs(cos(next(&state) + tallies[walk % BINS].weight)) * exp(-next(&state));
            tallies[(int)(x * BINS)].weight += sin(x);
        }
    }
    show("tallies", tallies, sizeof tallies);
}

/* The only real work is in a branch, which the data never takes. */
static void seldom_works(int count)
{
    static double tallies[64];
    for (int walker = 0; walker < count; walker++) { /* serial */
        double weight = walker % 9;
        for (int k = 0; k < 400 + walker % 3; k += 1 + (k == walker)) {
            if (weight < 0)
                weight = exp(sin(weight)) * log(-weight);
            tallies[(k + walker) % 64] += weight;
        }
    }
    show("seldom", tallies, sizeof tallies);
}

/* The inner loop has vectors, and with many policies it fills its journal half-way. */
static void projects(int scenarios, int policies)
{
    static double totals[64], by_class[5];
    for (int scenario = 0; scenario < scenarios; scenario++) { /* parallel */
        totals[scenario] = 0;
        for (int policy = 0; policy < policies; policy++) {
            double fund = policy % 97;
            for (int month = 0; month < 20 + policy % 3; month++)
                fund = (fund + scenario) * 1.01 / (1 + month * 0.001);
            totals[scenario] += fund;
            by_class[policy * policy % 1009 % 5] += fund / 7;
        }
    }
    show("totals", totals, sizeof totals);
    show("classes", by_class, sizeof by_class);
}

int main(void)
{
    projects(size(64), size(301));
    projects(size(9), size(40000));
    walks(size(1000), 0.5);
    walks(size(100), NAN * size(1));
    walks(size(0), 0);
    overwrites();
    reads_its_sums(size(2000));
    seldom_works(size(500));
}
