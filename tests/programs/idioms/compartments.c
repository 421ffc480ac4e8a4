/* Iterations that each have a part of an array, with subscripts that come from data. Every case
 * also runs with data that leaves the parts. */
#include "common.h"

enum { ROWS = 24, BINS = 64, ITEMS = 3000 };

struct bin {
    double sum;
    int count;
};

static struct bin bins[ROWS + 2][BINS];
static int places[ROWS][ITEMS];

static void scatter(int most)
{
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < ITEMS; i++)
            places[row][i] = (row * 7919u + i) * 2654435761u % (row == 9 && i > 2000 ? most : BINS);
}

static void histograms(void)
{
    struct bin *flat = bins[0];
    long total = 0;
    int last = -1;
    for (int row = 0; row < ROWS; row++) /* parallel */
        for (int i = 0; i < ITEMS; i++) {
            struct bin *bin = &flat[row * BINS + places[row][i]];
            bin->sum += 1.0 / (i + 1);
            bin->count++;
            total += i;
            if (i % 7 == row)
                last = i;
        }
    for (int i = 0; i < ROWS * BINS; i++)
        total = total % 1000003 * 31 + flat[i].count + (long)(flat[i].sum * 1e9);
    printf("%ld %d\n", total, last);
}

static void permute(float *out, int n)
{
    for (int row = ROWS - 1; row >= 0; row--) /* parallel */
        for (int i = 0; i < ITEMS; i++)
            out[row * n + places[row][i]] = row + 0.5f * i;
}

static int chase(int *depth, int n, const int *links)
{
    int longest = 0;
    for (int i = 0; i < n; i++)
        depth[i] = -1;
    for (int i = 0; i < ITEMS - 40; i++) {
        int k = 0;
        while (k < 30 && depth[links[i + k]] > i - 20)
            k++;
        do
            depth[links[i + k]] = i;
        while (++k < 35 && depth[links[i + k]] % 4 == 0);
        longest += k;
    }
    return longest;
}

static void filled_first(int n)
{
    int *depths = allocate(sizeof(int) * (ROWS + 2) * n), lengths[ROWS];
    for (int i = 0; i < (ROWS + 2) * n; i++)
        depths[i] = 5000 + i;
    for (int row = 0; row < ROWS; row++) /* parallel */
        lengths[row] = chase(depths + row * n, n, places[row]);
    show("depths", depths, sizeof(int) * (ROWS + 2) * n);
    show("lengths", lengths, sizeof lengths);
    free(depths);
}

/* Row 10 would divide by zero if it ran before row 9 had strayed into it. */
static void decides_by_what_it_finds(void)
{
    static int marks[(ROWS + 2) * BINS];
    for (int row = 0; row < ROWS; row++) /* serial */
        for (int i = 0; i < ITEMS; i++) {
            int *mark = &marks[row * BINS + places[row][i]];
            *mark = row == 10 ? 1000 / *mark + 1 : *mark + 1;
        }
    show("marks", marks, sizeof marks);
}

/* An undo of one half must not put back the other, which lies between its elements. */
static double pairs[2 * (ROWS + 2) * BINS];

__attribute__((noinline)) static void add_half(int half)
{
    for (int row = 0; row < ROWS; row++) /* parallel */
        for (int i = 0; i < ITEMS; i++)
            pairs[2 * row * BINS + 2 * places[row][i] + half] += 1.0 / (i + 1);
}

static void interleaved(void)
{
#pragma weft parallel
    for (int half = 0; half < 2; half++)
        add_half(half);
    add_half(size(0));
    show("pairs", pairs, sizeof pairs);
}

/* A link past the end of one generation leads into the one that is being written. */
static void generations(int step)
{
    static unsigned state[3][BINS], totals[ROWS];
    for (int row = 0; row < ROWS; row++) { /* parallel */
        unsigned sum = row;
        for (int i = 0; i < ITEMS; i++)
            sum = sum * 3 + state[step % 2][places[row][i]];
        state[(step + 1) % 2][row] = sum;
        totals[row] += sum;
    }
    show("totals", totals, sizeof totals);
}

/* The bins are too many for each core to have its own, and their numbers come from reals. */
static void wide_histograms(double scale)
{
    enum { WIDE = 24 * BINS };
    static int counts[(ROWS + 2) * WIDE];
    for (int row = 0; row < ROWS; row++) /* parallel */
        for (int i = 0; i < ITEMS; i++)
            counts[row * WIDE + (int)(places[row][i] * scale + (row == 5 && i == 99 ? 1e-310 : 0.5))]++;
    show("counts", counts, sizeof counts);
}

int main(void)
{
    int n = size(BINS);
    float *out = allocate(sizeof(float) * (ROWS + 2) * n);
    for (int round = 0; round < size(3); round++) {
        scatter(round == 1 ? 2 * BINS - 1 : BINS);
        histograms();
        permute(out, n);
        show("out", out, sizeof(float) * (ROWS + 2) * n);
        filled_first(n);
        generations(round + 1);
        wide_histograms(23.5);
    }
    scatter(2 * BINS + 1);
    decides_by_what_it_finds();
    interleaved();
    free(out);
}
