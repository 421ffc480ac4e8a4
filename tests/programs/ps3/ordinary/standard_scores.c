/* Scales each column of a table to mean 0 and deviation 1, and counts the rows that stand out. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void standardize(int rows, int columns, double table[rows][columns])
{
    for (int j = 0; j < columns; j++) {
        double mean = 0, variance = 0;
        for (int i = 0; i < rows; i++)
            mean += table[i][j];
        mean /= rows;
        for (int i = 0; i < rows; i++)
            variance += (table[i][j] - mean) * (table[i][j] - mean);
        double deviation = sqrt(variance / rows);
        for (int i = 0; i < rows; i++)
            table[i][j] = (table[i][j] - mean) / deviation;
    }
}

static int count_outliers(int rows, int columns, double table[rows][columns], double limit)
{
    int count = 0;
    for (int i = 0; i < rows; i++) {
        double squares = 0;
        for (int j = 0; j < columns; j++)
            squares += table[i][j] * table[i][j];
        if (squares > limit * columns)
            count++;
    }
    return count;
}

int main(void)
{
    int rows = 4000, columns = 120;
    double(*table)[columns] = malloc(rows * sizeof *table);
    if (!table)
        return 1;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            table[i][j] = (i * 131 + j * j * 17 + i * j) % 1009 * (j + 1) * 0.01;
    standardize(rows, columns, table);
    printf("%d outliers, %.12f\n", count_outliers(rows, columns, table, 1.1), table[77][33]);
    free(table);
    return 0;
}
