/* Infinities, and NaNs with signs and payloads, which the SPU's units lack or lose. */
#include "checksum.h"

#include <math.h>

#define COUNT 4000

static float single[COUNT], scaled[COUNT], least[COUNT];
static double wide[COUNT], sums[COUNT];
static int order[COUNT];

int main(void)
{
    static const uint32_t odd[] = { 0x7f800000, 0xff800000, 0x7fc12345, 0xffc00001, 0x7f7fffff };
    /* The first part of each piece is ordinary, and no operation meets two NaNs. */
    for (int i = 0; i < COUNT; i++) {
        uint32_t bits = i % 400 > 300 && i % 3 == 0 ? odd[i % 5] : 0x3f800000 + noise(i) % 9999999;
        uint64_t more = (uint64_t)(bits & 0x80000000) << 32 | 0x7ff8000000000000 | noise(i);
        memcpy(&single[i], &bits, sizeof bits);
        wide[i] = i;
        if (i % 400 > 350 && i % 3 == 1)
            memcpy(&wide[i], &more, sizeof more);
    }
    for (int i = 0; i < COUNT; i++)
        scaled[i] = single[i] * 1e30f * (i % 9 + 1) * 1e8f;
    SHOW(scaled);
    for (int i = 0; i < COUNT; i++)
        sums[i] = wide[i] * 3 + single[i];
    SHOW(sums);
    for (int i = 0; i < COUNT; i++)
        single[i] = single[i] + (float)wide[i];
    SHOW(single);
    for (int i = 0; i < COUNT; i++) {
        order[i] = (single[i] > 2000) + 2 * (single[i] != single[i]) + 4 * (scaled[i] == INFINITY);
        least[i] = single[i] < 1000 ? single[i] : -fabsf(scaled[i]);
    }
    SHOW(order);
    SHOW(least);
    return 0;
}
