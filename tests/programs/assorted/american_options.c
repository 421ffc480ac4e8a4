// Prices a book of American options, with delta and vega, on Cox-Ross-Rubinstein binomial trees.
#include <math.h>
#include <stdio.h>

#ifdef SMALL
#define NUM_OPTIONS 12
#define NUM_STEPS 96
#else
#define NUM_OPTIONS 1600
#define NUM_STEPS 768
#endif

enum kind { CALL, PUT };

typedef struct {
    enum kind kind;
    double spot, strike, years, rate, yield, volatility;
    int quantity;
} Option;

typedef struct {
    double price, delta, vega;
} Greeks;

static Option book[NUM_OPTIONS];
static Greeks results[NUM_OPTIONS];

static double uniform(double low, double high)
{
    static unsigned state = 12345;
    state = state * 1664525u + 1013904223u;
    return low + (high - low) * (state >> 8) / 16777216.0;
}

static double payoff(const Option *o, double spot)
{
    double gain = o->kind == CALL ? spot - o->strike : o->strike - spot;
    return gain > 0.0 ? gain : 0.0;
}

static double tree_price(const Option *o, double *delta)
{
    double value[NUM_STEPS + 1], spot[NUM_STEPS + 1];
    const double dt = o->years / NUM_STEPS;
    const double up = exp(o->volatility * sqrt(dt)), down = 1.0 / up;
    const double p = (exp((o->rate - o->yield) * dt) - down) / (up - down);
    const double discount = exp(-o->rate * dt);

    for (int i = 0; i <= NUM_STEPS; i++) {
        spot[i] = o->spot * pow(up, 2 * i - NUM_STEPS);
        value[i] = payoff(o, spot[i]);
    }
    for (int step = NUM_STEPS - 1; step >= 0; step--) {
        for (int i = 0; i <= step; i++) {
            double hold = discount * (p * value[i + 1] + (1.0 - p) * value[i]);
            spot[i] *= up;
            value[i] = fmax(hold, payoff(o, spot[i]));
        }
        if (step == 1 && delta != NULL)
            *delta = (value[1] - value[0]) / (spot[1] - spot[0]);
    }
    return value[0];
}

int main(void)
{
    int i;
    double worth = 0, delta = 0, vega = 0;

    for (i = 0; i < NUM_OPTIONS; i++) {
        book[i].kind = i % 3 ? PUT : CALL;
        book[i].spot = uniform(60, 140);
        book[i].strike = uniform(70, 130);
        book[i].years = uniform(0.25, 3);
        book[i].rate = uniform(0.01, 0.06);
        book[i].yield = uniform(0, 0.04);
        book[i].volatility = uniform(0.15, 0.5);
        book[i].quantity = (int)uniform(-50, 100);
    }
    for (i = 0; i < NUM_OPTIONS; i++) {
        Option bumped = book[i];
        bumped.volatility += 0.01;
        results[i].price = tree_price(&book[i], &results[i].delta);
        results[i].vega = tree_price(&bumped, NULL) - results[i].price;
        worth += book[i].quantity * results[i].price;
    }
    for (i = 0; i < NUM_OPTIONS; i++) {
        delta += book[i].quantity * results[i].delta;
        vega += book[i].quantity * results[i].vega;
    }
    printf("worth %a\ndelta %a\nvega %a\n", worth, delta, vega);
    return 0;
}
