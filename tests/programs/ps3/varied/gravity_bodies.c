/* All-pairs gravity in double precision. */
#include <math.h>
#include <stdio.h>
#define N 900
struct body {
    double p[3], v[3], m;
} bodies[N];
int main(void)
{
    for (int i = 0; i < N; i++) {
        for (int k = 0; k < 3; k++)
            bodies[i].p[k] = (i * (37 + 16 * k) % 1009) / 100.0;
        bodies[i].m = 1 + i % 5;
    }
    for (int step = 0; step < 4; step++) {
        for (int i = 0; i < N; i++) {
            double a[3] = { 0, 0, 0 };
            for (int j = 0; j < N; j++) {
                if (j == i)
                    continue;
                double d[3], r2 = 0.01;
                for (int k = 0; k < 3; k++) {
                    d[k] = bodies[j].p[k] - bodies[i].p[k];
                    r2 += d[k] * d[k];
                }
                double s = bodies[j].m / (r2 * sqrt(r2));
                for (int k = 0; k < 3; k++)
                    a[k] += s * d[k];
            }
            for (int k = 0; k < 3; k++)
                bodies[i].v[k] += 0.001 * a[k];
        }
        for (int i = 0; i < N; i++)
            for (int k = 0; k < 3; k++)
                bodies[i].p[k] += 0.001 * bodies[i].v[k];
    }
    double e = 0;
    for (int i = 0; i < N; i++)
        e += bodies[i].p[0] + bodies[i].v[1];
    printf("%a\n", e);
}
