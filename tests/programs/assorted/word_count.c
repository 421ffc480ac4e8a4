/* The most frequent words of a text, by way of a hash table and a sort. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1 << 16, TEXT_BYTES = 12000000 };

struct word {
    struct word *next;
    int count;
    char text[16];
};

static struct word *buckets[BUCKETS];
static int distinct;

static void count(const char *text)
{
    unsigned hash = 5381;
    for (const char *c = text; *c; c++)
        hash = hash * 33 + *c;
    struct word *word = buckets[hash % BUCKETS];
    while (word && strcmp(word->text, text) != 0)
        word = word->next;
    if (!word) {
        word = calloc(1, sizeof *word);
        strcpy(word->text, text);
        word->next = buckets[hash % BUCKETS];
        buckets[hash % BUCKETS] = word;
        distinct++;
    }
    word->count++;
}

static int by_count(const void *left, const void *right)
{
    const struct word *a = *(struct word *const *)left, *b = *(struct word *const *)right;
    return a->count != b->count ? b->count - a->count : strcmp(a->text, b->text);
}

int main(void)
{
    char *text = malloc(TEXT_BYTES + 1);
    unsigned state = 1;
    for (int i = 0; i < TEXT_BYTES; i++) {
        state = state * 1664525 + 1013904223;
        text[i] = i % 6 == 5 ? ' ' : "EeTtAaoinshr  "[(state >> 16) % 14];
    }
    text[TEXT_BYTES] = '\0';
    for (int i = 0; i < TEXT_BYTES; i++)
        if (text[i] >= 'A' && text[i] <= 'Z')
            text[i] += 'a' - 'A';
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
        count(word);
    struct word **words = malloc(distinct * sizeof *words);
    int n = 0;
    for (int b = 0; b < BUCKETS; b++)
        for (struct word *word = buckets[b]; word; word = word->next)
            words[n++] = word;
    qsort(words, n, sizeof *words, by_count);
    for (int i = 0; i < 5; i++)
        printf("%s %d\n", words[i]->text, words[i]->count);
}
