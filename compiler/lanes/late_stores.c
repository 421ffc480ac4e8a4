/* A red-black sweep stores in a row, and then reads the elements between those that it has stored.
 * A vector load that overlaps a masked store waits until that has reached the cache. */
#include "compiler/analysis/dependence.h"
#include "compiler/analysis/pointsto.h"
#include "compiler/lanes/versions.h"

enum { NEAR_BYTES = 16 };

/* The loop's one store, if a read lies just behind it, and none that may see it comes after it. */
static const struct access *overlapped_store(const struct region *region)
{
    const struct access *store = NULL;
    FOR_EACH(struct access, access, region->accesses) {
        if (store && (access->is_write || access->address.base == store->address.base ||
                      may_alias(access->lvalue, store->lvalue)))
            return NULL;
        store = access->is_write ? access : store;
    }
    if (!store || store->stmt->kind != STMT_ASSIGN || !type_is_scalar(store->lvalue->type))
        return NULL;
    FOR_EACH(struct access, access, region->accesses) {
        int64_t behind;
        if (access->address.base == store->address.base &&
            poly_is_constant(poly_sub(store->address.offset, access->address.offset), &behind) &&
            behind > 0 && behind <= NEAR_BYTES)
            return store;
    }
    return NULL;
}

static bool is_set_inside(struct expr *expr, void *data)
{
    const struct region *region = data;
    return region_sets_var(expr, data) && expr->var != region->tree->var;
}

/* Whether only the counter and invariants decide that an iteration reaches the store. */
static struct expr *condition_of(const struct region *region, const struct access *store)
{
    struct expr *holds = expr_int(type_int(), 1);
    for (const struct scope *scope = store->scope; scope->outer; scope = scope->outer)
        holds = expr_binary(
            OP_LOGICAL_AND,
            scope->in_else ? expr_unary(OP_NOT, scope->stmt->value) : scope->stmt->value, holds);
    return expr_any(holds, is_set_inside, (void *)region) || expr_reads_memory(holds) ? NULL
                                                                                      : holds;
}

bool version_with_late_stores(struct stmt *loop, struct version *version)
{
    if (stmt_contains_loop(loop->body) || stmt_contains_kind(loop->body, STMT_LEAVE))
        return false;
    struct stmt *copy = stmt_clone(loop);
    g_autoptr(Region) region = region_new(copy);
    const struct access *store = overlapped_store(region);
    struct expr *holds = store ? condition_of(region, store) : NULL;
    if (!holds || expr_any(store->lvalue, is_set_inside, region) ||
        !region_keeps(region, expr_address(store->lvalue)))
        return false;
    struct independence *independence = dependence_test(loop);
    if (!independence->holds || independence->private_objects->len)
        return false;

    struct stmt *code = stmt_block(loop->loc), *strips = version_strips(copy);
    struct expr *values = version_buffer(code, "values", store->lvalue->type);
    struct stmt *computing = version_strip_loop(strips, copy);
    struct expr *slot = expr_index(values, expr_var(computing->var));
    struct stmt *late =
        stmt_if(loop->loc, holds, stmt_assign(loop->loc, store->lvalue, slot), NULL);
    store->stmt->target = slot;
    block_append(computing->body, version_at(strips, copy, computing, copy->body));
    struct stmt *storing = version_strip_loop(strips, copy);
    stmt_substitute(late, computing->var, expr_var(storing->var));
    block_append(storing->body, version_at(strips, copy, storing, late));
    block_append(code, strips);
    *version = (struct version){ guard_wrap(independence->guard, code, stmt_clone(loop)), computing,
                                 storing, .feature = "stores a strip late" };
    return true;
}
