#include "compiler/plan/collapse.h"

#include "compiler/analysis/summary.h"
#include "compiler/plan/copies.h"

enum { MANY_CORES = 8, LEAST_ROUNDS = 10 };

static bool is_plain(const struct stmt *loop)
{
    return loop && loop->kind == STMT_FOR && loop->step == 1 && loop->claim == CLAIM_NONE &&
           loop->var->type->size == (int64_t)sizeof(int32_t);
}

static struct expr *count_of(const struct stmt *loop)
{
    return expr_binary_int(OP_MAX, loop_span(loop), 0);
}

/* Each piece that has a part of a row runs the statements before the inner loop again. */
static bool can_repeat(const struct region *region, struct stmt *stmt, struct stmt *inner)
{
    if (stmt->kind == STMT_DECLARE)
        return var_is_register(stmt->var);
    return stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target) &&
           g_hash_table_contains(region->declared, stmt->target->var) &&
           !tree_may_change(inner, stmt->value);
}

static bool only_reduces(const struct region *region, const struct independence *independence)
{
    FOR_EACH(struct carry, carry, independence->carries)
        if (carry->kind != CARRY_REDUCTION || g_hash_table_contains(region->declared, carry->var))
            return false;
    return independence->holds && independence->private_objects->len == 0;
}

static bool is_legal(struct stmt *outer, const struct independence *independence)
{
    struct stmt *inner = block_last(outer->body);
    g_autoptr(Region) region = region_new(outer);
    if (!only_reduces(region, independence) || stmt_jumps_out(inner->body) ||
        !region_is_invariant(region, inner->lower) || !region_is_invariant(region, inner->upper))
        return false;
    FOR_EACH(struct stmt, stmt, outer->body->children)
        if (stmt != inner && !can_repeat(region, stmt, inner))
            return false;
    if (independence->arrays_are_apart)
        dependence_inherit(outer->body);
    const struct independence *inside = dependence_test(inner);
    return inside->holds && only_reduces(region, inside) && guard_is_empty(inside->guard);
}

bool collapse_suits(const struct plan *plan, struct stmt *loop, struct independence *independence)
{
    /* The vectorizer wants whole rows. */
    const struct target *target = plan->target;
    if (target->vector_bytes || target->scratchpad_bytes || target->cores < MANY_CORES ||
        !is_plain(loop) || !is_plain(block_last(loop->body)))
        return false;
    int64_t trips = (int64_t)MIN(cost_trips(loop), INT32_MAX);
    int64_t rounds = (trips + target->cores - 1) / target->cores;
    bool is_uneven = stmt_contains_kind(loop->body, STMT_WHILE);
    if (rounds >= LEAST_ROUNDS || (!is_uneven && 100 * trips >= 97 * rounds * target->cores) ||
        !is_legal(stmt_clone(loop), independence))
        return false;
    /* Each count is below 2^32, so their product may not fit a signed number. */
    struct type *wide = type_integer(8, false);
    struct expr *all = expr_binary(OP_MUL, expr_cast(wide, count_of(loop)),
                                   expr_cast(wide, count_of(block_last(loop->body))));
    return guard_require(independence->guard, expr_binary_int(OP_LE, all, INT32_MAX));
}

static struct expr *counter_at(const struct stmt *loop, struct expr *lower, struct expr *distance)
{
    return expr_binary(OP_ADD, lower, expr_cast(loop->var->type, distance));
}

void collapse_pieces(struct pieces *pieces, const struct stmt *plain)
{
    enum { LINE_OF_ITERATIONS = 16 };
    struct stmt *parallel = pieces->parallel, *outer = pieces->loop,
                *inner = block_last(outer->body);
    struct expr *first = expr_var(parallel->var), *end = expr_var(parallel->end);
    struct expr *length = expr_cast(type_index(), count_of(inner));
    parallel->lower = zero_of(type_index());
    parallel->upper =
        expr_cast(type_index(), expr_binary(OP_MUL, count_of(plain), count_of(inner)));
    parallel->grain =
        expr_int(type_index(), cost_of_stmt(inner->body) > 100 ? 1 : LINE_OF_ITERATIONS);

    struct expr *divisor = expr_binary_int(OP_MAX, length, 1);
    struct expr *last_row = expr_binary(OP_DIV, expr_binary_int(OP_SUB, end, 1), divisor);
    outer->lower = counter_at(outer, plain->lower, expr_binary(OP_DIV, first, divisor));
    outer->upper = counter_at(outer, plain->lower, expr_binary_int(OP_ADD, last_row, 1));

    struct expr *row =
        expr_cast(type_index(), expr_binary(OP_SUB, expr_var(outer->var), plain->lower));
    struct expr *row_start = expr_binary(OP_MUL, row, length), *lower = inner->lower;
    inner->lower =
        counter_at(inner, lower, expr_binary_int(OP_MAX, expr_binary(OP_SUB, first, row_start), 0));
    inner->upper =
        counter_at(inner, lower, expr_binary(OP_MIN, expr_binary(OP_SUB, end, row_start), length));
    loop_note_transform(plain, "collapse");
}
