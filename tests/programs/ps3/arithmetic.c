/* The SPU's float unit truncates and knows no infinity; its libm is not the PPE's. */
#include "checksum.h"
#include <fenv.h>
#include <math.h>

enum { COUNT = 4000 };

static float x[COUNT], y[COUNT];
static double z[COUNT];

static void divide(void)
{
    for (int i = 0; i < COUNT; i++)
        z[i] = z[i] / 3.0 + i;
}

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        x[i] = (float)noise(i) / 7.0f + 0.1f * (float)i;
    for (int i = 0; i < COUNT; i++)
        y[i] = x[i] > 1e8f ? sqrtf(x[i]) * 1.1f - floorf(x[i] / 3) : x[i] * 1e31f;
    for (int i = 0; i < COUNT; i++)
        z[i] = sin(x[i]);
    divide();
    fesetround(FE_UPWARD);
    divide();
    fesetround(FE_TONEAREST);
    show("x", x, sizeof x);
    show("y", y, sizeof y);
    show("z", z, sizeof z);
    return 0;
}
