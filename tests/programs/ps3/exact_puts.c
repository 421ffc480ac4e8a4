/* Writes with gaps. The test adds up the bytes put to each array. */
#include "checksum.h"

enum { COUNT = 3001, SIDE = 67 };

static unsigned char odd_bytes[COUNT + 8], sometimes[COUNT];
static short alternate[2 * COUNT], inner[SIDE][SIDE];
static struct {
    int kept, set;
} records[COUNT];
static int scattered[COUNT];

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        odd_bytes[i + 3] = (unsigned char)noise(i);
    for (int i = 0; i < COUNT; i++)
        if (noise(i) % 7 < 3)
            sometimes[i] = 0;
    for (int i = 0; i < COUNT; i++)
        alternate[2 * i + 1] = (short)noise(i);
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            inner[y][x] = (short)noise(y * x);
    for (int i = 0; i < COUNT; i++)
        records[i].set = records[i].kept + i;
#pragma weft parallel
    for (int i = 0; i < COUNT; i += 2)
        scattered[i * 1237 % COUNT] = i;

    int written = 0;
    for (int i = 0; i < unknown(COUNT); i++)
        written += noise(i) % 7 < 3;
    printf("odd_bytes=%d sometimes=%d alternate=%d inner=%d records=%d scattered=%d\n", COUNT,
           written, 2 * COUNT, 2 * (SIDE - 2) * (SIDE - 2), 4 * COUNT, 4 * ((COUNT + 1) / 2));
    show("odd_bytes", odd_bytes, sizeof odd_bytes);
    show("sometimes", sometimes, sizeof sometimes);
    show("alternate", alternate, sizeof alternate);
    show("inner", inner, sizeof inner);
    show("records", records, sizeof records);
    show("scattered", scattered, sizeof scattered);
    return 0;
}
