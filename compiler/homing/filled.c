/* Every store to a hashed page crosses the mesh, and a loop that does little else fills the links.
 * If it writes a whole array without reading it, the pages need no copying to go to its tiles. */
#include "compiler/analysis/iterations.h"
#include "compiler/analysis/summary.h"
#include "compiler/homing/uses.h"
#include "compiler/plan/cost.h"

/* A link carries one word in a cycle, and a store is three. Half of the stores cross each middle of
 * the mesh, which has a link each way for each row. */
enum { WORD_BYTES = 4, STORE_WORDS = 3, MIDDLE_LINKS = 16 };

/* Of a run of the body, so both count the same guessed iterations. */
static bool crowds_the_links(const struct uses *uses, const struct sharing *sharing,
                             const struct array *array)
{
    double stores = 0;
    FOR_EACH(struct access, access, array->accesses)
        stores += scope_runs(access->scope) *
                  MAX(poly_likely_value(access->size, LIKELY_SIZE) / WORD_BYTES, 1);
    double load = uses->plan->target->cores * stores * STORE_WORDS / (2 * MIDDLE_LINKS);
    return load >= cost_of_stmt(sharing->parallel->body) / 2;
}

static double lines_of(const struct access *access, double line_bytes)
{
    struct poly *stride, *rest;
    const struct scope *loop = access->scope;
    while (loop && loop->stmt->kind != STMT_FOR)
        loop = loop->outer;
    int64_t bytes;
    bool is_even = loop && access->address.offset &&
                   poly_split(access->address.offset, expr_var(loop->stmt->var), &stride, &rest) &&
                   poly_is_constant(stride, &bytes) && bytes != 0;
    double step = is_even ? ABS((double)bytes * (double)loop->stmt->step) : line_bytes;
    return scope_runs(access->scope) * MIN(step / line_bytes, 1);
}

/* Whether one home would be too slow, should all threads want the same page at once. */
static bool may_crowd_a_home(const struct uses *uses, const struct sharing *sharing,
                             const struct object_set *objects)
{
    FOR_EACH(struct stmt, call, sharing->region->calls)
        if (call->kind != STMT_CALL || pointsto_overlap(summary_of_call(call).reads, objects) ||
            pointsto_overlap(summary_of_call(call).writes, objects))
            return true;
    const struct target *target = uses->plan->target;
    double line_bytes = (double)target->line_bytes, words = 0;
    FOR_EACH(struct access, access, sharing->region->accesses)
        if (!access->is_own && pointsto_overlap(pointsto_storage(access->lvalue), objects))
            words += access->is_write ? scope_runs(access->scope) * STORE_WORDS
                                      : lines_of(access, line_bytes) * line_bytes / WORD_BYTES;
    return target->cores * words > cost_of_stmt(sharing->parallel->body);
}

/* The condition for a piece to write all of its part, and to read nothing of the objects. */
static struct expr *overwrites(const struct sharing *sharing, const struct sweep *sweep,
                               struct array *array)
{
    const struct stmt *parallel = sharing->parallel;
    FOR_EACH(struct access, access, sharing->region->accesses) {
        if (access->is_write && access->address.base == sweep->base && access->size)
            g_ptr_array_add(array->accesses, access);
        else if (!access->is_own &&
                 pointsto_overlap(pointsto_storage(access->lvalue), sweep->objects))
            return NULL;
    }
    struct poly *low =
        poly_add(sweep->offset, poly_mul(sweep->stride, poly_atom(expr_var(parallel->var))));
    struct poly *end =
        poly_add(sweep->offset, poly_mul(sweep->stride, poly_atom(expr_var(parallel->end))));
    if (!low || !end || sharing->region->calls->len || expr_reads_memory(parallel->lower) ||
        expr_reads_memory(parallel->upper))
        return NULL;
    struct expr *holds =
        array_fills(sharing->region, array, (struct bounds){ low, poly_plus(end, -1) });
    /* The pieces do what a single one would. */
    return holds ? expr_substitute(expr_substitute(holds, parallel->var, parallel->lower),
                                   parallel->end, parallel->upper)
                 : NULL;
}

void filled_plan(const struct uses *uses, const struct sharing *sharing, const struct sweep *sweep)
{
    const struct stmt *parallel = sharing->parallel;
    if (!sweep->is_write || !sweep->stride || parallel->schedule != SCHEDULE_STATIC ||
        !sweep->objects || !sweep->objects->count || uses_movable_bytes(uses, sweep) < 0)
        return;
    struct poly *span = poly_sub(poly_modular(parallel->upper), poly_modular(parallel->lower));
    int64_t bytes;
    if (poly_is_constant(poly_mul(span, sweep->stride), &bytes) &&
        2 * bytes < uses->plan->target->cores * uses->page_bytes)
        return;
    for (int i = 0; i < sweep->objects->count; i++) {
        const struct use *use = uses_of(uses, sweep->objects->members[i]);
        if (!use || use->home || (use->object->var && use->object->var->storage == STORAGE_LOCAL))
            return;
    }
    g_autoptr(GPtrArray) writes = g_ptr_array_new();
    struct array array = { .base = sweep->base, .accesses = writes };
    struct expr *holds = overwrites(sharing, sweep, &array);
    if (!holds || !crowds_the_links(uses, sharing, &array))
        return;
    FOR_EACH(struct sharing, other, uses->sharings)
        if (other != sharing && may_crowd_a_home(uses, other, sweep->objects))
            return;
    struct expr *call = PRIMITIVE(type_void(), "weft_home_filled", sweep->base,
                                  poly_to_expr(sweep->offset, type_index()),
                                  poly_to_expr(sweep->stride, type_index()), parallel->lower,
                                  parallel->upper, parallel->grain);
    block_append(sharing->before,
                 stmt_if(parallel->loc, holds, stmt_evaluate(parallel->loc, NULL, call), NULL));
    uses_decide(uses, sweep->objects, "producer",
                "one loop writes it so fast that its stores would crowd the mesh, and the others "
                "use it lightly, so each page goes to the tile that writes it, provided that a "
                "part is half a page or more");
}
