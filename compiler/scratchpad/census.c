#include "compiler/scratchpad/census.h"

#include "compiler/analysis/pointsto.h"
#include "compiler/plan/cost.h"
#include "compiler/scratchpad/census_sweeps.h"
#include "compiler/scratchpad/stager.h"

#include <math.h>

enum { UNKNOWN_CHIPS = 4 }; /* the size of an array of which nothing is known */

static double extent_of(const struct census *census, const struct access *access)
{
    const struct var *object = access->address.object;
    double bytes = object && object->type->size > 0
                       ? (double)object->type->size
                       : (double)(UNKNOWN_CHIPS * census->machine->chip_bytes);
    g_autoptr(GPtrArray) hopes = g_ptr_array_new();
    struct bounds bounds = region_footprint(census->region, access, hopes);
    int64_t span;
    if (poly_is_constant(poly_sub(bounds.high, bounds.low), &span) && span >= 0)
        return fmin(bytes, (double)span + 1);
    return bytes;
}

static struct sweep *sweep_new(const struct census *census, const struct access *access,
                               struct address address)
{
    struct sweep *sweep = NEW(struct sweep);
    sweep->constants = g_array_new(FALSE, FALSE, sizeof(double));
    sweep->lvalues = g_ptr_array_new();
    sweep->size = access->size ? fmax(1, poly_likely_value(access->size, GUESSED_FACTOR)) : 1;
    sweep->executions = 1;
    for (const struct scope *scope = access->scope; scope && sweep->depth < MAX_DEPTH;
         scope = scope->outer) {
        if (!stmt_is_loop(scope->stmt))
            continue;
        struct level level = { scope->stmt, fmax(1, cost_trips(scope->stmt)),
                               stride_in_loop(census->region, access->scope, scope, address) };
        sweep->regular_depth += sweep->regular_depth == sweep->depth && !isnan(level.stride);
        sweep->levels[sweep->depth++] = level;
        sweep->executions *= level.trips;
    }
    if (sweep->regular_depth < sweep->depth)
        sweep->extent = extent_of(census, access);
    return sweep;
}

/* A hint names a variable, which may be a parameter that has been inlined away. */
static bool is_about(const struct array_hint *hint, const struct access *access, const char *name)
{
    if (g_str_equal(hint->var->name, name))
        return true;
    const struct object_set *targets =
        hint->var->type->kind == TYPE_POINTER ? pointsto_targets(expr_var(hint->var)) : NULL;
    return targets && !targets->unknown &&
           pointsto_overlap(targets, pointsto_storage(access->lvalue));
}

static void take_hints(struct array_use *array, const struct access *access)
{
    for (const struct scope *scope = access->scope; scope; scope = scope->outer) {
        const struct source_loop *origin = scope->stmt->origin;
        for (guint i = 0; origin && origin->hints && i < origin->hints->len; i++) {
            const struct array_hint *hint = origin->hints->pdata[i];
            if (!array->is_hinted && is_about(hint, access, array->name)) {
                array->is_hinted = true;
                array->is_reused = hint->is_reused;
            }
        }
    }
}

/* The rows of a table of pointers go by the table's name. */
static const char *name_of(const struct census *census, struct address address)
{
    struct expr *base = address.base;
    if (base->kind == EXPR_INDEX)
        return arena_printf("%s[]", name_of(census, address_of_lvalue(base, NULL)));
    bool is_loaded_row = base->kind == EXPR_VAR && base->var->is_hoisted &&
                         g_hash_table_contains(census->region->declared, base->var);
    return arena_printf("%s%s", address_name(address), is_loaded_row ? "[]" : "");
}

static struct array_use *array_of(struct census *census, struct address address)
{
    const char *name = name_of(census, address);
    FOR_EACH(struct array_use, array, census->arrays)
        if (array->address.base == address.base ||
            (g_str_has_suffix(name, "[]") && g_str_equal(array->name, name)))
            return array;
    struct array_use array = { .address = address, .name = name, .is_scalar = true };
    g_ptr_array_add(census->arrays, arena_copy(&array, sizeof array));
    return census->arrays->pdata[census->arrays->len - 1];
}

static void add_constant(struct sweep *sweep, double constant)
{
    guint at = 0;
    while (at < sweep->constants->len && g_array_index(sweep->constants, double, at) < constant)
        at++;
    if (at == sweep->constants->len || g_array_index(sweep->constants, double, at) != constant)
        g_array_insert_val(sweep->constants, at, constant);
}

static void add_access(struct census *census, const struct access *access)
{
    const struct scope *loop = access->scope;
    while (loop && !stmt_is_loop(loop->stmt))
        loop = loop->outer;
    if (!loop || access->lvalue->kind == EXPR_STRING)
        return;
    struct address address = access->address;
    g_autoptr(GPtrArray) hopes = g_ptr_array_new();
    if (address.offset)
        address = address_of_lvalue(region_expand(census->region, access->lvalue), hopes);
    struct array_use *array = array_of(census, access->address);
    take_hints(array, access);
    int64_t constant = address.offset ? poly_constant_part(address.offset) : 0;
    struct poly *moving = poly_plus(address.offset, -constant);
    struct sweep *sweep = NULL;
    FOR_EACH(struct sweep, known, census->sweeps)
        if (known->array == array && known->levels[0].loop == loop->stmt && moving &&
            known->moving && poly_equal(known->moving, moving))
            sweep = known;
    if (!sweep) {
        sweep = sweep_new(census, access, address);
        sweep->array = array;
        sweep->moving = moving;
        g_ptr_array_add(census->sweeps, sweep);
    }
    add_constant(sweep, (double)constant);
    g_ptr_array_add(sweep->lvalues, access->lvalue);
}

double census_iteration_bytes(const struct census *census, const struct stmt *loop)
{
    return sweeps_iteration_total(census, loop, sweep_touched_bytes, NULL);
}

double census_bytes(const struct census *census)
{
    double bytes = 0;
    FOR_EACH(struct array_use, array, census->arrays)
        bytes += array->bytes;
    return bytes;
}

bool census_repeats(const struct census *census, const struct stmt *loop)
{
    FOR_EACH(struct sweep, sweep, census->sweeps) {
        int level = sweep_level_of(sweep, loop);
        if (level > 0 && level < sweep->regular_depth && sweep->levels[level].stride > 0)
            return false;
    }
    return true;
}

static enum pattern pattern_of(const struct sweep *sweep)
{
    int level = sweep_moving_level(sweep);
    double stride = level < sweep->depth ? sweep->levels[level].stride : 0, covered = 0;
    if (isnan(stride))
        return PATTERN_IRREGULAR;
    const double *constants = &g_array_index(sweep->constants, double, 0);
    for (guint i = 0; i < sweep->constants->len && constants[i] < constants[0] + stride; i++)
        covered += sweep->size;
    return covered >= stride ? PATTERN_CONTIGUOUS : PATTERN_STRIDED;
}

static bool has_reuse(const struct sweep *sweep)
{
    struct reach reach = sweep_reach(sweep, sweep->regular_depth, 0);
    double bytes = reach.run * reach.runs;
    for (int i = sweep->regular_depth; i < sweep->depth; i++)
        bytes = fmin(bytes * (sweep->levels[i].stride == 0 ? 1 : sweep->levels[i].trips),
                     sweep->extent);
    return sweep->executions * sweep->size >= 2 * bytes;
}

/* By its busiest sweep. */
static void classify(const struct census *census, struct array_use *array)
{
    const struct sweep *busiest = NULL;
    FOR_EACH(struct sweep, sweep, census->sweeps) {
        if (sweep->array != array)
            continue;
        if (!busiest || sweep->executions > busiest->executions)
            busiest = sweep;
        array->bytes = fmax(array->bytes, sweep_touched_bytes(census, sweep, sweep->depth));
        array->is_scalar &= sweep_moving_level(sweep) == sweep->depth;
    }
    g_assert(busiest);
    array->pattern = pattern_of(busiest);
    if (!array->is_hinted)
        array->is_reused = has_reuse(busiest);
}

int array_class(const struct array_use *array)
{
    return 1 + (int)array->pattern + (array->is_reused ? 3 : 0);
}

struct census *census_new(const struct machine *machine, struct stmt *nest)
{
    struct census *census = g_new(struct census, 1);
    *census = (struct census){ machine, region_new(nest), g_ptr_array_new(), g_ptr_array_new() };
    FOR_EACH(struct access, access, census->region->accesses)
        add_access(census, access);
    FOR_EACH(struct array_use, array, census->arrays)
        classify(census, array);
    return census;
}

void census_free(struct census *census)
{
    FOR_EACH(struct sweep, sweep, census->sweeps) {
        g_array_unref(sweep->constants);
        g_ptr_array_unref(sweep->lvalues);
    }
    region_free(census->region);
    g_ptr_array_unref(census->arrays);
    g_ptr_array_unref(census->sweeps);
    g_free(census);
}

const struct array_use *census_array(const struct census *census, const struct expr *lvalue)
{
    FOR_EACH(struct sweep, sweep, census->sweeps)
        if (g_ptr_array_find(sweep->lvalues, lvalue, NULL))
            return sweep->array;
    return NULL;
}
