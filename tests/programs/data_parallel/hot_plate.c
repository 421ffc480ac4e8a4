/* Jacobi's iteration for the temperature of a plate, until it hardly changes. */
#include <math.h>
#include <stdio.h>

#define ROWS 100
#define COLS 150

float plate[ROWS + 2][COLS + 2], previous[ROWS + 2][COLS + 2];

void initialize(void)
{
    for (int i = 0; i <= ROWS + 1; i++)
        previous[i][COLS + 1] = 100.0f / ROWS * i;
    for (int j = 0; j <= COLS + 1; j++)
        previous[ROWS + 1][j] = 100.0f / COLS * j;
}

int main(void)
{
    int i, j, iteration = 0;
    float change = 100;

    initialize();
    while (change > 0.4f && iteration < 1000) {
        for (i = 1; i <= ROWS; i++)
            for (j = 1; j <= COLS; j++)
                plate[i][j] = 0.25f * (previous[i + 1][j] + previous[i - 1][j] +
                                       previous[i][j + 1] + previous[i][j - 1]);
        change = 0;
        for (i = 1; i <= ROWS; i++) {
            for (j = 1; j <= COLS; j++) {
                change = fmaxf(fabsf(plate[i][j] - previous[i][j]), change);
                previous[i][j] = plate[i][j];
            }
        }
        if (++iteration % 20 == 0)
            printf("iteration %d: %f\n", iteration, plate[ROWS - 3][COLS - 3]);
    }
    printf("%d iterations, last change %f\n", iteration, change);
    return 0;
}
