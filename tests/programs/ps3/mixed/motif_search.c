/* Counts where short motifs occur in a genome with up to two mismatches. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int occurrences(const char *text, size_t length, const char *motif)
{
    size_t m = strlen(motif);
    int found = 0;
    for (size_t at = 0; at + m <= length; at++) {
        int wrong = 0;
        for (size_t k = 0; k < m && wrong < 3; k++)
            wrong += text[at + k] != motif[k];
        found += wrong < 3;
    }
    return found;
}
int main(void)
{
    const char *motifs[] = { "GATTACAGAT", "TATAATGC", "CCGGAATTCCGG", "ACGTACGTA" };
    size_t length = 600000;
    char *genome = malloc(length);
    for (size_t i = 0; i < length; i++) {
        unsigned h = i * 2654435761u;
        genome[i] = "ACGT"[(h ^ h >> 13) * 40503u >> 30];
    }
    for (int i = 0; i < 4; i++)
        printf("%d\n", occurrences(genome, length, motifs[i]));
}
