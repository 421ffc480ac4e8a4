/* Arrays that can stay in the local stores from one launch to the next, and what must end that. */
#include "checksum.h"

#define COUNT 6001
#define SIDE 75
#define ROUNDS 24

static unsigned staying[COUNT], passed[COUNT], poked[COUNT], turned[COUNT], mirrored[COUNT];
static unsigned copied[COUNT], seldom[COUNT];

static void elementwise(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++)
            passed[i] = staying[i] * 5 + i;
        staying[passed[round] % 2] = passed[COUNT - 1 - round];
        for (int i = 0; i < COUNT; i++)
            staying[i] += passed[i] >> 3;
    }
}

/* Neighbours write the rows at a piece's ends, and the two arrays change places. */
static void stencil(int side)
{
    unsigned *now = calloc(side * side, sizeof *now), *next = calloc(side * side, sizeof *next);
    for (int round = 0; round < ROUNDS; round++) {
        for (int j = 0; j < side; j++)
            now[j] = now[j ? j - 1 : 0] * 3 + round;
        for (int i = 1; i < side - 1; i++)
            for (int j = 1; j < side - 1; j++)
                next[i * side + j] = now[(i - 1) * side + j] * 3 + now[(i + 1) * side + j] +
                                     now[i * side + j - 1] + (now[i * side + j + 1] ^ i);
        unsigned *swap = now;
        now = next;
        next = swap;
    }
    show("stencil", now, side * side * sizeof *now);
    free(now);
    free(next);
}

static __attribute__((noinline)) void poke(volatile unsigned *place)
{
    *place += 7;
}

/* By name, through another pointer, in a call, and by the library. */
static void written_by_the_ppe(unsigned *alias)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++)
            poked[i] = poked[i] * 3 + i;
        if (round % 8 == 1)
            poked[poked[round] % COUNT] = round;
        if (round % 8 == 3)
            alias[round * 97] ^= 0x55;
        if (round % 8 == 5)
            poke(&poked[round * 211]);
        if (round % 8 == 7)
            memmove(poked + round * 150, poked, 900);
    }
}

static void written_by_other_spes(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++)
            turned[i] = turned[i] * 3 + mirrored[i] + 1;
        for (int i = 0; i < COUNT; i++)
            mirrored[COUNT - 1 - i] = turned[i] ^ round;
        for (int i = round * 40; i < COUNT - round * 3; i++)
            turned[i] += i;
    }
}

/* When the two overlap, the PPE runs the second loop in the SPEs' place. */
static void falling_back(int distance)
{
    for (int round = 0; round < ROUNDS; round++) {
        unsigned *to = round % 3 == 2 ? copied + distance : seldom;
        for (int i = 0; i < COUNT - 1; i++)
            if ((copied[i] + i) % 4)
                copied[i] += seldom[i] + i;
        for (int i = 0; i < COUNT - 1; i++)
            to[i] = copied[i] * 7 + round;
    }
}

/* Each block has the address of the one before, and is cleared with no store of the program's. */
static void reallocated(void)
{
    unsigned sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        unsigned *fresh = calloc(COUNT, sizeof *fresh);
        for (int i = 0; i < COUNT; i++)
            fresh[i] += i + round;
        sum = sum * 31 + fresh[sum % COUNT];
        free(fresh);
    }
    printf("%u\n", sum);
}

int main(void)
{
    elementwise();
    stencil(unknown(SIDE));
    written_by_the_ppe(poked + unknown(1000));
    written_by_other_spes();
    falling_back(unknown(1));
    reallocated();
    SHOW(staying);
    SHOW(poked);
    SHOW(turned);
    SHOW(copied);
    return 0;
}
