/* A segmented sieve, which counts the primes of each segment. */
#include <stdio.h>
#include <string.h>
#define SEGMENT 16384
#define SEGMENTS 400
static int primes[1000], counts[SEGMENTS];
int main(void)
{
    int found = 0;
    for (int n = 2; n * n < SEGMENT * (SEGMENTS + 1); n++) {
        int i = 0;
        while (i < found && n % primes[i])
            i++;
        if (i == found)
            primes[found++] = n;
    }
    char composite[SEGMENT];
    for (int s = 0; s < SEGMENTS; s++) {
        int low = (s + 1) * SEGMENT;
        memset(composite, 0, sizeof composite);
        for (int i = 0; i < found; i++) {
            int p = primes[i];
            for (int m = (p - low % p) % p; m < SEGMENT; m += p)
                composite[m] = 1;
        }
        for (int m = 0; m < SEGMENT; m++)
            counts[s] += !composite[m];
    }
    long total = 0;
    for (int s = 0; s < SEGMENTS; s++)
        total += counts[s];
    printf("%ld\n", total);
}
