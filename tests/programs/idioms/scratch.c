/* Scratch that is filled in branches, in part, or without a known size; and a signed peak. */
#include "common.h"

enum { CELLS = 600, KINDS = 12, LINKS = 400 };

static double rates[KINDS], sources[KINDS], results[CELLS];
static int links[LINKS];

static double solve(int cell)
{
    double y = 1;
    for (int step = 0; step < 40; step++)
        for (int k = 0; k < KINDS; k++)
            y = y * 0.5 + rates[k] * sources[(k + cell) % KINDS];
    return y;
}

static void filled_in_branches(int cells)
{
    for (int k = 0; k < KINDS; k++)
        sources[k] = k;
    for (int cell = 0; cell < cells; cell++) { /* parallel */
        for (int k = 0; k < KINDS; k++) {
            if (links[k] % 3 == 0)
                rates[k] = cell;
            else if (cell % 2)
                rates[k] = exp(-k * 0.1);
            else
                rates[k] = 2;
        }
        sources[3] = cell * 0.5;
        sources[7] = 1.0 / (cell + 1);
        results[cell] = solve(cell);
    }
    show("results", results, sizeof results);
    for (int cell = 0; cell < cells; cell++) { /* serial */
        for (int k = 0; k < KINDS; k++) {
            if (links[k] % 3 == 0)
                rates[k] = cell;
            else if (cell % 50 == k)
                rates[k] = exp(-cell * 0.01);
        }
        results[cell] = solve(cell);
    }
    show("results", results, sizeof results);
    for (int cell = 0; cell < cells; cell++) { /* serial */
        sources[3] = cell;
        results[cell] = solve(cell);
        sources[7] = results[cell] * 1e-9;
    }
    show("results", results, sizeof results);
    show("sources", sources, sizeof sources);
}

static void sets_one_bit_in_branches(int cells)
{
    static struct {
        unsigned is_on : 1, weight : 31;
    } gates[KINDS];
    for (int k = 0; k < KINDS; k++)
        gates[k].weight = links[k] + 1;
    for (int cell = 0; cell < cells; cell++) { /* serial */
        for (int k = 0; k < KINDS; k++) {
            if ((cell + links[k]) % 3)
                gates[k].is_on = 1;
            else
                gates[k].is_on = 0;
        }
        double y = 0;
        for (int step = 0; step < 40; step++)
            for (int k = 0; k < KINDS; k++)
                y = y * 0.5 + gates[k].is_on * gates[k].weight;
        results[cell] = y;
    }
    show("results", results, sizeof results);
    show("gates", gates, sizeof gates);
}

/* The two loops may be tasks, and the first must leave the second's half alone. */
static void shares_an_array(void)
{
    static double state[2 * KINDS];
    for (int cell = 0; cell < CELLS; cell++) { /* parallel */
        state[2] = cell;
        double y = 1;
        for (int step = 0; step < 400; step++)
            for (int k = 0; k < KINDS; k++)
                y = y * 0.5 + state[k];
        results[cell] = y;
    }
    for (int step = 0; step < 300; step++)
        for (int k = KINDS; k < 2 * KINDS; k++)
            state[k] = state[k] * 0.5 + sqrt(state[k] + step);
    show("results", results, sizeof results);
    show("state", state, sizeof state);
}

static void visit_all(char *seen, int count, int cells)
{
    for (int cell = 0; cell < cells; cell++) { /* parallel */
        int found = 0;
        for (int i = 0; i < count; i++)
            seen[i] = 0;
        for (int i = cell % 7; i < LINKS; i += 1 + found % 3)
            if (!seen[links[i]]++)
                found += links[i];
        results[cell] = found;
    }
    show("results", results, sizeof results);
}

static void peaks(int cells)
{
    float peak = -0.5F;
    int where = -1;
    for (int cell = 0; cell < cells; cell++) /* parallel */
        for (int k = 0; k < LINKS; k++) {
            float value = (float)((links[k] * 31 + cell) % 401 - 200);
            if (fabsf(value) > fabsf(peak)) {
                peak = value;
                where = cell * LINKS + k;
            }
        }
    printf("%a %d\n", peak, where);
}

int main(void)
{
    for (int i = 0; i < LINKS; i++)
        links[i] = i * i % 97;
    filled_in_branches(size(CELLS));
    sets_one_bit_in_branches(size(CELLS));
    shares_an_array();
    char *seen = allocate(size(100));
    for (int round = 0; round < size(3); round++)
        visit_all(seen, round == 1 ? 90 : 97, size(CELLS));
    show("seen", seen, 100);
    peaks(size(CELLS));
}
