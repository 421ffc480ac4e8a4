/* Finds where short DNA motifs occur with a few mismatches. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *motifs[] = { "TATAATGCGT", "GGCCAATCTA",   "TTGACAGCTAGC", "CACGTGAC",
                                "AGGAGGTAAC", "GCCGCCACCATG", "AATAAAGC",     "TGACTCAGCA" };

static int matches(const char *text, const char *motif, int allowed)
{
    while (*motif)
        if (*text++ != *motif++ && allowed-- == 0)
            return 0;
    return 1;
}

static size_t count_occurrences(const char *genome, size_t length, const char *motif, long *first)
{
    size_t count = 0, size = strlen(motif);
    *first = -1;
    for (size_t i = 0; i + size <= length; i++) {
        if (matches(genome + i, motif, 2)) {
            if (*first < 0)
                *first = i;
            count++;
        }
    }
    return count;
}

int main(void)
{
    size_t length = 400000, gc = 0;
    char *genome = malloc(length + 1);
    for (size_t i = 0; i < length; i++) {
        uint32_t h = i * 0x9e3779b1u;
        genome[i] = "ACGT"[(h ^ h >> 16) * 0x85ebca6bu >> 30];
    }
    genome[length] = '\0';
    for (const char *p = genome; p < genome + length; p++)
        if (*p == 'G' || *p == 'C')
            gc++;
    printf("GC content %.2f%%\n", 100.0 * gc / length);
    for (size_t m = 0; m < sizeof motifs / sizeof motifs[0]; m++) {
        long first;
        size_t count = count_occurrences(genome, length, motifs[m], &first);
        printf("%-12s %6zu times, first at %ld\n", motifs[m], count, first);
    }
    free(genome);
    return 0;
}
