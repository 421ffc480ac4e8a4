/* Ratings predicted from those of like-minded users, by Pearson correlation. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define USERS 700
#define ITEMS 500

static int rating[USERS][ITEMS]; /* 0 if there is none */
static double mean[USERS], likeness[USERS][USERS];

static double correlate(int a, int b)
{
    double both = 0, first = 0, second = 0;
    for (int i = 0; i < ITEMS; i++)
        if (rating[a][i] && rating[b][i]) {
            double x = rating[a][i] - mean[a], y = rating[b][i] - mean[b];
            both += x * y;
            first += x * x;
            second += y * y;
        }
    return first > 0 && second > 0 ? both / sqrt(first * second) : 0;
}

static double predict(int user, int item)
{
    double sum = 0, weight = 0;
    for (int other = 0; other < USERS; other++)
        if (other != user && rating[other][item] && likeness[user][other] > 0) {
            sum += likeness[user][other] * (rating[other][item] - mean[other]);
            weight += likeness[user][other];
        }
    return mean[user] + (weight > 0 ? sum / weight : 0);
}

int main(void)
{
    for (int u = 0; u < USERS; u++) {
        int count = 0;
        for (int i = 0; i < ITEMS; i++)
            if (rand() % 4 == 0) {
                rating[u][i] = 1 + rand() % 5;
                mean[u] += rating[u][i];
                count++;
            }
        mean[u] /= count;
    }
    for (int a = 0; a < USERS; a++)
        for (int b = a + 1; b < USERS; b++)
            likeness[a][b] = likeness[b][a] = correlate(a, b);
    double error = 0;
    for (int u = 0; u < USERS; u++)
        for (int i = 0; i < ITEMS; i++)
            if (rating[u][i])
                error += fabs(predict(u, i) - rating[u][i]);
    printf("%a\n", error);
}
