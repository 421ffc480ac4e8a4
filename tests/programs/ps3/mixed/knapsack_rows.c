/* The 0/1 knapsack, with two rows that change places. */
#include <stdio.h>
#include <stdlib.h>
int main(void)
{
    int items = 200, room = 60000;
    int *old = calloc(room + 1, sizeof *old), *new = calloc(room + 1, sizeof *new);
    for (int i = 0; i < items; i++) {
        int weight = 50 + i * 7919 % 900, value = 10 + i * 104729 % 500;
        for (int c = room; c >= 0; c--) {
            new[c] = old[c];
            if (c >= weight && old[c - weight] + value > new[c])
                new[c] = old[c - weight] + value;
        }
        int *t = old;
        old = new;
        new = t;
    }
    printf("%d\n", old[room]);
}
