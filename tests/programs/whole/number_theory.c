/* Counts primes by trial division and by Fermat's test, and finds the longest Collatz chain. */
#include <stdbool.h>
#include <stdio.h>

#ifdef SMALL
#define LIMIT 5001
#else
#define LIMIT 1500001
#endif

typedef unsigned long long u64;

static bool is_prime(int n)
{
    if (n % 2 == 0)
        return n == 2;
    for (int d = 3; d * d <= n; d += 2)
        if (n % d == 0)
            return false;
    return n > 1;
}

static u64 power_mod(u64 base, u64 exponent, u64 modulus)
{
    u64 result = 1;
    for (; exponent; exponent >>= 1) {
        if (exponent & 1)
            result = result * base % modulus;
        base = base * base % modulus;
    }
    return result;
}

static int chain_length(u64 n)
{
    int steps = 0;
    while (n != 1) {
        n = n % 2 ? 3 * n + 1 : n / 2;
        steps++;
    }
    return steps;
}

int main(void)
{
    int primes = 0, probable = 0, longest = 0, start = 0;
    for (int n = 2; n < LIMIT; n++)
        if (is_prime(n))
            primes++;
    for (int n = 3; n < LIMIT; n++)
        probable += power_mod(2, n - 1, n) == 1;
    for (int n = 1; n < LIMIT; n++) {
        int length = chain_length(n);
        if (length > longest) {
            longest = length;
            start = n;
        }
    }
    printf("number_theory %d %d %d %d\n", primes, probable, start, longest);
    return 0;
}
