/* For each misspelt word, the nearest of a dictionary's by edit distance. */
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define WORDS 203
#define QUERIES 10
#else
#define WORDS 20003
#define QUERIES 150
#endif
#define LONGEST 15
#define MIN(a, b) ((a) < (b) ? (a) : (b))

struct word {
    char letters[LONGEST + 1];
    int length;
};

static struct word dictionary[WORDS], queries[QUERIES];

static int edit_distance(const char *a, int n, const char *b, int m)
{
    int rows[2][LONGEST + 1], *above = rows[0], *row = rows[1];
    for (int j = 0; j <= m; j++)
        above[j] = j;
    for (int i = 1; i <= n; i++) {
        row[0] = i;
        for (int j = 1; j <= m; j++) {
            int replace = above[j - 1] + (a[i - 1] != b[j - 1]);
            row[j] = MIN(replace, MIN(above[j], row[j - 1]) + 1);
        }
        int *swap = above;
        above = row;
        row = swap;
    }
    return above[m];
}

static void invent(struct word *word)
{
    word->length = 8 + rand() % (LONGEST - 7);
    for (int i = 0; i < word->length; i++)
        word->letters[i] = "etaoinshrd"[rand() % 10];
}

int main(void)
{
    for (int w = 0; w < WORDS; w++)
        invent(&dictionary[w]);
    for (int q = 0; q < QUERIES; q++)
        invent(&queries[q]);
    for (int q = 0; q < QUERIES; q++) {
        int nearest = -1, least = 2 * LONGEST;
        for (int w = 0; w < WORDS; w++) {
            int d = edit_distance(queries[q].letters, queries[q].length, dictionary[w].letters,
                                  dictionary[w].length);
            if (d < least) {
                least = d;
                nearest = w;
            }
        }
        printf("%s: %s (%d)\n", queries[q].letters, dictionary[nearest].letters, least);
    }
    return 0;
}
