/* Two chains of serial tasks, and a last task that needs both. */
#include "checksum.h"

#define COUNT 5001

static unsigned dead[COUNT], updated[COUNT], carried[COUNT], crossing[COUNT], joined[COUNT];

static void chains(unsigned seed)
{
    unsigned a = seed, b = seed + 1, c = 0, d = 0, e = 0, f = 0, g = 0;
    for (int i = 0; i < COUNT; i++)
        dead[i] = a = a * 1664525 + (a >> 7) + i;
    for (int i = 0; i < COUNT; i++)
        carried[i] += b = b * 22695477 + (b >> 9) + i;
    for (int i = 0; i < COUNT; i++)
        updated[i] = c = c * 31 + (c >> 5) + dead[i];
    for (int i = 0; i < COUNT; i++)
        crossing[i] = d = d * 17 + (d >> 3) + carried[i];
    for (int i = 0; i < COUNT; i++)
        updated[i] ^= e = e * 13 + (e >> 11) + updated[i] + dead[i];
    for (int i = 0; i < COUNT; i++)
        crossing[i] += f = f * 7 + (f >> 2) + crossing[i];
    for (int i = 0; i < COUNT; i++)
        joined[i] += g = g * 3 + (g >> 4) + updated[i] + crossing[i];
}

int main(void)
{
    for (int round = 0; round < 3; round++) {
        chains(joined[round] + round);
        SHOW(updated);
    }
    SHOW(crossing);
    SHOW(joined);
    return 0;
}
