/* qsort gives the library's own order, whatever the comparison. */
#include "common.h"

enum { MOST = 20011 };

struct wide {
    float key;
    int rest[11];
};

static int numbers[MOST], places[MOST], keys[MOST], comparisons;
static struct wide records[MOST];
static char names[MOST][7];

/* inlined */
static int by_overflow(const void *a, const void *b)
{
    return (int)(*(const unsigned *)a - *(const unsigned *)b);
}

/* inlined */
static int by_truncation(const void *a, const void *b)
{
    float difference = ((const struct wide *)a)->key - ((const struct wide *)b)->key;
    return isnan(difference) ? 0 : (int)difference;
}

/* inlined */
static int by_key(const void *a, const void *b)
{
    return keys[*(const int *)a] < keys[*(const int *)b] ? -1 : 1;
}

/* inlined */
static int by_name(const void *a, const void *b)
{
    return strncmp(a, b, 3);
}

/* not inlined */
static int by_place(const void *a, const void *b)
{
    return (*(const int *)a + (int)((const int *)a - places)) % 5 - *(const int *)b % 5;
}

/* not inlined */
static int by_first(const void *a, const void *b)
{
    return (*(const int *)a ^ numbers[0]) > (*(const int *)b ^ numbers[0]);
}

/* not inlined */
static int by_counting(const void *a, const void *b)
{
    comparisons++;
    return *(const int *)a > *(const int *)b;
}

static void sort_all(int n)
{
    for (int i = 0; i < n; i++) {
        numbers[i] = (int)((unsigned)rand() * 2654435761u);
        keys[i] = rand() % 50;
        records[i] = (struct wide){ i % 97 ? (float)(rand() % 900) / 64 : NAN, { i } };
        sprintf(names[i], "%d", rand() % 1000000);
    }
    qsort(numbers, n, sizeof *numbers, by_overflow);
    show("numbers", numbers, n * sizeof *numbers);
    if (n != 7)
        qsort(records, n, sizeof *records, by_truncation);
    else
        puts("seven");
    show("records", records, n * sizeof *records);
    int passes = 0;
    for (qsort(names, n / 2, sizeof *names, by_name); passes < 2; passes++)
        qsort(names + passes, n / 2 + n / 3, sizeof *names, by_name);
    show("names", names, n * sizeof *names);
    for (int i = 0; i < n; i++)
        numbers[i] = i;
    qsort(numbers, n, sizeof *numbers, by_key);
    show("numbers", numbers, n * sizeof *numbers);
    memcpy(places, numbers, n * sizeof *places);
    qsort(places, n, sizeof *places, by_place);
    show("places", places, n * sizeof *places);
    qsort(numbers, n, sizeof *numbers, by_first);
    show("numbers", numbers, n * sizeof *numbers);
    qsort(numbers, n, sizeof *numbers, by_counting);
    printf("%d\n", comparisons > 0);
}

int main(void)
{
    for (int n = 0; n < 40; n++)
        sort_all(n);
    sort_all(1025);
    sort_all(MOST);
    static int rows[300][700];
    for (int r = 0; r < 300; r++) { /* parallel */
        for (int c = 0; c < 700; c++)
            rows[r][c] = (int)((unsigned)(r * 700 + c) * 2654435761u);
        qsort(rows[r], 400 + r, sizeof **rows, by_overflow);
    }
    show("rows", rows, sizeof rows);
}
