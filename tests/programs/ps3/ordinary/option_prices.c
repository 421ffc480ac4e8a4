/* Prices a book of American puts on binomial trees. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LEVELS 96

typedef struct {
    double spot, strike, years, volatility;
    double price;
} Option;

static double american_put(const Option *option, double rate)
{
    double value[LEVELS + 1], stock[LEVELS + 1];
    double dt = option->years / LEVELS;
    double up = 1 + option->volatility * sqrt(dt), down = 1 / up;
    double growth = 1 + rate * dt, p = (growth - down) / (up - down);

    stock[0] = option->spot;
    for (int i = 0; i < LEVELS; i++)
        stock[0] *= down;
    for (int i = 1; i <= LEVELS; i++)
        stock[i] = stock[i - 1] * up * up;
    for (int i = 0; i <= LEVELS; i++)
        value[i] = option->strike > stock[i] ? option->strike - stock[i] : 0;
    for (int level = LEVELS - 1; level >= 0; level--)
        for (int i = 0; i <= level; i++) {
            double held = (p * value[i + 1] + (1 - p) * value[i]) / growth;
            stock[i] *= up;
            double used = option->strike - stock[i];
            value[i] = used > held ? used : held;
        }
    return value[0];
}

int main(void)
{
    int count = 600;
    Option *book = malloc(count * sizeof *book);
    if (!book)
        return 1;
    for (int i = 0; i < count; i++) {
        book[i].spot = 80 + i % 41;
        book[i].strike = 90 + i % 23;
        book[i].years = 0.25 * (1 + i % 8);
        book[i].volatility = 0.1 + 0.01 * (i % 30);
    }
    for (int i = 0; i < count; i++)
        book[i].price = american_put(&book[i], 0.03);
    double total = 0;
    for (int i = 0; i < count; i++)
        total += book[i].price;
    printf("%.10f\n", total);
    free(book);
    return 0;
}
