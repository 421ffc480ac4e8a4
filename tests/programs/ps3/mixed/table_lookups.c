/* Interpolates readings in a calibration table, by binary search. */
#include <stdio.h>
#include <stdlib.h>
#define ENTRIES 4096
static int knots[ENTRIES], values[ENTRIES];
static int calibrate(int reading)
{
    int low = 0, high = ENTRIES - 1;
    while (high - low > 1) {
        int mid = (low + high) / 2;
        if (knots[mid] <= reading)
            low = mid;
        else
            high = mid;
    }
    return values[low] +
           (values[high] - values[low]) * (reading - knots[low]) / (knots[high] - knots[low]);
}
int main(void)
{
    size_t n = 300000;
    int *readings = malloc(n * sizeof *readings);
    for (int i = 0; i < ENTRIES; i++) {
        knots[i] = i * 60 + i * i / 1024;
        values[i] = i * 7 + i % 5;
    }
    for (size_t i = 0; i < n; i++)
        readings[i] = (unsigned)i * 2654435761u >> 14;
    for (int *r = readings; r != readings + n; r++)
        *r = calibrate(*r);
    long long sum = 0;
    for (size_t i = n; i--;)
        sum += readings[i];
    printf("%lld\n", sum);
}
