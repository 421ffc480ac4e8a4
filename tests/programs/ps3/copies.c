/* Large copies and clears between launches, of odd sizes and at odd places. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 70001 };

static int now[COUNT], next[COUNT];
static volatile int shortfall = 3;

int main(void)
{
    int count = 2 * COUNT - shortfall;
    unsigned char *marks = calloc(2 * COUNT, 1), *saved = calloc(2 * COUNT, 1);
    unsigned sum = 0;
    for (int round = 0; round < 6; round++) {
        for (int i = 1; i < COUNT - 1; i++)
            next[i] = (now[i - 1] + now[i + 1] + i * round) % 1009;
        memcpy((char *)now + 1, (char *)next + 2, sizeof now - 7);
        for (int i = 1; i < COUNT - 1; i++)
            next[i] ^= now[i] & 0xffffff;
        memset(now, round, sizeof now / 2 + 1);
        for (int i = 0; i < COUNT; i++)
            now[i] = (now[i] & 0xffff) + next[i];
    }
    for (int round = 0; round < 6; round++) {
        for (int i = 0; i < count; i++)
            marks[i] += saved[i] * 3 + i;
        memcpy(saved + round % 3, marks, round == 4 ? 100 : count);
    }
    for (int i = 0; i < COUNT; i++)
        sum = sum * 31 + now[i] + saved[2 * i] + saved[2 * i + 1];
    printf("%u\n", sum);
    return 0;
}
