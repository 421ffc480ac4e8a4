/* What a lane computes on the side that it does not take must not reach the result, even where the
 * compiler can see that it is undefined. */
#include <stdio.h>

static volatile int one = 1;
static struct {
    float x, y;
    unsigned count;
    unsigned char tag;
} items[64];
static unsigned tested[8], narrowed[8];

int main(void)
{
    int steps = one, rounds = 27 * one;
    for (int step = 0; step < steps; step++)
        for (int i = 0; i < 3; i++)
            for (int k = rounds; k-- > 0;)
                items[i].tag += (i ? 66 / i : 0) >> 2;
    for (int step = 0; step < steps; step++)
        for (int i = 0; i < 8; i++)
            for (int k = 0; k < rounds; k++) {
                tested[i] += i && 66 / i > 20;
                narrowed[i] += i < 3 ? (int)((float)i * 1e9F) : 1;
            }
    for (int i = 0; i < 8; i++)
        printf("%d %u %u\n", items[i].tag, tested[i], narrowed[i]);
    return 0;
}
