/* The most likely path through a hidden Markov model. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define STATES 200
#define SYMBOLS 16
#define LENGTH 6000

static double transition[STATES][STATES], emission[STATES][SYMBOLS], score[LENGTH][STATES];
static int back[LENGTH][STATES], seen[LENGTH];

int main(void)
{
    for (int s = 0; s < STATES; s++) {
        for (int r = 0; r < STATES; r++)
            transition[s][r] = log((1 + rand() % 100) / 10000.0);
        for (int o = 0; o < SYMBOLS; o++)
            emission[s][o] = log((1 + rand() % 100) / 800.0);
    }
    for (int t = 0; t < LENGTH; t++)
        seen[t] = rand() % SYMBOLS;
    for (int s = 0; s < STATES; s++)
        score[0][s] = emission[s][seen[0]];
    for (int t = 1; t < LENGTH; t++)
        for (int s = 0; s < STATES; s++) {
            double best = -INFINITY;
            int from = 0;
            for (int r = 0; r < STATES; r++) {
                double p = score[t - 1][r] + transition[r][s];
                if (p > best) {
                    best = p;
                    from = r;
                }
            }
            score[t][s] = best + emission[s][seen[t]];
            back[t][s] = from;
        }
    int state = 0;
    unsigned path = 0;
    for (int s = 1; s < STATES; s++)
        if (score[LENGTH - 1][s] > score[LENGTH - 1][state])
            state = s;
    printf("%a\n", score[LENGTH - 1][state]);
    for (int t = LENGTH - 1; t > 0; t--) {
        path = path * 31 + state;
        state = back[t][state];
    }
    printf("%u\n", path);
}
