/* Each lane of a vector has a pointer of its own into the local store. */
#include "checksum.h"

enum { COUNT = 5003 };

static uint32_t in[COUNT], out[COUNT];

int main(void)
{
    for (int i = 0; i < COUNT; i++)
        in[i] = noise(i);
    for (int i = 0; i < COUNT; i++) {
        const char *word = "even";
        if (in[i] >> 9 & 1)
            word = "odd";
        uint32_t hash = in[i];
        for (int k = 0; k < 30; k++)
            hash = (hash << 3) + (hash >> 7) + word[hash & 3];
        out[i] = hash;
    }
    SHOW(out);
    return 0;
}
