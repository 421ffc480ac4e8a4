/* A table that is passed twice, a walk over a global array of records, and bins that are cleared
 * only in part. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 150, COLUMNS = 90, BINS = 32, WRAPPED = 4, POINTS = 3000 };

struct point {
    double place, weight;
} points[POINTS];

static void reflect(double **by, int k, double **table, int from, int to)
{
    for (int j = from; j < to; j++) {
        double sum = 0;
        for (int i = k; i < ROWS; i++)
            sum += by[i][k] * table[i][j];
        sum /= by[k][k] * ROWS;
        for (int i = k; i < ROWS; i++)
            table[i][j] -= sum * by[i][k];
    }
}

static int reflect_all(double **table, int overlap)
{
    for (int k = 0; k < COLUMNS; k++) {
        if (table[k][k] == 0)
            return k;
        reflect(table, k, table, k + 1 - overlap, COLUMNS);
    }
    return -1;
}

static double drift(void)
{
    double total = 0;
    for (struct point *p = points; p < points + POINTS; p++) { /* parallel */
        p->place += sqrt(p->weight) / 64;
        total += p->place;
    }
    return total;
}

/* With a `reach` past BINS, an iteration adds to what the one before left behind. */
static void fold(double *power, int count, int reach)
{
    double bins[BINS + WRAPPED] = { 0 };
    for (int f = 0; f < count; f++) { /* parallel */
        for (int j = 0; j < BINS; j++)
            bins[j] = 0;
        for (int i = 0; i < POINTS; i++) {
            double phase = points[i].place * (f + 1);
            bins[(int)(reach * (phase - floor(phase)))] += points[i].weight;
        }
        power[f] = 0;
        for (int j = 0; j < WRAPPED; j++)
            bins[BINS + j] = bins[j];
        for (int j = 0; j < BINS; j++)
            power[f] += bins[j] * bins[j + WRAPPED];
    }
}

int main(int argc, char **argv)
{
    double *table[ROWS], power[64], sum = 0;
    (void)argv;
    for (int i = 0; i < ROWS; i++) {
        table[i] = malloc(COLUMNS * sizeof **table);
        for (int j = 0; j < COLUMNS; j++)
            table[i][j] = 1 + rand() % 1000 / 512.;
    }
    printf("%d\n", reflect_all(table, argc - 1));
    printf("%d\n", reflect_all(table, argc));
    for (int i = 0; i < ROWS * COLUMNS; i++)
        sum = sum * 0.999 + table[i % ROWS][i / ROWS];
    for (int i = 0; i < POINTS; i++)
        points[i] = (struct point){ rand() % 9973 / 97., rand() % 100 };
    for (int step = 0; step < 20; step++)
        sum += drift();
    for (int reach = BINS; reach < BINS + 2; reach += argc) {
        fold(power, 64, reach);
        for (int f = 0; f < 64; f++)
            sum = sum * 0.5 + power[f];
        printf("%a\n", sum);
    }
    for (int i = 0; i < ROWS; i++)
        free(table[i]);
    return 0;
}
