/*
 * A loop gets the cycles of its own lines, and those of the functions that it calls. The profile
 * does not say who called a function: of several callers, the one that the compiler expected to be
 * hottest gets all of its cycles, and the others get less in proportion.
 */
#include "agent/job/shares.h"

#include "api/text.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

/* Bounds the work on a forged report: loops times lines. */
#define PAIRS_MAX 2e8

struct line {
    const char *file, *function;
    double number, cycles;
};

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* Returns an object that gives each called function the highest estimate among its callers. */
static json_t *hottest_callers(const json_t *loops)
{
    json_t *hottest = json_object(), *loop, *callee;
    size_t i, j;
    json_array_foreach(loops, i, loop)
        json_array_foreach(json_object_get(loop, "calls"), j, callee)
            if (json_is_string(callee) &&
                number(loop, "share") >= number(hottest, json_string_value(callee)))
                json_object_set_new(hottest, json_string_value(callee),
                                    json_real(number(loop, "share")));
    return hottest;
}

static double loop_cycles(const json_t *loop, const GArray *lines, const json_t *hottest)
{
    json_auto_t *weights = json_object();
    size_t i;
    json_t *callee;
    json_array_foreach(json_object_get(loop, "calls"), i, callee) {
        const char *name = json_string_value(callee);
        double most = name ? number(hottest, name) : 0;
        json_object_set_new(weights, name, json_real(most > 0 ? number(loop, "share") / most : 1));
    }

    const char *file = text_of_member(loop, "file");
    double first = number(loop, "line"), last = number(loop, "end_line"), cycles = 0;
    for (i = 0; i < lines->len; i++) {
        const struct line *line = &g_array_index(lines, struct line, i);
        if (line->number >= first && line->number <= last && g_str_equal(line->file, file))
            cycles += line->cycles;
        else if (json_object_size(weights) > 0)
            cycles += line->cycles * number(weights, line->function);
    }
    return cycles;
}

static const char *function_at(const json_t *loops, const char *file, double line)
{
    size_t i;
    json_t *loop;
    json_array_foreach(loops, i, loop)
        if (line >= number(loop, "line") && line <= number(loop, "end_line") &&
            g_str_equal(text_of_member(loop, "file"), file))
            return text_of_member(loop, "function");
    return "";
}

/* The cores wait while the fabric works, and no line has that time. Kernels share it by clocks. */
static void add_kernels(GArray *lines, const json_t *profile, const json_t *loops)
{
    const json_t *fabric = json_object_get(profile, "fabric");
    const json_t *kernels = json_object_get(fabric, "kernels");
    double clocks = 0;
    size_t i;
    json_t *kernel;
    json_array_foreach(kernels, i, kernel)
        clocks += number(kernel, "clocks");
    double cycles_per_clock = number(fabric, "active_clocks") / clocks *
                              number(profile, "clock_mhz") / number(fabric, "clock_mhz");
    json_array_foreach(kernels, i, kernel) {
        struct line line = { text_of_member(kernel, "file"), NULL, number(kernel, "line"),
                             number(kernel, "clocks") * cycles_per_clock };
        line.function = function_at(loops, line.file, line.number);
        if (line.cycles > 0 && line.cycles <= (double)G_MAXINT64)
            g_array_append_val(lines, line);
    }
}

static int hotter_first(const void *a, const void *b)
{
    double left = number(*(json_t *const *)a, "share"),
           right = number(*(json_t *const *)b, "share");
    return (left < right) - (left > right);
}

json_t *shares_refine(const json_t *report, const json_t *profile)
{
    const json_t *loops = json_object_get(report, "loops");
    const json_t *rows = json_object_get(json_object_get(profile, "cache"), "lines");
    const json_t *kernels = json_object_get(json_object_get(profile, "fabric"), "kernels");
    size_t places = json_array_size(rows) + json_array_size(kernels);
    if (!loops || (double)json_array_size(loops) * (double)places > PAIRS_MAX)
        return NULL;

    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct line));
    size_t i;
    json_t *row, *loop;
    json_array_foreach(rows, i, row) {
        struct line line = { text_of_member(row, "file"), text_of_member(row, "function"),
                             number(row, "line"), number(row, "cycles") };
        g_array_append_val(lines, line);
    }
    add_kernels(lines, profile, loops);
    double total = 0;
    for (i = 0; i < lines->len; i++)
        total += g_array_index(lines, struct line, i).cycles;
    if (total <= 0)
        return NULL;

    json_auto_t *hottest = hottest_callers(loops);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    json_array_foreach(loops, i, loop) {
        json_t *copy = json_copy(loop);
        if (json_is_integer(json_object_get(loop, "end_line"))) {
            double share = MIN(loop_cycles(loop, lines, hottest) / total, 1);
            json_object_set_new(copy, "share", json_real(round(share * 1e4) / 1e4));
            json_object_set_new(copy, "share_source", json_string("profile"));
        }
        g_ptr_array_add(sorted, copy);
    }
    g_ptr_array_sort(sorted, hotter_first);

    json_t *refined = json_copy((json_t *)report), *list = json_array();
    for (i = 0; i < sorted->len; i++)
        json_array_append_new(list, sorted->pdata[i]);
    json_object_set_new(refined, "loops", list);
    return refined;
}
