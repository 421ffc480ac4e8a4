/* If no two iterations of a loop over the statements of both nests touch the same memory, then it
 * does not matter whether those statements share that loop. */
#include "compiler/plan/nests.h"

#include "compiler/analysis/dependence.h"

struct guard *nest_freedom(struct stmt *loop)
{
    if (loop->claim != CLAIM_NONE || stmt_jumps_out(loop->body))
        return NULL;
    struct independence *independence = dependence_test(loop);
    if (!independence->holds || independence->carries->len || independence->private_objects->len ||
        independence->guard->checks->len)
        return NULL;
    if (independence->arrays_are_apart)
        dependence_inherit(loop->body);
    return independence->guard;
}

static bool is_free_as_it_is(struct stmt *loop)
{
    struct guard *guard = nest_freedom(loop);
    return guard && guard_is_empty(guard);
}

static bool run_alike(const struct stmt *a, const struct stmt *b)
{
    return a->kind == STMT_FOR && b->kind == STMT_FOR && a->lower == b->lower &&
           a->upper == b->upper && a->step == b->step && b->claim == CLAIM_NONE &&
           !expr_reads_memory(a->lower) && !expr_reads_memory(a->upper) &&
           !stmt_jumps_out(b->body) && !stmt_jumps_to(a->body, a->body) &&
           !stmt_jumps_to(b->body, b->body);
}

static struct stmt *joined(const struct stmt *first, const struct stmt *second)
{
    if (!run_alike(first, second))
        return NULL;
    struct stmt *loop = stmt_clone(first), *more = stmt_clone(second->body);
    stmt_substitute(more, second->var, expr_var(loop->var));
    FOR_EACH_STMT(child, more)
        block_append(loop->body, child);
    /* That was known of the first nest alone. */
    loop->shares_no_memory = false;
    return loop;
}

static void fuse_inner_loops(struct stmt *loop, bool are_arrays_apart)
{
    struct stmt *body = loop->body;
    struct stmt *inner =
        body->children->len == 2 ? joined(block_at(body, 0), block_at(body, 1)) : NULL;
    if (!inner)
        return;
    loop->body = stmt_block(body->loc);
    block_append(loop->body, inner);
    if (are_arrays_apart)
        dependence_inherit(loop->body);
    if (is_free_as_it_is(inner))
        fuse_inner_loops(inner, are_arrays_apart);
    else
        loop->body = body;
}

struct stmt *nests_fuse(const struct stmt *first, const struct stmt *second, struct guard **guard)
{
    struct stmt *loop = joined(first, second);
    if (!loop || !(*guard = nest_freedom(loop)))
        return NULL;
    fuse_inner_loops(loop, dependence_test(loop)->arrays_are_apart);
    return loop;
}

static struct stmt *innermost_of(struct stmt *nest)
{
    while (nest->body->children->len == 1 && block_at(nest->body, 0)->kind == STMT_FOR)
        nest = block_at(nest->body, 0);
    return nest;
}

/* Whether a variable that is declared before `cut` is used from there on. */
static bool is_crossed(const struct stmt *block, guint cut)
{
    for (guint at = 0; at < cut; at++)
        for (guint later = cut; later < block->children->len; later++)
            if (block_at(block, at)->kind == STMT_DECLARE &&
                stmt_mentions(block_at(block, later), block_at(block, at)->var))
                return true;
    return false;
}

struct stmt *nest_split(struct stmt *nest, struct guard **guard)
{
    nest = stmt_clone(nest);
    if (nest->kind != STMT_FOR || !(*guard = nest_freedom(nest)))
        return NULL;
    struct stmt *innermost = innermost_of(nest), *body = innermost->body;
    for (struct stmt *loop = nest; loop != innermost;)
        if (!is_free_as_it_is(loop = block_at(loop->body, 0)))
            return NULL;
    int count = (int)body->children->len, cut = 0;
    for (int at = 1; at < count; at++)
        if (ABS(2 * at - count) < ABS(2 * cut - count) && !is_crossed(body, at))
            cut = at;
    if (cut == 0 || stmt_jumps_to(body, body))
        return NULL;
    struct stmt *block = stmt_block(nest->loc), *second = stmt_clone(nest);
    g_ptr_array_remove_range(innermost_of(second)->body->children, 0, cut);
    g_ptr_array_set_size(body->children, cut);
    block_append(block, nest);
    block_append(block, second);
    return block;
}

static bool may_precede(struct stmt *stmt, struct stmt *loop)
{
    if (stmt->kind == STMT_DECLARE)
        return !stmt->value;
    return stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target) &&
           !stmt_mentions(loop, stmt->target->var) && !expr_reads_memory(stmt->value) &&
           !expr_may_trap(stmt->value) && !expr_any(stmt->value, expr_is_assigned_in, loop);
}

int nests_make_adjacent(struct stmt *block, guint at)
{
    struct stmt *loop = block_at(block, at), *next;
    guint end = at + 1;
    while ((next = stmt_child(block, end)) && may_precede(next, loop))
        end++;
    if (loop->kind != STMT_FOR || !next || !run_alike(loop, next) || stmt_jumps_out(loop))
        return -1;
    g_ptr_array_remove_index(block->children, at);
    block_insert(block, end - 1, loop);
    return (int)end - 1;
}
