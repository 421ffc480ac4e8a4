/* Prices a book of European options, day after day, and adds up its value. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define OPTIONS 1003
#else
#define OPTIONS 100003
#endif
#define DAYS 120

struct option {
    double spot, strike, rate, volatility, years;
    int is_put;
};

static double normal_cdf(double x)
{
    int negative = x < 0;
    if (negative)
        x = -x;
    double k = 1 / (1 + 0.2316419 * x);
    double series =
        k * (0.319381530 +
             k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
    double tail = 0.3989422804014327 * exp(-0.5 * x * x) * series;
    return negative ? tail : 1 - tail;
}

static double price(const struct option *o, double elapsed)
{
    double t = o->years - elapsed, spread = o->volatility * sqrt(t);
    double d1 =
        (log(o->spot / o->strike) + (o->rate + o->volatility * o->volatility / 2) * t) / spread;
    double discounted = o->strike * exp(-o->rate * t);
    double n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
    if (o->is_put)
        return discounted * (1 - n2) - o->spot * (1 - n1);
    return o->spot * n1 - discounted * n2;
}

int main(void)
{
    struct option *book = malloc(OPTIONS * sizeof *book);
    double *prices = malloc(OPTIONS * sizeof *prices), total = 0;
    if (!book || !prices)
        return 1;
    for (int i = 0; i < OPTIONS; i++)
        book[i] = (struct option){ 60 + rand() % 8000 / 100.0,  70 + rand() % 60,
                                   0.01 + rand() % 50 / 1000.0, 0.1 + rand() % 400 / 1000.0,
                                   0.5 + rand() % 300 / 100.0,  rand() % 2 };
    for (int day = 0; day < DAYS; day++) {
        for (int i = 0; i < OPTIONS; i++)
            prices[i] = price(&book[i], day / 365.0);
        for (int i = 0; i < OPTIONS; i++)
            total += prices[i];
    }
    printf("black_scholes %a\n", total);
    free(prices);
    free(book);
    return 0;
}
