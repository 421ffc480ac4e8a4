/* Variables that hand a value on to the next iteration. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 1300 };

static unsigned hash;

static void absorb(const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 16777619;
}

static int edit_distance(const char *a, int m, const char *b, int n)
{
    int *row = malloc((n + 1) * sizeof *row);
    for (int j = 0; j <= n; j++)
        row[j] = j;
    for (int i = 1; i <= m; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            int above = row[j], best = diagonal + (a[i - 1] != b[j - 1]);
            best = above + 1 < best ? above + 1 : best;
            row[j] = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
            diagonal = above;
        }
    }
    int distance = row[n];
    free(row);
    return distance;
}

static float smooth(float *out, const float *in, int n)
{
    float last = 0.25F, before = -1;
    for (int i = 0; i < n; i++) {
        float x = in[i];
        out[i] = (x + 2 * last + before) / (3 + x * x);
        before = last;
        last = x;
    }
    return last + 2 * before;
}

/* What is handed on has just been stored, or is stored by an earlier iteration. */
static int not_delays(int *a, int n)
{
    int last = 3;
    for (int i = 0; i < n; i++) {
        a[i] = (a[i] + last) % 1000;
        last = a[i];
    }
    for (int i = 0; i < n - 1; i++) { /* serial */
        int own = a[i];
        a[i + 1] = (a[i + 1] * 7 + last) % 1000;
        last = own;
    }
    return last;
}

int main(int argc, char **argv)
{
    static char text[2 * N];
    static float signal[N + 1], smoothed[N];
    static int numbers[N];
    (void)argv;
    for (int i = 0; i < 2 * N; i++)
        text[i] = (char)('a' + rand() % 4);
    for (int n = argc - 1; n < N; n = n * 3 / 2 + 1) {
        for (int i = 0; i <= n; i++)
            signal[i] = (float)(numbers[i] = rand() % 100) / 7;
        float ends = smooth(smoothed, signal, n) + smooth(signal, signal, n);
        ends += smooth(signal + 1, signal, n);
        printf("%d %a %d\n", edit_distance(text, 60, text + n, n), ends, not_delays(numbers, n));
        absorb(smoothed, sizeof smoothed);
        absorb(signal, sizeof signal);
        absorb(numbers, sizeof numbers);
    }
    printf("%u\n", hash);
    return 0;
}
