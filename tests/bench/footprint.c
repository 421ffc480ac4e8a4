/* Large arrays, and small blocks from two lines that come and go. usage: footprint ROUNDS */
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 20 << 20, BLOCKS = 1 << 20, REPLACED_EACH_ROUND = BLOCKS / 8 };

static unsigned from[ITEMS], to[ITEMS];
static unsigned *blocks[BLOCKS];

static void replace_block(unsigned index)
{
    free(blocks[index]);
    if (index % 3)
        blocks[index] = malloc(24);
    else
        blocks[index] = malloc(40);
    *blocks[index] = index;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    unsigned random = 1, sum = 0;
    for (unsigned i = 0; i < BLOCKS; i++)
        replace_block(i);
    for (long round = 0; round < rounds; round++) {
        for (int i = 0; i < ITEMS; i++)
            to[i] = from[i] * 3 + (unsigned)i;
        for (int i = 0; i < ITEMS; i++)
            from[i] = to[i] ^ to[i] >> 7;
        for (int i = 0; i < REPLACED_EACH_ROUND; i++) {
            random = random * 1664525 + 1013904223;
            replace_block((random >> 8) % BLOCKS);
            sum += *blocks[i] + from[random % ITEMS] + to[random % ITEMS];
        }
    }
    printf("%u\n", sum);
    return 0;
}
