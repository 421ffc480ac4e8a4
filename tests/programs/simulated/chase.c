/* A walk in random order over nodes from malloc, of which L1 holds a good part. */
#include <stdio.h>
#include <stdlib.h>
#ifndef HOPS
#define HOPS 2000000
#endif
enum { NODES = 2000 };

struct node {
    struct node *next[2];
    long value[3];
};

int main(void)
{
    static struct node *nodes[NODES];
    unsigned random = 1;
    for (int i = 0; i < NODES; i++)
        nodes[i] = malloc(sizeof **nodes);
    for (int i = 0; i < NODES; i++) {
        random = random * 1664525 + 1013904223;
        *nodes[i] =
            (struct node){ { nodes[(random >> 8) % NODES], nodes[(i + 761) % NODES] }, { i } };
    }
    long sum = 0;
    const struct node *node = nodes[0];
    for (long hop = 0; hop < HOPS; hop++) {
        random = random * 1664525 + 1013904223;
        sum += node->value[0];
        node = node->next[random >> 31];
    }
    printf("%ld\n", sum);
    return 0;
}
