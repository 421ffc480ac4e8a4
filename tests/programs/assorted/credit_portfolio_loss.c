/* One-year loss distribution of a loan book under a Gaussian sector-factor model:
   expected loss, VaR, expected shortfall, and each sector's share of the tail. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define NUM_LOANS 150
#define NUM_SCENARIOS 1000
#else
#define NUM_LOANS 1500
#define NUM_SCENARIOS 18000
#endif
#define NUM_SECTORS 6

typedef struct Loan
{
    double exposure;
    double threshold;
    double loading;
    double meanRecovery;
    int sector;
} Loan;

typedef struct Scenario
{
    int id;
    int defaults;
    double loss;
    double sectorLoss[NUM_SECTORS];
} Scenario;

typedef struct Rng
{
    uint64_t state;
    int hasSpare;
    double spare;
} Rng;

static double Uniform(Rng* rng)
{
    uint64_t z = (rng->state += 0x9E3779B97F4A7C15ull);
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
    return ((double)((z ^ (z >> 31)) >> 12) + 0.5) / 4503599627370496.0;
}

static double Normal(Rng* rng)
{
    if (rng->hasSpare)
    {
        rng->hasSpare = 0;
        return rng->spare;
    }
    double u, v, s;
    do
    {
        u = 2.0 * Uniform(rng) - 1.0;
        v = 2.0 * Uniform(rng) - 1.0;
        s = u * u + v * v;
    } while (s >= 1.0 || s == 0.0);
    s = sqrt(-2.0 * log(s) / s);
    rng->spare = v * s;
    rng->hasSpare = 1;
    return u * s;
}

static double InverseNormal(double p)
{
    double lo = -8.0, hi = 8.0;
    while (hi - lo > 1e-10)
    {
        double mid = 0.5 * (lo + hi);
        if (0.5 * erfc(-mid / sqrt(2.0)) < p)
            lo = mid;
        else
            hi = mid;
    }
    return lo;
}

static void BuildBook(Loan* book, int count)
{
    static const double pdByRating[] = { 0.0003, 0.001, 0.003, 0.01, 0.035, 0.12 };
    Rng rng = { 20080915, 0, 0.0 };
    for (int i = 0; i < count; ++i)
    {
        book[i].exposure = exp(0.9 * Normal(&rng));
        book[i].threshold = InverseNormal(pdByRating[(int)(5.999 * Uniform(&rng))]);
        book[i].loading = 0.3 + 0.3 * Uniform(&rng);
        book[i].meanRecovery = 0.25 + 0.4 * Uniform(&rng);
        book[i].sector = (int)(Uniform(&rng) * 1000) % NUM_SECTORS;
    }
}

static Scenario Simulate(const Loan* book, int count, int id)
{
    Scenario result = { .id = id };
    Rng rng = { 0xD1342543DE82EF95ull * (uint64_t)(id + 1), 0, 0.0 };
    double economy = Normal(&rng);
    double factor[NUM_SECTORS];
    for (int s = 0; s < NUM_SECTORS; ++s)
        factor[s] = 0.8 * economy + 0.6 * Normal(&rng);

    for (const Loan* loan = book; loan != book + count; ++loan)
    {
        double own = sqrt(1.0 - loan->loading * loan->loading) * Normal(&rng);
        if (loan->loading * factor[loan->sector] + own >= loan->threshold)
            continue;
        double recovery = loan->meanRecovery + 0.05 * economy + 0.15 * Normal(&rng);
        double loss = loan->exposure * (1.0 - fmin(1.0, fmax(0.0, recovery)));
        result.sectorLoss[loan->sector] += loss;
        result.loss += loss;
        result.defaults++;
    }
    return result;
}

static int WorstFirst(const void* lhs, const void* rhs)
{
    const Scenario* a = lhs;
    const Scenario* b = rhs;
    if (a->loss != b->loss)
        return a->loss < b->loss ? 1 : -1;
    return a->id - b->id;
}

int main(void)
{
    Loan* book = malloc(NUM_LOANS * sizeof(Loan));
    Scenario* runs = malloc(NUM_SCENARIOS * sizeof(Scenario));
    if (book == NULL || runs == NULL)
        return EXIT_FAILURE;
    BuildBook(book, NUM_LOANS);

    double total = 0.0;
    for (int n = 0; n < NUM_SCENARIOS; ++n)
    {
        runs[n] = Simulate(book, NUM_LOANS, n);
        total += runs[n].loss;
    }
    qsort(runs, NUM_SCENARIOS, sizeof(Scenario), WorstFirst);

    const int tail = NUM_SCENARIOS / 100;
    double shortfall = 0.0, share[NUM_SECTORS] = { 0.0 };
    for (int n = 0; n < tail; ++n)
    {
        shortfall += runs[n].loss / tail;
        for (int s = 0; s < NUM_SECTORS; ++s)
            share[s] += runs[n].sectorLoss[s] / tail;
    }
    uint64_t checksum = 0;
    for (int n = 0; n < NUM_SCENARIOS; ++n)
        checksum = checksum * 131 + (uint64_t)llround(runs[n].loss * 1e4) + runs[n].id + runs[n].defaults;

    printf("Expected loss %.4f\n", total / NUM_SCENARIOS);
    printf("99%% VaR %.4f, shortfall %.4f\nBy sector:", runs[tail].loss, shortfall);
    for (int s = 0; s < NUM_SECTORS; ++s)
        printf(" %.3f", share[s]);
    printf("\nChecksum %llu\n", (unsigned long long)checksum);
    free(book);
    free(runs);
    return EXIT_SUCCESS;
}
