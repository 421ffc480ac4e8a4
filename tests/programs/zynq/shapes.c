/* One function for each thing that a pipeline has to get right. A loop's mark says how many stages
 * it becomes under --force, or words of the reason why it stays on the cores. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 37, WIDTH = 96, ALL = ROWS * WIDTH };
#define CASE __attribute__((noinline)) static void

static int table[ALL], other[ALL], scratch[WIDTH];
static const int constants[ALL] = { 1, 2, 3 };

static void show(const char *name, const void *data, size_t bytes)
{
    uint32_t hash = 0;
#pragma weft serial
    for (size_t i = 0; i < bytes; i++)
        hash = hash * 16777619u ^ ((const unsigned char *)data)[i];
    printf("%s %08x\n", name, (unsigned)hash);
}

static void fill(int *to, int count, uint32_t seed)
{
#pragma weft serial
    for (int i = 0; i < count; i++)
        to[i] = (int)((seed = seed * 1664525u + 1013904223u) >> 20) - 2048;
}

/* A pointer walks on from one iteration to the next, and out of the loop. */
CASE carried_state(const int *in, const int *end, int *out)
{
    const int *next = in;
    long long history = 0;
    for (int row = 0; row < ROWS; row++) { /* 2 stages */
        int global[WIDTH];
        for (int i = 0; i < WIDTH; i++) {
            if (next < end && history % 3)
                history += *next++;
            global[i] = (int)(history += 5);
        }
        for (int i = 0; i < WIDTH; i++)
            out[row * WIDTH + i] = global[WIDTH - 1 - i] / 3;
    }
    printf("%d %lld\n", (int)(next - in), history);
}

/* The last iteration's scratch outlives the loop, and a scalar skips a stage. */
CASE lasting_scratch(int rows)
{
    for (int row = 1; row < rows; row += 2) { /* 3 stages */
        int half = 0, doubled[WIDTH];
        for (int i = 0; i < WIDTH; i++)
            half += scratch[i] = table[row * WIDTH + i] >> 1;
        for (int i = 0; i < WIDTH; i++)
            doubled[i] = scratch[i] * 2 + i;
        for (int i = 0; i < WIDTH; i++)
            other[row * WIDTH + i] = doubled[i] - half;
    }
}

/* The second stage must not overwrite what the first has yet to read, though no value joins them.
 */
CASE reads_before_writes(int *data, int *out)
{
    for (int row = 0; row < ROWS; row++) { /* 2 stages */
        for (int i = 0; i < WIDTH; i++)
            out[row * WIDTH + i] = data[row * WIDTH + i * 7 % WIDTH] / (i + 1);
        for (int i = 0; i < WIDTH; i++)
            data[row * WIDTH + i] = i;
    }
}

CASE passes_through_memory(int *data, int *out)
{
    for (int row = 0; row < ROWS; row++) { /* 1 stage */
        for (int i = 0; i < WIDTH; i++)
            data[row * WIDTH + i] += row;
        for (int i = 0; i < WIDTH; i++)
            out[row * WIDTH + i] = data[row * WIDTH + WIDTH - 1 - i];
    }
}

CASE sums_and_skips(const int *in, int count)
{
    unsigned sum = 7;
    for (int i = 3; i < count; i++) { /* 1 stage */
        if (in[i] % 5 == 0)
            continue;
        sum += (unsigned)(in[i] / (i % 9 + 1));
    }
    printf("%u\n", sum);
}

CASE histogram(const int *in)
{
    int counts[64] = { 1 };
    for (int i = 0; i < ALL; i++) /* 1 stage */
        counts[in[i] & 63]++;
    show("histogram", counts, sizeof counts);
}

/* The bounds of the accesses reach past both ends of the arrays. */
CASE borders(const int *in, int *out)
{
    for (int row = 0; row < ROWS; row++) /* 1 stage */
        for (int i = 0; i < WIDTH; i++) {
            int at = row * WIDTH + i, sum = 0;
            for (int k = -3; k <= 3; k++)
                if (at + k >= 0 && at + k < ALL)
                    sum += in[at + k];
            out[at] = sum;
        }
}

/* The product comes back to its row, which gets a window that is written. */
CASE product(const int *a, int *c)
{
    for (int row = 0; row < ROWS; row++) /* 1 stage */
        for (int k = 0; k < 12; k++)
            for (int i = 0; i < WIDTH; i++)
                c[row * WIDTH + i] += a[row * WIDTH + k] * (table[k * WIDTH + i] >> 4);
}

/* Where the second stage looks is new in each iteration, though it does not compute that itself. */
CASE moving_window(const int *in)
{
    for (int row = 0; row < ROWS; row++) { /* 2 stages */
        int start = 0;
        for (int i = 0; i < WIDTH; i++)
            start = (start * 3 + in[row * WIDTH + i]) & 1023;
        for (int i = 0; i < WIDTH; i++)
            other[row * WIDTH + i] = in[start + (i * 7 & 63)] / 3;
    }
    show("moving", other, sizeof other);
}

/* The bytes in use neither start nor end on a whole `count`. */
CASE ragged_window(void)
{
    static struct {
        char unused, tag;
        int count;
        char flag;
    } bins[16];
    unsigned at = 0;
    for (int i = 0; i < ALL; i++) { /* 1 stage */
        at = at * 5 + (unsigned)table[i];
        bins[at % 16].count += i;
        bins[at % 16].flag ^= (char)(table[i] >> 4);
        bins[at % 16].tag += 3;
    }
    show("ragged", bins, sizeof bins);
}

/* Also called for read-only memory, in which it finds nothing to change. */
CASE rectify(int *data)
{
    for (int i = 0; i < ALL; i++) /* 1 stage */
        if (data[i] < 0)
            data[i] = 0;
    show("rectified", data, ALL * sizeof(int));
}

/* Also called with one array under both names. */
CASE in_place(int *to, const int *from)
{
    int sum = 0;
    for (int i = 0; i < 170; i++) { /* 1 stage */
        to[i * 20] = i;
        sum += from[i * 20] + from[i * 20 + 17] * from[i * 20 + 3] +
               from[i * 20 + 19] * from[i * 20 + 1] + from[i * 20 + 18];
    }
    printf("%d\n", sum);
}

CASE shift(int *to, const int *from, int count)
{
    for (int i = 0; i < count; i++) /* 1 stage */
        to[i] = from[i] * 3 % 1001;
}

struct particle {
    float x;
    short kind;
    double energy;
};

CASE records(struct particle *all, int count)
{
    for (int i = 0; i < count; i++) { /* 1 stage */
        struct particle one = all[i];
        one.energy = one.x ? sqrt(fabs(one.x * (double)one.kind)) : -0.0;
        one.x = one.x * 1e-38f / 3;
        all[i] = one;
    }
}

/* The copy moves integers, and must still see the store before it. */
CASE copies_what_it_has_stored(int count)
{
    static double state[12] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 }, sums[8];
    for (int i = 0; i < count; i++) {
        state[2] = i;
        double copy[12], sum = 1;
        memcpy(copy, state, sizeof copy);
        for (int k = 0; k < 24; k++)
            sum = sum * 0.5 + copy[(k + i) % 12];
        sums[i] = sum;
    }
    show("sums", sums, sizeof sums);
}

CASE stays_on_the_cores(int **rows, double *out)
{
    for (int i = 0; i < ALL; i++) /* needs the C library */
        out[i] = exp(table[i] / 1024.0);
    for (int i = 0; i < ALL; i++) /* pointer that is in memory */
        other[i] += rows[i % ROWS][i % WIDTH];
    for (int i = 0; i < ALL; i++) /* call of rand */
        other[i] ^= rand() & 0;
}

int main(void)
{
    /* In contiguous memory, in ordinary memory, and moved from one to the other. */
    int *large = malloc(2 * ALL * sizeof(int)), *small = calloc(ALL, sizeof(int));
    int *moved = realloc(malloc(1 << 16), ALL * sizeof(int));
    struct particle *particles = aligned_alloc(64, 1 << 16);
    double *reals = malloc(ALL * sizeof *reals);
    fill(large, 2 * ALL, 1);
    fill(table, ALL, 2);
    fill(moved, ALL, 3);

    carried_state(large + 5, large + 2000, small);
    show("carried", small, ALL * sizeof(int));
    lasting_scratch(table[0] ? ROWS : 1);
    show("scratch", scratch, sizeof scratch);
    show("doubled", other, sizeof other);
    reads_before_writes(moved, small);
    show("read", small, ALL * sizeof(int));
    passes_through_memory(moved, large + ALL);
    sums_and_skips(large, 2 * ALL - (table[1] & 1));
    histogram(table);
    borders(table, small);
    product(small, moved);
    show("product", moved, ALL * sizeof(int));
    moving_window(table);
    moving_window(large);
    ragged_window();
    in_place(other, table);
    in_place(other, other);
    rectify(other);
    rectify((int *)constants);
    for (int distance = -1; distance <= 1; distance++) { /* needs a processor */
        shift(large + 1 + distance, large + 1, ALL);
        shift(other + 1 + distance, other + 1, 900 + distance);
        shift(other, table, distance);
        show("shifted", large, 2 * ALL * sizeof(int));
    }
#pragma weft serial
    for (int i = 0; i < 500; i++)
        particles[i] = (struct particle){ (float)(table[i] % 7), (short)i, 0 };
    records(particles, 499 + (table[2] & 1));
#pragma weft serial
    for (int i = 0; i < 500; i += 41)
        printf("%a %a\n", particles[i].x, particles[i].energy);
    copies_what_it_has_stored(7 + (table[2] & 1));
    int *rows[ROWS];
#pragma weft serial
    for (int row = 0; row < ROWS; row++)
        rows[row] = table + row * WIDTH;
    stays_on_the_cores(rows, reals);
    show("other", other, sizeof other);
    free(large);
    free(small);
    free(moved);
    free(particles);
    free(reals);
    return 0;
}
