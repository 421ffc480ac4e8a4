/* The 0/1 knapsack by dynamic programming over two rows, and a power of a matrix modulo a prime. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ORDER 96
#define PRIME 4093

static int knapsack(const int *weights, const int *values, int items, int capacity)
{
    int *before = calloc(capacity + 1, sizeof(int)), *after = calloc(capacity + 1, sizeof(int));
    for (int item = 0; item < items; item++) {
        for (int room = 0; room <= capacity; room++) {
            if (weights[item] > room)
                after[room] = before[room];
            else
                after[room] = MAX(before[room], before[room - weights[item]] + values[item]);
        }
        memcpy(before, after, (capacity + 1) * sizeof(int));
    }
    int best = before[capacity];
    free(before);
    free(after);
    return best;
}

static void square(int m[ORDER][ORDER])
{
    int product[ORDER][ORDER];
    for (int i = 0; i < ORDER; i++) {
        for (int j = 0; j < ORDER; j++) {
            product[i][j] = 0;
            for (int k = 0; k < ORDER; k++)
                product[i][j] += m[i][k] * m[k][j];
            product[i][j] %= PRIME;
        }
    }
    memcpy(m, product, sizeof product);
}

int main(void)
{
    int weights[120], values[120], walks[ORDER][ORDER];
    srand(7);
    for (int i = 0; i < 120; i++) {
        weights[i] = 100 + rand() % 3000;
        values[i] = 1 + rand() % 500;
    }
    printf("best value %d\n", knapsack(weights, values, 120, 80000));

    for (int i = 0; i < ORDER; i++)
        for (int j = 0; j < ORDER; j++)
            walks[i][j] = (i * j + i + 3 * j) % 7 == 0;
    for (int i = 0; i < 8; i++)
        square(walks);
    printf("walks %d\n", walks[1][ORDER - 1]);
    return 0;
}
