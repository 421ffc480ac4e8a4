/* Searches that stop at their first match. */
#include "common.h"

static const unsigned char scores[16] = { 3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3 };

static unsigned mix(unsigned x)
{
    for (int round = 0; round < 4; round++)
        x = (x ^ x >> 15) * 0x846ca68bu + scores[x & 15];
    return x;
}

static void search(int from, int to, unsigned rare)
{
    int at, hash = 0;
    for (at = from; at < to; at++) { /* parallel */
        unsigned h = mix(at);
        if (h % 3 == 0)
            continue;
        if (h < rare) {
            hash = (int)h;
            printf("found ");
            break;
        }
        if (~h < rare / 2)
            break;
    }
    printf("%d %d\n", at, hash);
}

/* Iterations past the match would divide by zero, read past the block, or count too much. */
static void unsafe(int n)
{
    int *cells = allocate(sizeof(int) * n), at, count = 0;
    cells[n - 1] = 1;
    for (at = 0; at < 1 << 30; at++) /* serial */
        if (mix(cells[at]) == mix(1))
            break;
    printf("%d ", at);
    for (at = 0; at < 1 << 30; at++) /* serial */
        if (mix(at) / (n - at) == mix(n - 1))
            break;
    printf("%d ", at);
    for (at = 0; at < 1 << 30; at++) { /* serial */
        count += mix(at) & 1;
        if (mix(at) < 90000)
            break;
    }
    printf("%d %d\n", at, count);
}

/* Past the match, subscripts leave their field, or overflow and turn negative. */
static void strays(int n)
{
    static struct {
        int cells[4096], count;
    } pool;
    static int order[1 << 16];
    static char table[1 << 20];
    int at;
    for (at = n; at < 1 << 16; at++)
        order[at] = INT32_MAX;
    table[n] = (char)(pool.cells[1] = 1);
    for (at = 0; at < 1 << 16; at++) /* serial */
        if (mix(pool.cells[order[at]] + at) == mix(n - 1))
            break;
    printf("%d ", at);
    for (at = 0; at < 1 << 30; at++) /* serial */
        if (mix(table[at * at % (1 << 20)] + at) == mix(n - 1))
            break;
    printf("%d ", at);
    for (at = 0; at < 1 << 30; at++) { /* serial */
        int place = at * at;
        if (mix(at) % 2) {
            place = at;
            if (mix(~at) == 0)
                break;
        }
        if (mix(table[place % (1 << 20)] + at) == mix(n - 1))
            break;
    }
    printf("%d ", at);
    for (at = 0; at < 1 << 18; at++) /* parallel */
        if (mix(table[at * 3 + 1] + at) == mix(n - 1))
            break;
    printf("%d\n", at);
}

int main(void)
{
    search(size(0), size(2000000), size(20000));
    search(size(-5000), size(90000), size(0));
    search(size(7), size(3), size(9));
    search(size(INT32_MIN), size(INT32_MAX), size(90000));
    search(size(INT32_MAX - 70000), size(INT32_MAX), size(0));
    search(size(5), size(100000), size(-1));
    unsafe(size(50000));
    strays(size(46000));
}
