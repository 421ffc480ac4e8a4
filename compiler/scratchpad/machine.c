#include "compiler/scratchpad/machine.h"
#include "compiler/ir/arena.h"

#include <math.h>

static const char GROUP[] = "scratchpad";

static double number(GKeyFile *file, const char *key, GError **error)
{
    return *error ? 0 : g_key_file_get_double(file, GROUP, key, error);
}

static bool flag(GKeyFile *file, const char *key, GError **error)
{
    return !*error && g_key_file_get_boolean(file, GROUP, key, error);
}

static const double *numbers(GKeyFile *file, const char *key, gsize *length, GError **error)
{
    g_autofree double *list =
        *error ? NULL : g_key_file_get_double_list(file, GROUP, key, length, error);
    return list ? arena_copy(list, *length * sizeof *list) : NULL;
}

static bool rises(const double *values, gsize length)
{
    for (gsize i = 1; i < length; i++)
        if (values[i] <= values[i - 1])
            return false;
    return length >= 2;
}

static int positive(GKeyFile *file, const char *group, const char *key, GError **error)
{
    int value = *error ? 1 : g_key_file_get_integer(file, group, key, error);
    if (!*error && value <= 0)
        g_set_error(error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_INVALID_VALUE,
                    "%s of [%s] must be above 0", key, group);
    return MAX(value, 1);
}

/* The shape and the times of the memory are the simulator's. The table holds cycles. */
static const struct machine *load_paged(const struct target *target, GError **error)
{
    static const char cache[] = "simulator.cache", memory[] = "simulator.scima";
    GKeyFile *file = target->file;
    GError *fault = NULL;
    struct machine *machine = NEW(struct machine);
    machine->has_exact_float = true;
    machine->line_bytes = positive(file, cache, "line_bytes", &fault);
    machine->ways = positive(file, cache, "l1_ways", &fault);
    machine->chip_bytes = positive(file, cache, "l1_bytes", &fault);
    machine->way_bytes = machine->chip_bytes / machine->ways;
    machine->data_bytes = machine->chip_bytes - machine->way_bytes;
    machine->max_transfer_bytes = machine->page_bytes =
        positive(file, memory, "page_bytes", &fault);
    machine->bytes_per_cycle = positive(file, memory, "bytes_per_cycle", &fault);
    machine->latency_cycles = g_key_file_get_integer(file, memory, "latency_cycles", NULL);
    machine->miss_cycles =
        machine->latency_cycles + ceil(machine->line_bytes / machine->bytes_per_cycle);
    machine->control_cycles = number(file, "control_cycles", &fault);
    machine->stream_cycles = number(file, "stream_cycles", &fault);
    machine->window_cycles = number(file, "window_cycles", &fault);
    machine->issue_cycles = number(file, "issue_cycles", &fault);
    machine->cycles_per_ns = 1;
    machine->latency_ns = machine->latency_cycles;
    double sizes[] = { 0, machine->page_bytes };
    double times[] = { machine->window_cycles,
                       machine->window_cycles + sizes[1] / machine->bytes_per_cycle };
    machine->table_bytes = arena_copy(sizes, sizeof sizes);
    machine->table_ns = arena_copy(times, sizeof times);
    machine->table_length = G_N_ELEMENTS(sizes);
    if (!fault)
        return machine;
    g_propagate_error(error, fault);
    return NULL;
}

const struct machine *machine_load(const struct target *target, GError **error)
{
    if (target->scratchpad_beside_cache)
        return load_paged(target, error);
    GKeyFile *file = target->file;
    GError *fault = NULL;
    gsize sizes = 0, times = 0;
    struct machine *machine = NEW(struct machine);
    machine->has_exact_float = flag(file, "exact_float", &fault);
    machine->control_core_helps = flag(file, "control_core_helps", &fault);
    machine->code_bytes = (int64_t)number(file, "code_bytes", &fault);
    machine->stack_bytes = (int64_t)number(file, "stack_bytes", &fault);
    machine->data_bytes = target->scratchpad_bytes - machine->code_bytes - machine->stack_bytes;
    machine->cycles_per_ns = number(file, "clock_mhz", &fault) / 1000;
    machine->max_transfer_bytes = (int)number(file, "max_transfer_bytes", &fault);
    machine->table_bytes = numbers(file, "transfer_bytes", &sizes, &fault);
    machine->table_ns = numbers(file, "transfer_ns", &times, &fault);
    machine->table_length = (int)sizes;
    machine->list_element_ns = number(file, "list_element_ns", &fault);
    machine->latency_ns = number(file, "latency_ns", &fault);
    machine->control_cycles = number(file, "control_cycles", &fault);
    machine->slowdown = number(file, "slowdown", &fault);
    machine->divide_cycles = number(file, "divide_cycles", &fault);
    machine->double_cycles = number(file, "double_cycles", &fault);
    machine->cached_access_cycles = number(file, "cached_access_cycles", &fault);
    machine->stream_cycles = number(file, "stream_cycles", &fault);
    machine->start_cycles = number(file, "start_cycles", &fault);
    machine->flushes_denormals = g_key_file_get_boolean(file, GROUP, "flushes_denormals", NULL);
    machine->vectorizes = g_key_file_get_boolean(file, GROUP, "vectorizes", NULL);
    machine->keeps_windows = g_key_file_get_boolean(file, GROUP, "keeps_windows", NULL);
    machine->profiles_plans = g_key_file_get_boolean(file, GROUP, "profiles_plans", NULL);
    machine->tile_cycles = g_key_file_get_double(file, GROUP, "tile_cycles", NULL);
    machine->cache_hit_cycles = g_key_file_get_double(file, GROUP, "cache_hit_cycles", NULL);
    machine->refetch_cycles = g_key_file_get_double(file, GROUP, "refetch_cycles", NULL);
    if (!fault &&
        (sizes != times || !rises(machine->table_bytes, sizes) || machine->max_transfer_bytes <= 0))
        g_set_error(&fault, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_INVALID_VALUE,
                    "[scratchpad] needs a positive max_transfer_bytes, two or more rising "
                    "transfer_bytes, and as many transfer_ns");
    if (!fault)
        return machine;
    g_propagate_error(error, fault);
    return NULL;
}

static double interpolate(const struct machine *machine, double bytes)
{
    const double *size = machine->table_bytes, *ns = machine->table_ns;
    int at = 0;
    while (at + 2 < machine->table_length && size[at + 1] < bytes)
        at++;
    double part = (MAX(bytes, size[0]) - size[at]) / (size[at + 1] - size[at]);
    return ns[at] + part * (ns[at + 1] - ns[at]);
}

double machine_transfer_ns(const struct machine *machine, double bytes)
{
    double full = floor(bytes / machine->max_transfer_bytes);
    double rest = bytes - full * machine->max_transfer_bytes;
    return full * interpolate(machine, machine->max_transfer_bytes) +
           (rest > 0 ? interpolate(machine, rest) : 0);
}
