/* A constructor that returns NULL for bad input has not run out of memory: all that comes before
 * the exit must have happened, and nothing after it. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 4000 };
static int results[N];

static int *make(int id)
{
    if (id % 1000 == 999)
        return NULL;
    int *made = malloc(sizeof *made);
    *made = id;
    return made;
}

static void show(void)
{
    int count = 0;
    for (int i = 0; i < N; i++)
        count += results[i] != 0;
    printf("%d done\n", count);
}

int main(void)
{
    atexit(show);
    for (int i = 0; i < N; i++) {
        int *item = make(i);
        if (!item) {
            printf("item %d is bad\n", i);
            exit(2);
        }
        unsigned x = *item;
        for (int k = 0; k < 500; k++)
            x = x * x + 1;
        results[i] = x | 1;
        free(item);
    }
}
