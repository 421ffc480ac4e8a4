/* For each word, the nearest one of a dictionary by edit distance. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LENGTH 24

struct word {
    char text[MAX_LENGTH];
    int length;
};

struct match {
    int index, distance;
};

static int min3(int a, int b, int c)
{
    int m = a < b ? a : b;
    return m < c ? m : c;
}

static int edit_distance(const struct word *a, const struct word *b)
{
    int previous[MAX_LENGTH + 1], current[MAX_LENGTH + 1];
    for (int j = 0; j <= b->length; j++)
        previous[j] = j;
    for (int i = 1; i <= a->length; i++) {
        current[0] = i;
        for (int j = 1; j <= b->length; j++)
            current[j] = min3(previous[j] + 1, current[j - 1] + 1,
                              previous[j - 1] + (a->text[i - 1] != b->text[j - 1]));
        memcpy(previous, current, (b->length + 1) * sizeof(int));
    }
    return previous[b->length];
}

static struct match nearest(const struct word *word, const struct word *dictionary, int count)
{
    struct match best = { -1, 1000 };
    for (int i = 0; i < count; i++) {
        int distance = edit_distance(word, &dictionary[i]);
        if (distance < best.distance) {
            best.index = i;
            best.distance = distance;
        }
    }
    return best;
}

static struct word *make_words(int count)
{
    struct word *words = calloc(count, sizeof *words);
    for (int i = 0; i < count; i++) {
        words[i].length = 5 + rand() % 10;
        for (int j = 0; j < words[i].length; j++)
            words[i].text[j] = 'a' + rand() % 8;
    }
    return words;
}

int main(void)
{
    int known = 500, asked = 120;
    struct word *dictionary = make_words(known), *words = make_words(asked);
    struct match *matches = malloc(asked * sizeof *matches);
    for (int i = 0; i < asked; i++)
        matches[i] = nearest(&words[i], dictionary, known);
    for (int i = 0; i < asked; i += 20)
        printf("%s %s %d\n", words[i].text, dictionary[matches[i].index].text, matches[i].distance);
    return 0;
}
