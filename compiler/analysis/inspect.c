/* Lists the memory that each iteration will touch, for a check before the loop. */
#include "compiler/analysis/iterations.h"

struct load_search {
    const struct region *region;
    bool are_sure;
};

static void check_load(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct load_search *search = data;
    bool is_sure = expr_is_register(lvalue);
    FOR_EACH(struct access, access, search->region->accesses)
        is_sure |= access->certain && access->scope && !access->scope->outer &&
                   region_expand(search->region, access->lvalue) == lvalue;
    search->are_sure &= is_sure;
}

/* Whether every iteration computes all that `expr` needs, so that it can be computed early. */
static bool is_computed_anyway(const struct region *region, struct expr *expr)
{
    struct load_search search = { region, !expr_may_trap(expr) };
    expr_visit_reads(expr, check_load, &search);
    return search.are_sure;
}

bool iterations_inspect(struct guard *guard, GPtrArray *check, const struct region *region,
                        const struct access *access)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    const struct scope *scope = outermost_scope(access);
    if (!scope)
        return true;
    struct expr *base = region_expand(region, access->address.base);
    struct bounds bytes = region_footprint_within(region, access, scope, needs);
    if (!bytes.low || !bytes.high || !region_is_fixed_within(region, scope, base))
        return false;
    struct stmt *loop = scope->stmt;
    struct spans spans = { loop->var,
                           loop->lower,
                           loop->upper,
                           address_plus(base, bytes.low),
                           address_plus(base, bytes.high),
                           loop->step,
                           expr_cast(type_int64(), expr_var(loop->var)),
                           .is_write = access->is_write };
    if (!is_computed_anyway(region, spans.first) || !is_computed_anyway(region, spans.last) ||
        (access->is_write && !expr_reads_memory(spans.first)))
        return false;
    FOR_EACH(struct spans, known, check)
        if (known->first == spans.first && known->last == spans.last) {
            known->is_write |= spans.is_write;
            return guard_require(guard, condition_all_nonnegative(needs));
        }
    g_ptr_array_add(check, arena_copy(&spans, sizeof spans));
    return guard_require(guard, condition_all_nonnegative(needs));
}
