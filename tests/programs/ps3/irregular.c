/* Gathers, lists, rows behind pointers, records, and sums that pieces merge. */
#include "checksum.h"

enum { COUNT = 2000, TABLE = 100000, ROWS = 40, COLUMNS = 90 };

struct node {
    struct node *next;
    int weight;
};

struct point {
    double x;
    short id;
};

static int table[TABLE], gathered[COUNT], histogram[64];
static struct node nodes[COUNT];
static struct point points[TABLE / 4], picked[COUNT];

int main(void)
{
    for (int i = 0; i < TABLE; i++)
        table[i] = (int)(noise(i) >> 8);
    for (int i = 0; i < COUNT; i++)
        gathered[i] = table[noise(i) % TABLE] ^ table[table[i] % TABLE];
    for (int i = 0; i < COUNT; i++)
        nodes[i] = (struct node){ i % 5 ? &nodes[noise(i) % i] : NULL, i };
    for (int i = 0; i < COUNT; i++)
        for (const struct node *node = &nodes[i]; node; node = node->next)
            gathered[i] += node->weight;
    show("gathered", gathered, sizeof gathered);

    for (int i = 0; i < TABLE / 4; i++)
        points[i] = (struct point){ i / 3.0, (short)i };
    for (int i = 0; i < COUNT; i++)
        picked[i] = points[noise(i) % (TABLE / 4)];
    long long sum = 0;
    int best = -1, best_at = 0;
    for (int i = 0; i < COUNT; i++) {
        sum += (long long)picked[i].x * picked[i].id;
        if (gathered[i] > best) {
            best = gathered[i];
            best_at = i;
        }
    }
    for (int i = 0; i < TABLE; i++)
        histogram[table[i] & 63]++;
    printf("%lld %d %d\n", sum, best, best_at);
    show("histogram", histogram, sizeof histogram);

    int **rows = malloc(ROWS * sizeof *rows);
    for (int y = 0; y < ROWS; y++)
        rows[y] = calloc(COLUMNS, sizeof **rows);
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            rows[y][x] += table[y * x] + x;
    for (int y = 0; y < ROWS; y += 13)
        show("row", rows[y], COLUMNS * sizeof **rows);
    return 0;
}
