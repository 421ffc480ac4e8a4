// A household's optimal savings under income risk, by value function iteration on a grid.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define INCOMES 5

static double **table(int rows, int columns)
{
    double **t = malloc(rows * sizeof(double *));
    for (int r = 0; r < rows; r++)
        t[r] = calloc(columns, sizeof(double));
    return t;
}

static void free_table(double **t, int rows)
{
    for (int r = 0; r < rows; r++)
        free(t[r]);
    free(t);
}

static double utility(double consumption)
{
    return -1.0 / consumption;
}

int main(void)
{
#ifdef SMALL
    const int points = 30;
    const double tolerance = 1e-2;
#else
    const int points = 600;
    const double tolerance = 1e-6;
#endif
    const double beta = 0.93, interest = 1.04;
    const double income[INCOMES] = { 0.4, 0.7, 1.0, 1.4, 2.1 };
    double transition[INCOMES][INCOMES];
    double *assets = malloc(points * sizeof(double));
    int *policy = malloc(INCOMES * points * sizeof(int));
    double **value = table(INCOMES, points), **next = table(INCOMES, points);
    double **expected = table(INCOMES, points);
    int y, z, a, choice, iterations = 0;
    double change;

    for (y = 0; y < INCOMES; y++) {
        double total = 0;
        for (z = 0; z < INCOMES; z++)
            total += transition[y][z] = exp(-1.5 * abs(y - z));
        for (z = 0; z < INCOMES; z++)
            transition[y][z] /= total;
    }
    for (a = 0; a < points; a++)
        assets[a] = 20.0 * pow((double)a / (points - 1), 1.5);

    do {
        for (y = 0; y < INCOMES; y++)
            for (a = 0; a < points; a++) {
                expected[y][a] = 0;
                for (z = 0; z < INCOMES; z++)
                    expected[y][a] += transition[y][z] * value[z][a];
            }
        change = 0;
        for (y = 0; y < INCOMES; y++) {
            for (a = 0; a < points; a++) {
                double cash = interest * assets[a] + income[y], best = -1e300;
                int best_choice = 0;
                for (choice = 0; choice < points; choice++) {
                    if (assets[choice] >= cash)
                        break;
                    double candidate = utility(cash - assets[choice]) + beta * expected[y][choice];
                    if (candidate > best) {
                        best = candidate;
                        best_choice = choice;
                    }
                }
                next[y][a] = best;
                policy[y * points + a] = best_choice;
                if (fabs(best - value[y][a]) > change)
                    change = fabs(best - value[y][a]);
            }
        }
        double **old = value;
        value = next;
        next = old;
        iterations++;
    } while (change > tolerance);

    long choices = 0;
    for (a = 0; a < INCOMES * points; a++)
        choices += policy[a];
    printf("%d iterations, last change %a\n", iterations, change);
    printf("policy sum %ld, value of the poorest %a\n", choices, value[0][0]);
    free_table(value, INCOMES);
    free_table(next, INCOMES);
    free_table(expected, INCOMES);
    free(assets);
    free(policy);
    return 0;
}
