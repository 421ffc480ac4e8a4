/* Two names for one array, by ways that a points-to analysis has to follow. Each test shifts an
 * array through both names, which no parallel order does right. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 500 };
#define SHIFT(to, from)                                                                            \
    do {                                                                                           \
        unsigned *t = (to), *f = (from), sum = 0;                                                  \
        for (int i = 0; i < N - 1; i++)                                                            \
            t[i + 1] = f[i] * 3 + i;                                                               \
        for (int i = 0; i < N; i++)                                                                \
            sum = sum * 31 + t[i];                                                                 \
        printf("%d: %u\n", __LINE__, sum);                                                         \
    } while (0)

struct box { int tag; unsigned *data; };
struct node { long key; struct link { struct link *next; } link; unsigned data[N]; };
struct tail { int count; unsigned data[1]; };

static unsigned *fresh(void) { return calloc(N, sizeof(unsigned)); }
static unsigned *cached(void) { static unsigned *kept; if (!kept) kept = fresh(); return kept; }
static unsigned *last_made;
static unsigned *remembered(void) { unsigned *p = fresh(); last_made = p; return p; }
static struct box *boxed(unsigned *data) { struct box *b = malloc(sizeof *b); b->data = data; return b; }
static struct box by_value(struct box b) { b.tag++; return b; }
static void *from_pool(void) { static unsigned pool[2 * N]; static int used; return pool + used++ / 2; }
static void copy_bytes(void *to, const void *from, size_t n) { for (size_t i = 0; i < n; i++) ((char *)to)[i] = ((const char *)from)[i]; }
static unsigned *second(int count, ...) { va_list l; va_start(l, count); unsigned *p = va_arg(l, unsigned *); va_end(l); return p; }
static int by_tag(const void *a, const void *b) { return ((const struct box *)a)->tag - ((const struct box *)b)->tag; }
static unsigned *same(unsigned *p) { return p; }
static unsigned *(*const ways[])(unsigned *) = { same };
static unsigned global[N], *points_to_global = global;

static void through_memory(void)
{
    unsigned *a = fresh(), *b;
    copy_bytes(&b, &a, sizeof a);
    SHIFT(a, b);
    unsigned *c = fresh(), *d;
    memcpy(&d, &c, sizeof c);
    SHIFT(c, d);
    union { unsigned *p; uintptr_t bits; double real; } u = { fresh() }, v, w;
    v.bits = u.bits ^ 1;
    v.bits ^= 1;
    SHIFT(u.p, v.p);
    if (sizeof(double) == sizeof(void *)) {
        w.real = u.real;
        SHIFT(u.p, w.p);
    }
    struct box boxes[2] = { { 1, fresh() }, { 0, fresh() } };
    unsigned *first = boxes[1].data;
    qsort(boxes, 2, sizeof *boxes, by_tag);
    SHIFT(first, boxes[0].data);
    unsigned **table = malloc(sizeof *table), *e = table[0] = fresh();
    table = realloc(table, 1 << 20);
    SHIFT(e, table[0]);
}

static void copy_any(void *to, const void *from, size_t n) { memcpy(to, from, n); }

static void between_fields(void)
{
    unsigned *a = fresh(), *b = fresh(), *c = fresh();
    struct box x, y;
    memcpy(&x.data, &a, sizeof a);
    SHIFT(a, x.data);
    copy_any(&y.data, &b, sizeof b);
    SHIFT(b, y.data);
    union { struct box box; struct { void *tag; struct { unsigned *data; } in; } nested; } u;
    u.box.data = c;
    SHIFT(c, u.nested.in.data);
}

static void through_calls(void)
{
    SHIFT(cached(), cached());
    unsigned *a = remembered();
    SHIFT(a, last_made);
    unsigned *b = fresh();
    SHIFT(boxed(b)->data, boxed(b)->data);
    SHIFT(b, by_value((struct box){ 0, b }).data);
    SHIFT(from_pool(), from_pool());
    unsigned *c = fresh(), *d = fresh();
    SHIFT(c, second(1, c));
    SHIFT(d, ways[0](d));
    SHIFT(global, points_to_global);
}

static void through_arithmetic(void)
{
    unsigned *a = fresh();
    SHIFT(a, (unsigned *)(((uintptr_t)a + 3) & ~(uintptr_t)3));
    struct node *n = calloc(1, sizeof *n);
    struct link *l = &n->link;
    SHIFT(n->data, ((struct node *)((char *)l - __builtin_offsetof(struct node, link)))->data);
    struct tail *t1 = calloc(1, sizeof *t1 + N * sizeof(unsigned));
    SHIFT(t1->data, (unsigned *)t1 + 1);
    static unsigned grid[2][N];
    SHIFT(grid[1], (unsigned *)grid + N);
}

/* Each turn's block comes from one call, and the last one is still in use. */
static void across_turns(void)
{
    unsigned *previous = fresh();
    for (int turn = 0; turn < 4; turn++) {
        unsigned *next = turn & 1 ? previous : fresh();
        SHIFT(next, previous);
        previous = next;
    }
}

/* A size and a sum that the loop's own stores change. */
static void scalars_in_the_way(void)
{
    struct { int n, step, cells[40]; } s = { 30, 1, { 0 } };
    int *all = (int *)&s, *sum = &s.cells[7];
    for (int i = 0; i < s.n; i++)
        all[(i + 37) % 42] += 3 * s.step;
    for (int i = 0; i < 40; i++)
        *sum += s.cells[i] + i;
    printf("%d %d %d\n", s.n, s.step, *sum);
    const int *absent = s.n > 1000 ? all : NULL;
    for (int i = 0; i < 40; i++)
        if (s.cells[i] > 100000)
            s.cells[i] = *absent / (s.n - 33);
    printf("%d\n", s.cells[9]);
}

int main(void)
{
    through_memory();
    between_fields();
    through_calls();
    through_arithmetic();
    across_turns();
    scalars_in_the_way();
}
