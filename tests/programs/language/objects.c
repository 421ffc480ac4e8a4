/* Initializers, records, and variable-length arrays. */
#include <stddef.h>
#include <stdio.h>

struct inner { short a[3]; char name[6]; };
struct outer {
    int id;
    struct { int x; union { float f; unsigned u; }; };
    struct inner in[2];
    int : 3;
    int bits : 4;
    const char *text;
};
struct __attribute__((packed)) tight { char c; long long wide; unsigned odd : 11; };
enum colour { RED = -1, GREEN = 5, BLUE };

static const struct outer fixed = { 1, 2, 1.5f, 3, 4, 5, "a\n\377", { { 6 } }, 13, "text" };
static const int sparse[10] = { [7] = 1, 2, [2] = BLUE, sizeof(struct outer) };
static const int ranged[8] = { [0 ... 7] = 3, [4] = 9 };
static const unsigned short wide[] = u"a\x1234" "5é";
static const int *const pointers[] = { sparse + 2, &ranged[4], (const int[]){ 11 } };

static void show(const struct outer *o)
{
    printf("%d %d %x %d %d %s %d %d %s\n", o->id, o->x, o->u, o->in[0].a[2], o->in[1].a[0],
           o->in[0].name, o->in[1].a[1], o->bits, o->text ? o->text : "-");
}

static void initializers(int n)
{
    struct inner made = { { n, n + 1 }, { "made" } };
    struct outer elided = { n, 2, 2.5f, made, 7, 8 };
    struct outer designated = { .bits = n, .u = 9, .in[1].a[1] = n, 4, .id = 3 };
    struct tight tight = { 'c', 1LL << 40 | n, 2047 };
    int zeros[40] = { n }, few[3] = { [1] = n }, scalar = { n };
    char exact[3] = "abc";
    const int constant[4] = { 4, 3, 2, 1 };
    show(&fixed);
    show(&elided);
    show(&designated);
    show(&(struct outer){ .text = "literal", .x = n });
    made = (struct inner){ { made.a[1], made.a[0] } };
    tight.odd += n;
    printf("%d %d %lld %d %d %d %d %c %d\n", made.a[0], made.a[1], tight.wide, tight.odd,
           zeros[n], few[n], scalar, exact[n], constant[n]);
    printf("%d %d %d %d %d %zu\n", sparse[3], sparse[8 - n], ranged[n + 3], wide[n + 1],
           *pointers[n], offsetof(struct outer, in[1].name));
}

static double sum_rows(int rows, int columns, double a[rows][columns][2])
{
    double sum = 0;
    columns = 1;
    for (double(*row)[3][2] = a; row < a + rows; row++)
        sum += (*row)[2][1];
    for (int i = 0; i < rows; i++)
        for (size_t j = 0; j < sizeof a[0] / sizeof a[0][0]; j++)
            sum = sum * 1.5 + a[i][j][columns] + (&a[i] - a);
    return sum;
}

static void variable_lengths(int n)
{
    int m = 3;
    typedef double row[m++][2];
    row a[n];
    double(*flat)[m + 2] = (double(*)[m + 2])a;
    m = n = 2;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 6; j++)
            flat[i][j] = i * 10 + j;
    for (int i = 0; i < n; i++) {
        row copy;
        copy[2][1] = a[i][2][1];
        printf("%g %zu %zu\n", copy[2][1], sizeof(row), sizeof a);
    }
    printf("%g\n", sum_rows(n, 3, a));
}

static int old_style(c, f, p) char c; float f; int p[]; { return c + (int)f + *++p; }
static int in_registers(a, b, pair) register a, *b; register struct inner pair;
{
    register i, sum = (volatile int){ 1 } + a + *b;
    for (i = 0; i < 3; i++)
        sum += a + *b + (pair = pair, i);
    return sum;
}

static int twice(int x) { return 2 * x; }
static int apply(int f(int), int x) { return (*f)(x) + (&f)[0](x); }

int main(void)
{
    for (int n = 0; n < 3; n++) {
        initializers(n);
        variable_lengths(n + 2);
        printf("%d\n", in_registers(n, &n, fixed.in[0]));
        printf("%d %d %s\n", old_style(300 + n, 2.5, (int[]){ 1, n }), apply(twice, n), __func__);
        printf("%d %d\n", _Generic(1.0f, float: twice, default: 0.5)(n),
               __builtin_choose_expr(sizeof(char) == 1, n, 0.5) + __builtin_popcount(n + 6));
    }
}
