/* What is known of a block of heap: where it came from, how large it is, and how long it lives. */
#include "common.h"

struct mesh {
    int corner[4000][2];
    double x[4000], length[4000];
    struct bucket {
        int items[16], count;
    } buckets[4000];
};

struct flexible {
    int count, cells[2];
};

struct sizes {
    int cells, used;
};

static double **matrix(int rows, int columns)
{
    double **m = malloc(rows * sizeof *m);
    m[0] = calloc(rows * columns, sizeof **m);
    for (int r = 1; r < rows; r++)
        m[r] = m[r - 1] + columns;
    return m;
}

/* All its results share their cells. */
static double **view(int rows, int columns)
{
    static double *cells;
    double **m = malloc(rows * sizeof *m);
    cells = cells ? cells : calloc(rows * columns, sizeof *cells);
    for (int r = 0; r < rows; r++)
        m[r] = cells + r * columns;
    return m;
}

static void builders(int n)
{
    double **a = matrix(n, n), **b = matrix(n, n), **c = view(n, n), **d = view(n, n);
    for (int i = 0; i < n * n; i++)
        a[0][i] = c[0][i] = i * 7 % n;
    for (int i = 0; i < n; i++) /* parallel */
        for (int j = 0; j < n; j++)
            b[i][j] = a[(int)a[j][i]][(int)a[i][j]];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            d[i][j] = c[(int)c[j][i]][(int)c[i][j]];
    for (int colour = 0; colour < 6; colour++)
        for (int i = 1; i < n - 1; i++) /* parallel */
            for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)
                b[i][j] = (b[i - 1][j] + b[i + 1][j] + b[i][j - 1] + b[i][j + 1]) / 4;
    for (int i = 1; i < n - 1; i++) /* serial */
        for (int j = 1 + i % 2; j < n - 1; j += 2)
            a[i][j] = (a[i - 1][j + 1] + a[i + 1][j]) / 2;
    show("a", a[0], n * n * sizeof **a);
    show("b", b[0], n * n * sizeof **b);
    show("d", d[0], n * n * sizeof **d);
}

static void fields(int n)
{
    struct mesh *m = calloc(1, sizeof *m);
    for (int e = 0; e < n; e++) {
        m->corner[e][0] = e * 13 % n;
        m->corner[e][1] = e * 29 % n;
        m->x[e] = e % 17;
    }
    for (int e = 0; e < n; e++) /* parallel */
        m->length[e] = m->x[m->corner[e][0]] / (1 + m->x[m->corner[e][1]]);
    for (int e = 0; e < n; e++) /* serial */
        m->x[e] = m->x[m->corner[e][0]] + 1;
    for (int e = 0; e < n; e++) /* parallel */
        for (int k = 0; k < 16; k++)
            if (m->x[(e + k) % n] > 9)
                m->buckets[e].items[m->buckets[e].count++] = k;
    show("m", m, sizeof *m);
    struct flexible *f = calloc(1, sizeof *f + n * sizeof(int));
    int *cells = f->cells;
    for (int e = 2; e < n; e++) /* serial */
        cells[e] = cells[m->corner[e][0]] + e;
    show("f", f, n * sizeof(int));
}

static void sizes(struct sizes given, int runs, long *found)
{
    int *marks = calloc(given.cells, sizeof *marks);
    for (int run = 0; run < runs; run++) { /* parallel */
        for (int i = 0; i < given.used; i++)
            marks[i] = 0;
        long sum = 0;
        for (int step = 0, at = run % given.cells; step < 900; step++) {
            sum += marks[at]++;
            at = (at * 31 + marks[at]) % given.cells;
        }
        found[run] = sum;
    }
    show("found", found, runs * sizeof *found);
    show("marks", marks, given.cells * sizeof *marks);
    free(marks);
}

/* The allocation may be passed over, and then says nothing of the block's size. */
static int *reuse(int *marks, int cells, int reach, long *found)
{
    if (marks)
        goto ready;
    marks = calloc(cells, sizeof *marks);
ready:
    for (int run = 0; run < 200; run++) {
        for (int i = 0; i < cells; i++)
            marks[i] = 0;
        long sum = 0;
        for (int step = 0, at = run % reach; step < 900; step++) {
            sum += marks[at]++;
            at = (at * 31 + marks[at]) % reach;
        }
        found[run] = sum;
    }
    show("found", found, 200 * sizeof *found);
    return marks;
}

static struct {
    long words[8];
} register_of_lists;

/* What it makes can also be found in bytes that are no pointer. */
static double **registered(void)
{
    double **list = calloc(1, sizeof *list);
    memcpy(register_of_lists.words, &list, sizeof list);
    return list;
}

static void found_again(int n)
{
    double *cells = calloc(n, sizeof *cells), **list = registered(), **same;
    list[0] = cells;
    memcpy(&same, register_of_lists.words, sizeof same);
    double *to = same[0];
    for (int i = 1; i < n; i++)
        to[i] = sqrt(cells[i - 1] + i);
    show("cells", cells, n * sizeof *cells);
}

static int longest_match(const char *a, const char *b, int n)
{
    int *before = calloc(n + 1, sizeof *before), *row = calloc(n + 1, sizeof *row);
    if (!before || !row)
        abort();
    for (int i = 0; i < 20; i++) {
        for (int j = 1; j <= n; j++) {
            int best = before[j] > row[j - 1] ? before[j] : row[j - 1];
            row[j] = a[i] == b[j - 1] ? before[j - 1] + 1 : best;
        }
        int *spare = before;
        before = row;
        row = spare;
    }
    int length = before[n];
    free(before);
    free(row);
    return length;
}

static float smoothed(int seed, int n)
{
    float values[n];
    values[0] = (float)seed;
    for (int i = 1; i < n; i++)
        values[i] = values[i - 1] * 0.75f + (float)i;
    for (int i = n - 1; i > 0; i--)
        values[i - 1] += values[i] * 0.5f;
    return values[0];
}

static void temporaries(int n)
{
    static char text[3000];
    static int lengths[100], *kept[100];
    static float ends[100];
    static uint8_t bytes[100][8];
    for (int i = 0; i < 3000; i++)
        text[i] = (char)(i * i / 7 % 23);
    for (int i = 0; i < 100; i++) /* parallel */
        lengths[i] = longest_match(text + 20 * i, text, n);
    for (int i = 0; i < 100; i++)
        ends[i] = smoothed(i, n);
    for (int i = 0; i < 100; i++) {
        int *own = malloc(n * sizeof *own);
        own[0] = i;
        for (int k = 1; k < n; k++)
            own[k] = own[k - 1] * 3 % 1000;
        kept[i] = own;
    }
    for (int i = 0; i < 100; i++) {
        int32_t words[2] = { kept[i][n - 1], -i };
        int8_t parts[8];
        for (int round = 0; round < 40; round++)
            words[0] = (int32_t)((uint32_t)words[0] * 69069u) ^ words[1] >> 3;
        memcpy(parts, words, 8);
        for (int k = 0; k < 8; k++)
            bytes[i][k] = (uint8_t)(parts[k] / 3 + ((uint8_t *)words)[7 - k]);
    }
    show("lengths", lengths, sizeof lengths);
    show("ends", ends, sizeof ends);
    show("bytes", bytes, sizeof bytes);
}

int main(void)
{
    long found[200];
    builders(size(150));
    fields(size(4000));
    sizes((struct sizes){ size(500), size(500) }, 200, found);
    sizes((struct sizes){ size(500), size(499) }, 200, found);
    reuse(reuse(NULL, size(500), size(500), found), size(100), size(500), found);
    found_again(size(20000));
    static const int lengths[] = { 1, 37, 1023, 1024, 2048, 2049 };
    for (int i = 0; i < 6; i++)
        temporaries(size(lengths[i]));
}
