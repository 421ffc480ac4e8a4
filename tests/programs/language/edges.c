/* Arrays that end at an unmapped page, so that touching what the source does not touch faults. */
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

enum { PAGE = 4096, ROOM = 16 * PAGE, AREAS = 4 };
#define TEST __attribute__((noinline)) static void

static unsigned char *areas[AREAS];
static int at_start;
static uint64_t hash;

static void *place(int area, size_t bytes)
{
    return at_start ? areas[area] : areas[area] + ROOM - bytes;
}

#define ARRAY(area, type, count) ((type *)place(area, (count) * sizeof(type)))

TEST strided(int n, float *out, const float *in) { for (int i = 0; i < n; i++) out[i] = in[3 * i] + 1; }
TEST pairs(int n, uint8_t *out, const uint8_t *in) { for (int i = 0; i < n; i++) out[3 * i] = in[4 * i] + in[4 * i + 2]; }
TEST reversed(int n, int16_t *out, const int16_t *in) { for (int i = 0; i < n; i++) out[i] = in[n - 1 - i] >> 1; }
TEST bordered(int n, float *out, const float *in) { for (int i = 0; i < n; i++) out[i] = (i > 0 ? in[i - 1] : 0) + (i + 1 < n ? in[i + 1] : 0); }
TEST clamped(int n, uint8_t *out, const uint8_t *in) { for (int i = 0; i < n; i++) { int s = 0; for (int k = -2; k <= 2; k++) s += in[i + k < 0 ? 0 : i + k >= n ? n - 1 : i + k]; out[i] = s / 5; } }
TEST shorter(int n, int m, double *out, const double *in) { for (int i = 0; i < n; i++) out[i] = i < m ? in[i] : -1; }
TEST looked_up(int n, int *out, const uint8_t *in, const int *table) { for (int i = 0; i < n; i++) out[i] = in[i] < 10 ? table[in[i]] : 0; }
TEST bytes_looked_up(int n, uint8_t *out, const uint8_t *in, const uint8_t *table) { for (int i = 0; i < n; i++) out[i] = table[in[i] % 11]; }
TEST divided(int n, int *out, const uint8_t *in, int by) { for (int i = 0; i < n; i++) out[i] = (in[i] & 3 ? INT_MIN / (in[i] & 3) : 0) ^ (in[i] > 255 - by ? in[i] / by : 1); }
TEST never_stored(int n, int *out, const uint8_t *in, int above) { for (int i = 0; i < n; i++) if (in[i] > above) out[i] = i; }
TEST never_counted(int n, int *total, const uint8_t *in, int above) { for (int i = 0; i < n; i++) if (in[i] > above) ++*total; }
TEST binned(int n, int *bins, const uint8_t *in) { for (int i = 0; i < n; i++) if (in[i] < 10) bins[in[i]]++; }
TEST searched(int n, int *out, const uint8_t *in) { int i; for (i = 0; i < n + 1000; i++) if (in[i] == 255) break; *out = i; }
TEST absent_rows(int n, float *out, float **rows) { for (int i = 0; i < n; i++) if (i % 2) for (int j = 0; j < 5; j++) out[i] += rows[i][j]; }
TEST few_rows(int n, int m, float *out, float **rows) { for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) out[i] += rows[i][j]; }
TEST scattered(int n, int m, int *out, const int *where) { for (int i = 0; i < n; i++) if (i < m) out[where[i]] = i; }
TEST row_sums(int n, float *out, const float *in) { for (int i = 0; i < n; i++) { float s = 0; for (int j = 0; j < 7; j++) s += in[i * 7 + j]; out[i] = s; } }
TEST triangle(int n, double *out, const double *in) { for (int i = 0; i < n; i++) for (int j = 0; j < n - i; j++) out[i] += in[i + j]; }

TEST product(int n, int m, double *c, const double *a, const double *b)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < m; k++)
                c[i * n + j] += a[i * m + k] * b[k * n + j];
}

TEST smoothed(int n, int steps, float (*a)[n], float (*b)[n])
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i][j] = 0.25f * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i][j] = b[i][j];
    }
}

/* Every byte is small enough for floats and doubles made of them to be ordinary numbers. */
static void next(const char *name)
{
#pragma weft serial
    for (int i = 0; i < AREAS * ROOM; i++) {
        unsigned char *byte = &areas[i / ROOM][i % ROOM];
        hash = hash * 31 + *byte;
        *byte = i % 4 == 3 ? 63 : i * 2654435761u >> 24 & 127;
    }
    printf("%s %llx\n", name, (unsigned long long)hash);
    fflush(stdout);
}

#define RUN(test, ...) (test(__VA_ARGS__), next(#test))

static void run_all(int n, int zero)
{
    int side = n % 47, half = n / 2;
    const uint8_t *bytes = ARRAY(1, uint8_t, n);
    RUN(strided, n, ARRAY(0, float, n), ARRAY(1, float, 3 * n - 2));
    RUN(pairs, n, ARRAY(0, uint8_t, 3 * n - 2), ARRAY(1, uint8_t, 4 * n - 1));
    RUN(reversed, n, ARRAY(0, int16_t, n), ARRAY(1, int16_t, n));
    RUN(bordered, n, ARRAY(0, float, n), ARRAY(1, float, n));
    RUN(clamped, n, ARRAY(0, uint8_t, n), bytes);
    RUN(shorter, n, half, ARRAY(0, double, n), ARRAY(1, double, half));
    RUN(looked_up, n, ARRAY(0, int, n), bytes, ARRAY(2, int, 10));
    RUN(bytes_looked_up, n, ARRAY(0, uint8_t, n), bytes, ARRAY(2, uint8_t, 11));
    RUN(divided, n, ARRAY(0, int, n), bytes, zero);
    RUN(binned, n, ARRAY(0, int, 10), bytes);
    mprotect(areas[0], ROOM, PROT_READ);
    never_stored(n, ARRAY(0, int, n), bytes, 200 + zero);
    never_counted(n, ARRAY(0, int, 1), bytes, 200 + zero);
    never_counted(n, NULL, bytes, 200 + zero);
    mprotect(areas[0], ROOM, PROT_READ | PROT_WRITE);
    ARRAY(1, uint8_t, n)[n - 1] = 255;
    RUN(searched, n, ARRAY(0, int, 1), bytes);
    float *rows[n];
    for (int i = 0; i < n; i++)
        rows[i] = i % 2 ? ARRAY(1, float, 5) : NULL;
    RUN(absent_rows, n, ARRAY(0, float, n), rows);
    RUN(few_rows, n, zero, ARRAY(0, float, n), (float **)(areas[1] + ROOM));
    for (int i = 0; i < half; i++)
        ARRAY(1, int, half)[i] = half - 1 - i;
    RUN(scattered, n, half, ARRAY(0, int, half), ARRAY(1, int, half));
    RUN(row_sums, n, ARRAY(0, float, n), ARRAY(1, float, 7 * n));
    RUN(triangle, n, ARRAY(0, double, n), ARRAY(1, double, n));
    for (int m = zero; m < 30; m += 29)
        RUN(product, side, m, ARRAY(0, double, m ? side * side : 0), ARRAY(1, double, side * m), ARRAY(2, double, side * m));
    RUN(smoothed, side, 5, (void *)ARRAY(0, float, side * side), (void *)ARRAY(1, float, side * side));
}

int main(int argc, char **argv)
{
    for (int i = 0; i < AREAS; i++) {
        areas[i] = (unsigned char *)mmap(NULL, ROOM + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + PAGE;
        mprotect(areas[i], ROOM, PROT_READ | PROT_WRITE);
    }
    next("start");
    const int sizes[] = { 1, 37, 64, 1029 };
    for (int i = 0; i < 8; i++) {
        at_start = i & 1;
        run_all(sizes[i / 2], argc - 1);
    }
}
