/* Cheap tests that guard much work, and searches that take their first candidate unseen. */
#include "common.h"

enum { COUNT = 300, LONG = 200001 };

static double places[COUNT], values[LONG];

static double refine(double a, double b)
{
    for (int step = 0; step < 100; step++)
        a = (a + b) / (1 + a * a);
    return a;
}

static void screen(int count, double gate)
{
    double total = 0;
    for (int i = 0; i < 20; i++)
        for (int j = i + 1; j < count; j++) {
            double distance = places[i] - places[j];
            if (distance * distance > gate)
                continue;
            for (int side = 0; side < 50; side++) {
                double miss = tanh(distance + side);
                total = total * miss + 1;
            }
        }
    printf("%a\n", total);
}

/* The work changes what later tests see. */
static void screen_and_move(int count, double gate)
{
    double total = 0;
    for (int j = 0; j < count - 1; j++)
        if (places[j] > gate)
            places[j + 1] = 90 * refine(total++, places[j]);
    for (int j = 0; j < count; j++)
        if (places[j] > gate)
            gate += refine(gate, places[j]);
    printf("%a %a\n", total, gate);
}

static void best_of(int count, const int *skipped, int searches, int *where)
{
    for (int k = 0; k < searches; k++) {
        double best = 1e300;
        where[k] = -1;
        for (int i = 0; i < count; i++) { /* parallel */
            if (i < skipped[k])
                continue;
            double score = sqrt(values[i] + 1) / (values[i] + 3);
            if (where[k] < 0 || score > best) {
                best = score;
                where[k] = i;
            }
        }
        values[k] = best;
        printf("%a %d\n", best, where[k]);
    }
}

/* The flag may be set back. */
static void best_since_reset(int count)
{
    double best = 0;
    int where = -1;
    for (int i = 0; i < count; i++)
        if (where < 0 || values[i] > best) {
            best = values[i];
            where = values[i] == 1008 ? -1 : i;
        }
    printf("%a %d\n", best, where);
}

int main(void)
{
    int where[5];
    for (int i = 0; i < COUNT; i++)
        places[i] = i * 37 % 101;
    for (int gate = -1; gate < 20000; gate = gate * 30 + 31)
        screen(size(COUNT), gate);
    screen_and_move(size(COUNT), 50);
    for (int i = 0; i < LONG; i++)
        values[i] = i * 7919 % 1009;
    best_since_reset(size(LONG));
    values[1000] = NAN;
    int skipped[] = { 0, 1000, 1001, LONG - 1, LONG };
    best_of(size(LONG), skipped, size(5), where);
    best_of(size(0), skipped, size(1), where);
}
