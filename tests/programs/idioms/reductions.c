/* Values that pass between iterations, scratch memory, and parts that must stay in order. */
#include "common.h"

#include <assert.h>

struct totals {
    long sum;
    int least, odd;
};

static long collatz(long n)
{
    long steps = 0;
    for (; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    return steps;
}

static int is_prime(int n)
{
    for (int d = 2; d * d <= n; d++)
        if (n % d == 0)
            return 0;
    return n > 1;
}

static int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static void add_up(struct totals *totals, const int *v, int n)
{
    for (int i = 0; i < n; i++) { /* parallel */
        totals->sum += v[i];
        totals->odd += v[i] & 1;
        if (v[i] < totals->least)
            totals->least = v[i];
    }
}

/* Without `marks`, nothing may be stored through `mark`: it points to a string literal. */
static void stamp(int *v, int n, char *mark, int marks)
{
    for (int i = 0; i < n; i++) {
        v[i] += *mark;
        if (marks)
            *mark = 'y';
    }
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static int median(const int *v, int n)
{
    int *copy = malloc(n * sizeof *copy);
    assert(copy);
    memcpy(copy, v, n * sizeof *copy);
    qsort(copy, n, sizeof *copy, compare);
    int middle = copy[n / 2];
    free(copy);
    return middle;
}

static int distance(const int *a, const int *b, int n)
{
    int *row = allocate((n + 1) * sizeof *row), *above = allocate((n + 1) * sizeof *above);
    for (int i = 1; i <= n; i++) {
        for (int j = 1; j <= n; j++)
            row[j] = a[i - 1] % 4 == b[j - 1] % 4 ? above[j - 1] + 1 : row[j - 1] > above[j] ? row[j - 1] : above[j];
        int *held = row;
        row = above;
        above = held;
    }
    int result = above[n];
    free(row);
    free(above);
    return result;
}

#define LARGER(a, b) ((a) > (b) ? (a) : (b))

static void magnitudes(const int *v, const double *x, int n)
{
    double change = 0, step = 0;
    for (int i = 1; i < n; i++) /* parallel */
        if (fabs(x[i] - x[i - 1]) > change)
            change = fabs(x[i] - x[i - 1]);
    for (int i = 2; i < n; i++) /* parallel */
        step = LARGER(fabs(x[i] - x[i - 2]), step);
    float pivot = 0;
    int row = -1, widest = 0;
    for (int i = 0; i < n; i++) /* parallel */
        if (pivot < fabs((float)x[i] - 0.3F)) {
            row = i;
            pivot = fabs((float)x[i] - 0.3F);
        }
    for (int i = 0; i < n; i++) /* parallel */
        widest = LARGER(widest, abs(v[i] / 2 - 77));
    /* The second call of each pair has another argument by the time that it is made. */
    double drift = 5, total = 0;
    for (int i = 0; i < n; i++) { /* serial */
        drift = fabs(drift - x[i]);
        if (drift > 0.25)
            total += fabs(drift - x[i]);
        if (fabs(drift - 1) > 0.5) {
            drift /= 2;
            total += fabs(drift - 1);
        }
    }
    printf("%a %a %a %d %d %a\n", change, step, pivot, row, widest, total);
}

static void scalars(const int *v, const double *x, int n)
{
    long longest = 0, where = 0;
    for (long k = 1; k <= n / 4; k++) { /* parallel */
        long steps = collatz(k);
        if (steps > longest) {
            longest = steps;
            where = k;
        }
    }
    int primes = 0, last = -1;
    for (int k = 3; k < n; k += 2) /* parallel */
        if (is_prime(k)) {
            primes++;
            last = k;
        }
    int top = 0;
    for (int i = 1; i < n; i++) /* parallel */
        if (x[i] > x[top])
            top = i;
    double error = 0, peak = 0;
    for (int i = 1; i < n; i++) /* parallel */
        error = fmax(error, fabs(x[i] - x[i - 1]));
    for (int i = 0; i < n; i++) /* parallel */
        peak = x[i] > peak ? x[i] : peak;
    unsigned mixed = 0;
    int i = n;
    while (i-- > 0) /* parallel */
        mixed ^= v[i] * 31U;
    printf("%ld %ld %d %d %d %a %a %u %d\n", longest, where, primes, last, top, error, peak, mixed, i);
}

static void ordered(const double *x, int n)
{
    double area = 0, some = 0, energy = 0, walk = 0;
    for (int i = 0; i < n; i++) /* parallel */
        area += exp(-x[i] * x[i]) * 0.001;
    for (int i = 0; i < n; i++) /* parallel */
        if (x[i] > 0.1)
            some += log(x[i]) * sin(x[i]);
    for (int i = 0; i < n / 100; i++) /* parallel */
        for (int j = 0; j < n / 100; j++)
            energy += 1 / sqrt(1 + (x[i] - x[j]) * (x[i] - x[j]));
    for (int i = 0; i < n / 100; i++) /* parallel */
        for (int j = 0; j < n / 100; j++) {
            if (i == j || x[j] < -0.5)
                continue;
            some -= 1 / sqrt(2 + x[i] * x[j]) / (3 + x[j]);
        }
    for (int i = 0; i < n / 10; i++) { /* parallel */
        double u = rand() / (double)RAND_MAX;
        walk += pow(u, 1.7) * cos(u) * exp(u);
    }
    for (int k = 2; k < n; k++) /* parallel */
        if (is_prime(k) && k % 9000 == 1)
            printf("%d\n", k);
    for (int k = 0; k < 24; k++) /* parallel */
        printf("%d ", fibonacci(k));
    double phase = 0.5;
    for (double t = 0; t < 3; t += 0.001) { /* parallel */
        area += sin(t + phase) * exp(-t);
        phase *= 1.0001;
    }
    printf("%a %a %a %a\n", area, some, energy, walk);
}

static void arrays(const int *v, int n)
{
    int bins[256] = { 0 }, width = size(50), *counts = allocate(64 * sizeof *counts);
    for (int i = 0; i < n; i++) /* parallel */
        bins[v[i] & 255]++;
    for (int i = 0; i < n; i++) /* parallel */
        counts[(unsigned)v[i] % 64] += 2;
    show("bins", bins, sizeof bins);
    show("counts", counts, 64 * sizeof *counts);

    int *out = allocate(n * sizeof *out), *window = allocate(width * sizeof *window);
    for (int i = 0; i < n / 20; i++) { /* parallel */
        for (int k = 0; k < width; k++)
            window[k] = v[i + k] % 7;
        for (int k = 1; k < width; k++)
            out[i] += window[k] * window[k - 1];
    }
    show("window", window, width * sizeof *window);
    for (int i = 0; i < n / 200; i++) /* parallel */
        out[i] += median(v + i, width);
    for (int i = 0; i < n / 200; i++) /* parallel */
        out[i] += distance(v + i, v + 2 * i, width);
    for (int i = 0; i < n / 20; i++) { /* serial */
        window[i % width] = v[i];
        out[i] += window[(i + 7) % width];
    }
    int *order = allocate(n * sizeof *order);
    for (int i = 0; i < n; i++)
        order[i] = (i * 7 + 3) % (n / 100);
    for (int i = 0; i < n / 100; i++) /* parallel */
        out[order[i]] = distance(v + i, v, 20);
    show("out", out, n * sizeof *out);
}

int main(void)
{
    int n = size(60000), *v = allocate(n * sizeof *v);
    double *x = allocate(n * sizeof *x);
    for (int i = 0; i < n; i++) { /* parallel */
        v[i] = (int)(i * 2654435761U >> 12);
        x[i] = sin(v[i] % 1000);
    }
    struct totals totals = { 0, 1 << 30, 0 };
    add_up(&totals, v + 1, n - 1);
    printf("%ld %d %d\n", totals.sum, totals.least, totals.odd);
    stamp(v, n, "x", size(0));
    scalars(v, x, n);
    magnitudes(v, x, n);
    ordered(x, n);
    arrays(v, n);
    return 0;
}
