/* Rows that all read one row, notes of a first match, and reads that happen only at times. */
#include "common.h"

#include <sys/mman.h>

static int **new_rows(int n)
{
    int **rows = allocate(n * sizeof *rows);
    for (int i = 0; i < n; i++) {
        rows[i] = allocate(n * sizeof **rows);
        for (int j = 0; j < n; j++)
            rows[i][j] = (i * 7919 + j * 104729) % 1009;
    }
    return rows;
}

static void show_rows(int **rows, int n)
{
    for (int i = 0; i < n; i++)
        show("row", rows[i], n * sizeof **rows);
}

/* The pivot's own row changes, so the rows after it must see other values than those before. The
 * pivot also lies below and above the range. */
static void relax(int **rows, int n, int low, int high)
{
    for (int k = 0; k < n; k++)
        for (int i = low; i < high; i++) /* parallel */
            for (int j = 0; j < n; j++)
                if (rows[i][j] & 6)
                    rows[i][j] = (rows[i][j] * 3 + rows[k][j] + rows[i][k] + 2) & 0xffff;
}

static void relax_with_neighbour(int **rows, int n)
{
    for (int k = 0; k < n; k++)
        for (int i = 1; i < n; i++) /* serial */
            for (int j = 0; j < n; j++)
                if (rows[i][j] & 6)
                    rows[i][j] = (rows[i - 1][j] * 3 + rows[k][j]) & 0xffff;
}

static int *chosen_row, next_row;

/* These globals are kept in registers, but are not the row that they were loaded from. */
static void relax_by_globals(int **rows, int n, int *other)
{
    for (int k = 0; k < n; k += 5) {
        chosen_row = k % 3 ? rows[k] : other;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if ((rows[i][j] + k) & 6)
                    rows[i][j] = (rows[i][j] * 3 + chosen_row[j] + 2) & 0xffff;
    }
    for (int k = 0; k < n; k += 5) {
        chosen_row = rows[next_row];
        next_row = (next_row * 5 + 1) % n;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if ((rows[i][j] + k) & 6)
                    rows[i][j] = (rows[i][j] * 3 + chosen_row[j] + 2) & 0xffff;
    }
}

static void eliminate(unsigned *cells, int n)
{
    for (int k = 0; k < n; k += 7)
        for (int i = 0; i < n; i++) {
            unsigned factor = cells[i * n + k] | 1;
            for (int j = 0; j < n; j++)
                if (cells[i * n + j] & 6)
                    cells[i * n + j] = cells[i * n + j] * 5 - factor * cells[k * n + j];
        }
}

static int is_match(int i, unsigned rarity)
{
    unsigned h = (i + 77) * 0x9e3779b1u;
    return (h ^ h >> 15) * 0x85ebca6bu % rarity == 0;
}

static void first_matches(int count, unsigned rarity, int start)
{
    int first = start, matches = 0;
    long place = start;
    for (int i = 0; i < count; i++) { /* parallel */
        if (is_match(i, rarity)) {
            if (first < 0)
                first = i;
            matches++;
        }
        if (is_match(i, rarity + 1) && place == -1)
            place = 3L * i + 1;
    }
    /* Negative notes are written over, so these find no first match. */
    int shifted = start, wrapped = start;
    for (int i = -count; i < count; i++)
        if (is_match(i, rarity) && shifted < 0)
            shifted = i;
    for (int i = 0; i < count; i++)
        if (is_match(i, rarity) && wrapped < 0)
            wrapped = (signed char)i;
    printf("%d %ld %d %d %d\n", first, place, matches, shifted, wrapped);
}

struct picture {
    int width;
    unsigned char *pixels;
};

static unsigned warp(struct picture *to, struct picture *from, struct picture *absent, int turns)
{
    for (int turn = 0; turn < turns; turn++) {
        int middle = from->width / 2, count = to->width;
        for (int x = 0; x < count; x++) { /* parallel */
            int source = (x - middle) * 5 / 4 + middle;
            to->pixels[x] = source >= 0 && source < from->width ? from->pixels[source] + x : 1;
        }
        struct picture *swap = to;
        to = from;
        from = swap;
    }
    /* What was read was another record. */
    struct picture *some = from;
    unsigned sum = some->width;
    some = absent;
    for (int x = 0; x < from->width; x++)
        sum += x * 2654435761u == 1 ? some->width : from->pixels[x];
    return sum;
}

/* The rows are parts of one block, and the row that is read may be one of those that are written.
 */
static void smear(int **rows, int **lines, int n, double slope)
{
    for (int y = 0; y < n; y++) /* parallel */
        for (int x = 0; x < n; x++) {
            int bin = (int)floor(x + y * slope);
            if (bin >= 0 && bin + 1 < n)
                rows[y][x] += (lines[0][bin] ^ lines[0][bin + 1]) & 255;
        }
}

static void smear_rows(int n)
{
    int **rows = allocate((n + 1) * sizeof *rows), *block = allocate((n + 1) * n * sizeof *block);
    for (int y = 0; y <= n; y++)
        rows[y] = block + y * n;
    for (int x = 0; x < n; x++)
        rows[n][x] = x * x;
    for (int line = n; line > 0; line -= n / 2)
        smear(rows, rows + line, n, -0.4);
    show("smeared", block, n * n * sizeof *block);
}

struct variant {
    int is_large;
    union {
        int small;
        struct {
            int first, last;
        } large;
    };
};

struct list {
    int count, items[4];
};

static unsigned weigh(const struct variant *variant, const struct list *list, int *cells, int n)
{
    unsigned sum = 0;
    for (int i = 0; i < n; i++) {
        sum += variant->is_large + list->count;
        if (cells[i] < 0)
            sum += variant->large.last;
        if (cells[i] < -1)
            sum += list->items[3];
        sum += cells[i] = i * 3 & 0xffff;
    }
    return sum;
}

/* Each record has only the room that it uses, and no memory follows it. */
static void weigh_short_records(int n)
{
    enum { PAGE = 4096 };
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + PAGE, PAGE, PROT_NONE))
        exit(1);
    void *record = pages + PAGE - 2 * sizeof(int);
    printf("%u\n", weigh(record, record, allocate(n * sizeof(int)), n));
}

int main(void)
{
    int n = size(150), far = size(600), **rows = new_rows(n);
    relax(rows, n, 0, n);
    relax(rows, n, 20, n - 30);
    show_rows(rows, n);
    relax_with_neighbour(rows, n);
    show_rows(rows, n);
    relax_by_globals(rows, n, new_rows(n)[1]);
    show_rows(rows, n);
    smear_rows(n);

    unsigned *cells = allocate(n * n * sizeof *cells);
    for (int i = 0; i < n * n; i++)
        cells[i] = i * 2654435761u;
    eliminate(cells, n);
    show("cells", cells, n * n * sizeof *cells);

    for (int start = -2; start <= 1; start++)
        for (unsigned rarity = 3; rarity < 100000000; rarity *= 300)
            first_matches(far * 50, rarity, start);

    weigh_short_records(far * 200);

    struct picture pictures[2];
    for (int i = 0; i < 2; i++)
        pictures[i] = (struct picture){ far * 100, allocate(far * 100) };
    printf("%u\n", warp(&pictures[0], &pictures[1], far ? NULL : pictures, n / 30));
    return 0;
}
