/* Large locals that fit the stack one at a time, and not together. */
#include <stdio.h>

enum { N = 650000 }; /* 5.2 MB of the usual 8 */

static double first(int seed)
{
    double a[N], sum = 0;
    for (int i = 0; i < N; i++)
        a[i] = (i ^ seed) * 0.5;
    for (int i = 0; i < N; i++)
        sum += a[(i * 7L + seed) % N];
    return sum;
}

static double second(int seed)
{
    double b[N], sum = 0;
    for (int i = 0; i < N; i++)
        b[i] = (i | seed) * 0.25;
    for (int i = 0; i < N; i++)
        sum += b[(i * 11L + seed) % N];
    return sum;
}

__attribute__((noinline)) static void in_turn(int n)
{
    double results[4];
    for (int i = 0; i < n; i++)
        results[i] = first(i) + second(i + n);
    printf("%a\n", results[n - 1]);
}

__attribute__((noinline)) static void in_the_body(int n)
{
    double results[4];
    for (int k = 0; k < n; k++) {
        double c[N];
        for (int i = 0; i < N; i++)
            c[i] = i * 0.5 + k;
        results[k] = 0;
        for (int i = 0; i < N; i++)
            results[k] += c[(i * 13L + k) % N];
    }
    printf("%a\n", results[n - 1]);
}

__attribute__((noinline)) static void side_by_side(int n)
{
    double x = first(n), y = second(n);
    printf("%a %a\n", x, y);
}

int main(int argc, char **argv)
{
    in_turn(argc + 2);
    in_the_body(argc + 2);
    side_by_side(argc);
}
