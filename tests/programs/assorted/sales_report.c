// Runs filter, group-by and hash-join queries over a table of order lines.
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
#define N_LINES 6000
#define N_CUSTOMERS 200
#else
#define N_LINES 2500000
#define N_CUSTOMERS 30000
#endif
#define N_REGIONS 25
#define N_SLOTS 65536
#define N_QUARTERS 8

struct order_line {
    uint32_t customer;
    int32_t cents;
    uint16_t day;
    uint8_t quantity, discount, tax, status;
};

struct customer {
    uint32_t key; /* 0 marks an empty slot */
    uint8_t region;
};

struct summary {
    int64_t count, quantity, revenue;
    int32_t largest;
};

static struct customer table[N_SLOTS];

static uint32_t mix(uint32_t x)
{
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

static struct customer *find_slot(uint32_t key)
{
    uint32_t slot = mix(key) % N_SLOTS;
    while (table[slot].key != 0 && table[slot].key != key)
        slot = (slot + 1) % N_SLOTS;
    return &table[slot];
}

static int64_t net_price(const struct order_line *line)
{
    return (int64_t)line->cents * line->quantity * (100 - line->discount) * (100 + line->tax) /
           10000;
}

static bool in_period(const struct order_line *line, int from, int to)
{
    return line->day >= from && line->day < to;
}

static void summarize_by_status(const struct order_line *lines, size_t n, int until,
                                struct summary out[4])
{
    memset(out, 0, 4 * sizeof *out);
    for (const struct order_line *line = lines; line != lines + n; line++) {
        if (line->day > until)
            continue;
        struct summary *s = &out[line->status];
        s->count++;
        s->quantity += line->quantity;
        s->revenue += net_price(line);
        if (line->cents > s->largest)
            s->largest = line->cents;
    }
}

static int64_t lost_to_discounts(const struct order_line *lines, size_t n, int from, int to)
{
    int64_t lost = 0;
    for (size_t i = 0; i < n; i++)
        if (in_period(&lines[i], from, to) && lines[i].discount >= 5 && lines[i].quantity < 24)
            lost += (int64_t)lines[i].cents * lines[i].discount;
    return lost / 100;
}

static void revenue_by_region(const struct order_line *lines, size_t n, int from, int to,
                              int64_t *revenue)
{
    for (size_t i = 0; i < n; i++) {
        if (!in_period(&lines[i], from, to))
            continue;
        const struct customer *c = find_slot(lines[i].customer);
        if (c->key)
            revenue[c->region] += net_price(&lines[i]);
    }
}

int main(void)
{
    struct order_line *lines = malloc(N_LINES * sizeof *lines);
    if (!lines) {
        perror("malloc");
        return 1;
    }
    for (uint32_t c = 1; c <= N_CUSTOMERS; c++)
        *find_slot(c * 7) = (struct customer){ c * 7, mix(c) % N_REGIONS };
    for (uint32_t i = 0; i < N_LINES; i++) {
        uint32_t a = mix(2 * i + 1), b = mix(2 * i + 2);
        lines[i].customer = (1 + a % (N_CUSTOMERS + 20)) * 7;
        lines[i].cents = 100 + b % 90000;
        lines[i].day = (a >> 12) % (N_QUARTERS * 91);
        lines[i].quantity = 1 + (b >> 20) % 50;
        lines[i].discount = (a >> 24) % 11;
        lines[i].tax = (b >> 8) % 9;
        lines[i].status = b >> 30;
    }
    for (int q = 0; q < N_QUARTERS; q++) {
        struct summary groups[4];
        int64_t revenue[N_REGIONS] = { 0 };
        uint64_t check = 0;
        summarize_by_status(lines, N_LINES, (q + 1) * 91, groups);
        revenue_by_region(lines, N_LINES, q * 91, (q + 1) * 91, revenue);
        for (int s = 0; s < 4; s++)
            check = check * 131 + groups[s].count + groups[s].quantity + groups[s].revenue +
                    groups[s].largest;
        for (int r = 0; r < N_REGIONS; r++)
            check = check * 131 + revenue[r];
        printf("Q%d: discounts %" PRId64 ", checksum %016" PRIx64 "\n", q + 1,
               lost_to_discounts(lines, N_LINES, q * 91, (q + 1) * 91), check);
    }
    free(lines);
    return 0;
}
