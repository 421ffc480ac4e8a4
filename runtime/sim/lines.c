#include "runtime/sim/lines.h"

#include "runtime/sim/caches.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#define FOR_EACH_LINE(line)                                                                        \
    FOR_EACH_MODULE(module)                                                                        \
        for (struct sim_line *line = module->lines; line < module->lines + module->line_count;     \
             line++)

#define FOR_EACH_CALL(call)                                                                        \
    FOR_EACH_MODULE(module)                                                                        \
        for (const struct sim_call *call = module->calls;                                          \
             call < module->calls + module->call_count; call++)

#define GENERATED_PREFIX "weft_"

static bool is_narrowed;

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Returns whether the name is new to the set. */
static bool add_name(void **set, const char *name)
{
    return !tfind(name, set, compare_names) && tsearch(name, set, compare_names);
}

static void keep_name(void *name)
{
    (void)name;
}

#define FOR_EACH_OUTLINE(row)                                                                      \
    for (const struct sim_outline *row = weftsim_outline; row->function; row++)

void lines_start(void)
{
    FOR_EACH_LINE(line) {
        if (strncmp(line->function, GENERATED_PREFIX, strlen(GENERATED_PREFIX)) != 0)
            continue;
        uintptr_t nearest = 0;
        FOR_EACH_OUTLINE(row) {
            if (row->line > nearest && row->line <= line->number &&
                strcmp(row->file, line->file) == 0) {
                nearest = row->line;
                line->function = row->function;
            }
        }
    }
}

static bool has_function(const char *function)
{
    FOR_EACH_OUTLINE(row)
        if (strcmp(row->function, function) == 0)
            return true;
    FOR_EACH_LINE(line)
        if (strcmp(line->function, function) == 0)
            return true;
    return false;
}

void lines_narrow_to(const char *function)
{
    if (!has_function(function))
        machine_fail("WEFT_PROFILE_ONLY: the program has no code for a function %s", function);
    void *included = NULL;
    is_narrowed = add_name(&included, function);
    for (bool has_grown = true; has_grown;) {
        FOR_EACH_LINE(line) {
            line->excluded = true;
            for (const struct sim_line *frame = line; frame; frame = frame->inlined_at)
                if (tfind(frame->function, &included, compare_names))
                    line->excluded = false;
        }
        has_grown = false;
        FOR_EACH_CALL(call)
            has_grown |= !call->line->excluded && add_name(&included, call->callee);
        FOR_EACH_OUTLINE(row)
            has_grown |= row->callee && tfind(row->function, &included, compare_names) &&
                         add_name(&included, row->callee);
    }
    tdestroy(included, keep_name);
}

bool lines_exclude(const char *file, unsigned number)
{
    if (!is_narrowed)
        return false;
    /* The line itself may have no code left, so the nearest one before it decides. */
    const struct sim_line *nearest = NULL;
    FOR_EACH_LINE(line)
        if (line->number <= number && strcmp(line->file, file) == 0 &&
            (!nearest || line->number > nearest->number ||
             (line->number == nearest->number && !line->excluded)))
            nearest = line;
    return !nearest || nearest->excluded;
}

static int compare_places(const void *left, const void *right)
{
    const struct sim_line *a = left, *b = right;
    int order = strcmp(a->file, b->file);
    if (order == 0)
        order = (a->number > b->number) - (a->number < b->number);
    return order;
}

static int compare_costs(const void *left, const void *right)
{
    const struct sim_line *a = left, *b = right;
    return a->cycles != b->cycles ? a->cycles < b->cycles ? 1 : -1 : compare_places(a, b);
}

/* Copies a module's lines to `rows`, with what its blocks add to them. */
static void add_up_module(const struct sim_module *module, struct sim_line *rows)
{
    for (uintptr_t i = 0; i < module->line_count; i++) {
        rows[i] = module->lines[i];
        rows[i].cycles = 0;
    }
    for (uintptr_t i = 0; i < module->share_count; i++) {
        const struct sim_share *share = &module->shares[i];
        struct sim_line *row = &rows[share->line - module->lines];
        row->cycles += *share->executions * share->cycles;
        row->reads += *share->executions * share->reads;
        row->writes += *share->executions * share->writes;
    }
    for (uintptr_t i = 0; i < module->line_count; i++)
        rows[i].cycles = (rows[i].cycles + SIM_SHARE_UNIT / 2) / SIM_SHARE_UNIT +
                         module->lines[i].cycles + caches_total(&rows[i].misses).stall_cycles;
}

struct sim_line *lines_total(size_t *count)
{
    size_t all = 0;
    FOR_EACH_MODULE(module)
        all += module->line_count;
    struct sim_line *rows = machine_alloc(all * sizeof *rows), *next = rows;
    FOR_EACH_MODULE(module) {
        add_up_module(module, next);
        next += module->line_count;
    }
    qsort(rows, all, sizeof *rows, compare_places);

    *count = 0;
    for (const struct sim_line *row = rows; row < rows + all; row++) {
        if (row->excluded || !(row->cycles || row->reads || row->writes))
            continue;
        if (*count == 0 || compare_places(row, &rows[*count - 1]) != 0) {
            rows[(*count)++] = *row;
            continue;
        }
        struct sim_line *total = &rows[*count - 1];
        total->cycles += row->cycles;
        total->reads += row->reads;
        total->writes += row->writes;
        caches_add_misses(&total->misses, &row->misses);
    }
    qsort(rows, *count, sizeof *rows, compare_costs);
    return rows;
}

static int compare_callees(const void *a, const void *b)
{
    return strcmp(((const struct unpriced_call *)a)->callee,
                  ((const struct unpriced_call *)b)->callee);
}

struct unpriced_call *lines_unpriced_calls(size_t *count)
{
    void *instrumented = NULL;
    FOR_EACH_MODULE(module)
        for (uintptr_t i = 0; i < module->function_count; i++)
            add_name(&instrumented, module->functions[i]);

    struct unpriced_call *rows = machine_alloc(0);
    size_t capacity = 0;
    *count = 0;
    FOR_EACH_CALL(call) {
        if (call->priced || call->line->excluded || !*call->executions ||
            tfind(call->callee, &instrumented, compare_names))
            continue;
        rows = machine_grow(rows, &capacity, *count, sizeof *rows);
        struct unpriced_call key = { .callee = call->callee };
        struct unpriced_call *row = lsearch(&key, rows, count, sizeof key, compare_callees);
        row->count += *call->executions;
    }
    tdestroy(instrumented, keep_name);
    qsort(rows, *count, sizeof *rows, compare_callees);
    return rows;
}
