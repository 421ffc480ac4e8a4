/* Loops that look at the address of their scratch, or of a literal, and not only at what it holds. */
#include <stdint.h>
#include <stdio.h>

enum { N = 60000 };

static int scratch[8], other[8], *owner[N];
static uintptr_t handles[N];
static const char *const names[] = { "red", "gr\0een", "blue" };
static const char *kind[N];
static unsigned out[N];

static void fill(int i)
{
    for (int k = 0; k < 8; k++)
        scratch[k] = i * k % 10007;
}

static void show(void)
{
    unsigned sum = 0;
    for (int i = 0; i < N; i++)
        sum = sum * 31 + out[i];
    printf("%u\n", sum);
}

int main(void)
{
    for (int i = 0; i < N; i++) {
        owner[i] = i % 3 ? other : scratch;
        kind[i] = names[i * 7 % 3];
    }
    for (int i = 0; i < N; i++) {
        fill(i);
        out[i] = scratch[i % 8] + (owner[i] == scratch);
    }
    show();
    for (int i = 0; i < N; i++) {
        fill(i);
        int *cursor = scratch;
        while (cursor < scratch + 7 && *cursor % 5 != 1)
            cursor++;
        out[i] = *cursor + (i % 3 ? 0 : (unsigned)(cursor - owner[i]));
    }
    show();
    for (int i = 0; i < N; i++) {
        fill(i);
        handles[i] = (uintptr_t)&scratch[scratch[i % 8] % 8];
    }
    for (int i = 0; i < N; i++)
        out[i] = (unsigned)(handles[i] - (uintptr_t)scratch);
    show();
    for (int i = 0; i < N; i++) {
        unsigned mixed = i;
        for (int k = 0; k < 30; k++)
            mixed = mixed * 33 + (mixed >> 7) + (kind[i] == names[1]);
        out[i] = mixed;
    }
    show();
}
