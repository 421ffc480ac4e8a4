/* Serial loops around short parallel ones. */
#include "common.h"

enum { SAMPLES = 400, SLOTS = 900 };

static struct slot {
    short keys[3];
    int hits;
    double weight;
} slots[SLOTS];

static int matches(const struct slot *slot, const char *present)
{
    int i = 0;
    while (i < 3 && present[slot->keys[i]])
        i++;
    return i;
}

static void count(int samples, int first, int end)
{
    for (int t = 0; t < samples; t++) { /* serial */
        char present[64] = { 0 };
        if (t % 7 == 3)
            continue;
        for (int i = 0; i < 20; i++)
            present[(t * 31 + i * i) % 64] = 1;
        for (int c = first; c < end; c++) { /* parallel */
            slots[c].hits += matches(&slots[c], present) == 3;
            slots[c].weight = slots[c].weight * 0.5 + t;
        }
    }
    show("slots", slots, sizeof slots);
}

/* In these, the rest of the outer loop sees what the inner one has done. */
static void feed_back(int samples, int end)
{
    static const char all[64] = { 1, 1, 0, 1 };
    long total = 0;
    for (int t = 0; t < samples; t++) {
        double seen = slots[t * 13 % SLOTS].weight;
        for (int c = 0; c < end; c++)
            slots[c].weight += seen / (1000 + matches(&slots[c], all));
    }
    for (int t = 0; t < samples; t++) {
        int found[SLOTS];
        for (int c = 0; c < end; c++)
            found[c] = slots[c].hits += matches(&slots[c], all);
        if (found[t] % 97 == 0 && t > 100)
            break;
    }
    for (int t = 0; t < samples; t++) {
        total += t;
        for (int c = 0; c < end; c++)
            slots[c].hits ^= t * matches(&slots[c], all);
    }
    printf("%ld\n", total);
    show("slots", slots, sizeof slots);
}

int main(void)
{
    for (int c = 0; c < SLOTS; c++)
        for (int i = 0; i < 3; i++)
            slots[c].keys[i] = (short)((c * (i + 5) + i) % 64);
    count(size(SAMPLES), size(3), size(SLOTS));
    count(size(SAMPLES), size(5), size(2));
    feed_back(size(SAMPLES), size(SLOTS));
}
