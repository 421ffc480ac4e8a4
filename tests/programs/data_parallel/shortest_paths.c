/* All shortest paths by Floyd and Warshall, with a table of rows, and the graph's centre. */
#include <stdio.h>
#include <stdlib.h>

#define INF 1000000

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 320;
    int i, j, k;
    int **dist = (int **)malloc(n * sizeof(int *));
    for (i = 0; i < n; i++)
        dist[i] = (int *)malloc(n * sizeof(int));

    for (i = 0; i < n; i++) {
        for (j = 0; j < n; j++) {
            unsigned h = (i * 7919u + j) * 2654435761u;
            if (i == j)
                dist[i][j] = 0;
            else
                dist[i][j] = h >> 28 == 0 ? 1 + (h >> 8 & 127) : INF;
        }
    }

    for (k = 0; k < n; k++)
        for (i = 0; i < n; i++)
            for (j = 0; j < n; j++)
                if (dist[i][k] + dist[k][j] < dist[i][j])
                    dist[i][j] = dist[i][k] + dist[k][j];

    int centre = 0, radius = INF;
    for (i = 0; i < n; i++) {
        int farthest = 0;
        for (j = 0; j < n; j++)
            if (dist[i][j] > farthest)
                farthest = dist[i][j];
        if (farthest < radius) {
            radius = farthest;
            centre = i;
        }
    }
    printf("centre %d, radius %d\n", centre, radius);
    for (i = 0; i < n; i++)
        free(dist[i]);
    free(dist);
    return 0;
}
