/* Records with padding, or that start as zeros, are taken apart like any other. */
#include "common.h"

enum { SETTINGS = 60, DAYS = 500 };

struct settings {
    int fast, slow;
    double stop;
};

struct result {
    int id;
    struct settings settings;
    char grade;
    double score;
    const char *note;
    short trades;
};

static double prices[DAYS];

static struct result evaluate(struct settings settings, int id)
{
    struct result result = { .id = id, .settings = settings };
    double fast = 0, slow = 0;
    for (int day = 0; day < DAYS; day++) {
        fast += (prices[day] - fast) / settings.fast;
        slow += (prices[day] - slow) / settings.slow;
        result.score += fast > slow ? prices[day] * settings.stop : -1;
        result.trades += fast > slow;
    }
    return result;
}

static void sweep(int count)
{
    struct result *results = allocate(count * sizeof *results);
    int kept = 0;
    for (int i = 0; i < count; i++) { /* parallel */
        struct settings settings = { 2 + i % 7, 3 + i % 5, 0.5 * i };
        if (settings.fast >= settings.slow)
            continue;
        results[kept++] = evaluate(settings, i);
    }
    for (int i = 0; i < kept; i++)
        printf("%d %d %a %d %d %d\n", results[i].id, results[i].settings.slow, results[i].score,
               results[i].grade, results[i].trades, !results[i].note);
}

/* What lies between the fields is copied with them. */
static void copy_all(int count)
{
    struct result *from = allocate(count * sizeof *from), *to = allocate(count * sizeof *to);
    for (size_t i = 0; i < count * sizeof *from; i++)
        ((unsigned char *)from)[i] = i * 7 % 61;
    for (int i = 0; i < count; i++) { /* parallel */
        struct result own = from[i];
        for (int k = 0; k < 50; k++)
            own.score = sqrt(own.score + k);
        to[i] = own;
    }
    show("copies", to, count * sizeof *to);
    for (int i = 0; i < count; i++) {
        struct result own = from[i];
        memset(&own, 0, sizeof own);
        own.grade = i;
        to[i] = own;
    }
    show("cleared", to, count * sizeof *to);
}

int main(void)
{
    for (int day = 0; day < DAYS; day++)
        prices[day] = day * 37 % 23;
    sweep(size(SETTINGS));
    copy_all(size(3000));
}
