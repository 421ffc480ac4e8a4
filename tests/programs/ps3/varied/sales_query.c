/* Filters a table of records and sums it by region, for a series of queries. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
struct sale {
    int32_t day, cents;
    uint8_t region, discount;
    int16_t quantity;
};
int main(void)
{
    size_t n = 400000;
    struct sale *sales = malloc(n * sizeof *sales);
    for (size_t i = 0; i < n; i++) {
        uint32_t h = (uint32_t)i * 2654435761u;
        sales[i] = (struct sale){ h % 1000, h >> 18, h >> 9 & 15, h >> 5 & 7, 1 + (h >> 13 & 31) };
    }
    for (int q = 0; q < 12; q++) {
        long long revenue[16] = { 0 };
        int rows = 0, largest = 0;
        for (const struct sale *s = sales; s < sales + n; s++) {
            if (s->day < q * 50 || s->day >= q * 50 + 365 || s->quantity > 24)
                continue;
            revenue[s->region] += (long long)s->cents * s->quantity * (100 - s->discount);
            rows++;
            if (s->cents > largest)
                largest = s->cents;
        }
        printf("%d %d %lld %lld\n", rows, largest, revenue[q], revenue[15]);
    }
}
