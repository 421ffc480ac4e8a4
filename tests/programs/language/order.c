/* Side effects inside expressions happen in clang's order. */
#include <stdio.h>

struct pair { int a, b; };
struct bits { unsigned low : 3; int high : 5; _Bool flag : 1; };

static int counter, table[16];
static struct pair pairs[4];

static int next(void) { table[counter & 15] += 100; return ++counter; }
static int three(int a, int b, int c) { return a * 10000 + b * 100 + c; }
static struct pair make(void) { int a = next(); return (struct pair){ a, next() }; }
static int *slot(void) { return &table[next() & 15]; }
static int set(int *p, int v) { return *p = v; }

static void operands(void)
{
    printf("%d\n", counter + next() * counter);
    printf("%d\n", three(counter, next(), counter));
    table[counter & 15] = next();
    table[next() & 15] = counter;
    table[counter & 15] += next();
    *slot() -= counter;
    pairs[counter & 3] = make();
    int local = 1;
    int sum = local + set(&local, 5) + local;
    printf("%d %d\n", sum, make().b - counter);
    for (int i = 0; i < 16; i++)
        printf("%d %d\n", table[i], pairs[i & 3].b);
}

static void short_circuits(int n)
{
    int i = 0, x = n && next(), y = n || (i += 2);
    n > 1 ? (void)next() : (void)i++;
    x += n ? i++ : --i;
    y += (i++, i) + (n ?: next());
    struct pair p = n ? make() : pairs[0];
    i = three(i++, 2, 3);
    printf("%d %d %d %d %d\n", x, y, i, p.a, counter);
}

static void stored_values(void)
{
    struct bits b = { 0 };
    unsigned char c = 250;
    signed char s = 41;
    _Bool t = 0;
    float f = 1;
    int chain[3] = { 1, 2, 0 }, at = 0;
    int r = b.low = 13;
    r += b.high = 29;
    r += b.low++ + --b.high;
    b.low /= -1;
    b.flag += 2;
    r += (c += 10) + (s *= 2.5) + t-- + (b.low - 9 < 0);
    c >>= 1;
    f *= 1.1;
    r += chain[chain[0] - 1] = 3;
    r += chain[at]++ + chain[2]--;
    printf("%d %d %d %d %d %d %d %a %d\n", r, b.low, b.high, b.flag, c, s, t, f, chain[0]);
}

static void conditions(const char *text, int n)
{
    char copy[16], *to = copy;
    while ((*to++ = *text++))
        ;
    int m = n, k = n + 1, sum = 0;
    while (n--) {
        if (n == 2)
            break;
        sum += n;
    }
    while (--k)
        if (k & 1)
            continue;
        else
            sum += k;
    do {
        if (m == 3)
            continue;
        sum *= 3;
    } while (m-- > 0);
    do
        sum++;
    while (next() % 5);
    printf("%s %td %d %d %d %d\n", copy, to - copy, n, m, k, sum);
}

int main(void)
{
    operands();
    stored_values();
    for (int n = 0; n < 6; n++) {
        short_circuits(n);
        conditions("text" + n % 4, n);
    }
}
