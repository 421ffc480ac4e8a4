/* Scratch whose size comes from the input, some of it too large for a local store, and the string
 * functions that SPEs run as loops. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 48, WORDS = 600, LETTERS = 24 };

static volatile int sizes[] = { 300, 1, 70000 };
static unsigned from_array[ROWS], from_heap[ROWS], found[WORDS];
static char words[WORDS][LETTERS];

static void use_scratch(int n)
{
    for (int row = 0; row < ROWS; row++) {
        unsigned own[n], hash = sizeof own;
        for (int i = 0; i < n; i++)
            own[i] = i * 40503u + row;
        for (int i = 0; i < 200; i++)
            hash = hash * 33 + own[hash % n];
        from_array[row] += hash;
    }
    for (int row = 0; row < ROWS; row++) {
        unsigned *counts = calloc(n, sizeof *counts), hash = row;
        short *steps = malloc((n + 1) * sizeof *steps);
        for (int i = 0; i <= n; i++)
            steps[i] = i * row;
        for (int i = 0; i < 200; i++)
            hash = hash * 33 + ++counts[hash % n] + steps[hash % (n + 1)];
        from_heap[row] += hash;
        free(steps);
        free(counts);
    }
}

static int sign(int value)
{
    return (value > 0) - (value < 0);
}

static void scan_words(void)
{
    for (int w = 0; w < WORDS; w++) {
        char own[LETTERS];
        const char *other = words[w * 7 % WORDS];
        const char *letter = strchr(strcpy(own, words[w]), w % 5 ? 'b' : 0);
        const char *byte = memchr(other, 0x100 + 200, w % LETTERS);
        found[w] = strlen(own) + 32 * (letter ? letter - own + 1 : 0) + 1024 * (byte ? byte - other + 1 : 0);
        found[w] = found[w] * 3 + sign(strcmp(own, other));
        found[w] = found[w] * 3 + sign(strcmp(other, "ab"));
        found[w] = found[w] * 3 + sign(strncmp(own, other, w % 4));
        found[w] = found[w] * 3 + sign(memcmp(words[w], other, w % 6));
    }
}

int main(void)
{
    for (int i = 0; i < 3; i++)
        use_scratch(sizes[i]);
    for (int w = 0; w < WORDS; w++)
        for (int length = rand() % LETTERS, i = 0; i < LETTERS; i++)
            words[w][i] = i == length ? 0 : "aaab\310"[rand() % 5];
    scan_words();
    unsigned hash = 0;
    for (int row = 0; row < ROWS; row++)
        printf("%x %x\n", from_array[row], from_heap[row]);
    for (int i = 0; i < WORDS; i++)
        hash = hash * 31 + found[i];
    printf("%x\n", hash);
}
