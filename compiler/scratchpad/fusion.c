#include "compiler/scratchpad/fusion.h"

#include <math.h>

static const char *const NAMES[FUSION_COUNT] = { "each", "near", "whole", "auto" };

const char *fusion_name(enum fusion fusion)
{
    return NAMES[fusion];
}

enum fusion fusion_named(const char *name)
{
    enum fusion fusion = FUSION_EACH;
    while (fusion < FUSION_AUTO && g_strcmp0(name, NAMES[fusion]) != 0)
        fusion++;
    return fusion;
}

static struct run *run_at(const GArray *runs, guint at)
{
    return &g_array_index(runs, struct run, at);
}

static int64_t run_end(const struct run *run)
{
    return run->offset + run->bytes;
}

static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static void append(GArray *runs, const struct run *run, bool joins)
{
    if (!joins) {
        g_array_append_vals(runs, run, 1);
        return;
    }
    struct run *last = run_at(runs, runs->len - 1);
    int64_t end = MAX(run_end(last), run_end(run));
    last->useful += MIN(run->useful, end - run_end(last));
    last->bytes = end - last->offset;
}

/* No byte is fetched twice, whatever the method. */
static GArray *disjoint(const GArray *runs)
{
    g_autoptr(GArray) sorted = g_array_copy((GArray *)runs);
    g_array_sort(sorted, compare_runs);
    GArray *apart = g_array_new(FALSE, FALSE, sizeof(struct run));
    for (guint i = 0; i < sorted->len; i++) {
        struct run *run = run_at(sorted, i);
        run->useful = run->bytes;
        append(apart, run, i > 0 && run->offset < run_end(run_at(apart, apart->len - 1)));
    }
    return apart;
}

/* Sets joins[i] if, in the cheapest partition, run i shares a transfer with run i - 1. */
static void partition(const struct machine *machine, const GArray *runs, bool *joins)
{
    g_autofree double *least = g_new0(double, runs->len + 1); /* for the first so many runs */
    g_autofree guint *start = g_new0(guint, runs->len + 1);   /* of their last transfer */
    for (guint end = 1; end <= runs->len; end++) {
        least[end] = INFINITY;
        for (guint first = end; first-- > 0;) {
            int64_t bytes = run_end(run_at(runs, end - 1)) - run_at(runs, first)->offset;
            double last_ns = machine_transfer_ns(machine, (double)bytes);
            if (last_ns >= least[end])
                break;
            if (least[first] + last_ns < least[end]) {
                least[end] = least[first] + last_ns;
                start[end] = first;
            }
        }
    }
    for (guint end = runs->len; end > 0; end = start[end])
        for (guint i = start[end] + 1; i < end; i++)
            joins[i] = true;
}

GArray *fusion_apply(const struct machine *machine, enum fusion fusion, const GArray *runs)
{
    g_autoptr(GArray) apart = disjoint(runs);
    g_autofree bool *joins = g_new0(bool, apart->len + 1);
    if (fusion == FUSION_AUTO)
        partition(machine, apart, joins);
    for (guint i = 1; i < apart->len; i++) {
        int64_t gap = run_at(apart, i)->offset - run_end(run_at(apart, i - 1));
        if (fusion == FUSION_WHOLE || (fusion == FUSION_NEAR && gap < 2 * run_at(apart, i)->bytes))
            joins[i] = true;
    }
    GArray *fused = g_array_new(FALSE, FALSE, sizeof(struct run));
    for (guint i = 0; i < apart->len; i++)
        append(fused, run_at(apart, i), joins[i]);
    return fused;
}

double fusion_ns(const struct machine *machine, const GArray *runs)
{
    double ns = 0;
    for (guint i = 0; i < runs->len; i++)
        ns += machine_transfer_ns(machine, (double)run_at(runs, i)->bytes);
    return ns;
}
