/* Counts the numbers that pass Fermat's test to three bases. */
#include <stdint.h>
#include <stdio.h>
static uint32_t power(uint64_t base, uint32_t exponent, uint32_t modulus)
{
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base = base * base % modulus)
        if (exponent & 1)
            result = result * base % modulus;
    return result;
}
int main(void)
{
    int count = 0;
    for (uint32_t n = 1000001; n < 1080001; n += 2)
        count += power(2, n - 1, n) == 1 && power(3, n - 1, n) == 1 && power(5, n - 1, n) == 1;
    printf("%d\n", count);
}
