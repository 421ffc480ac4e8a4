/* A loop over rows that all read one row of the same array, as in Floyd and Warshall's algorithm or
 * Gauss-Jordan elimination, is independent on either side of the iteration that writes that row:
 *     for (i...) for (j...) d[i][j] = min(d[i][j], d[i][k] + d[k][j]);
 */
#include "compiler/analysis/summary.h"
#include "compiler/plan/strategies.h"

enum { MAX_WEIGHT = 600 };

static bool reads_row_of(const struct region *region, const struct access *write, struct var *pivot)
{
    struct var *counter = region->tree->var;
    struct expr *cell = expr_substitute(write->lvalue, counter, expr_var(pivot));
    struct expr *row = expr_substitute(write->address.base, counter, expr_var(pivot));
    FOR_EACH(struct access, read, region->accesses)
        if (!read->is_write && cell != write->lvalue &&
            (read->lvalue == cell || (row != write->address.base && read->address.base == row)))
            return true;
    return false;
}

static bool is_outside(const struct stmt *loop, struct var *pivot)
{
    struct poly *at = poly_atom(expr_var(pivot));
    int64_t distance;
    return (poly_is_constant(poly_sub(poly_modular(loop->lower), at), &distance) && distance > 0) ||
           (poly_is_constant(poly_sub(poly_modular(loop->upper), at), &distance) && distance <= 0);
}

static struct var *find_pivot(struct stmt *loop)
{
    g_autoptr(Region) region = region_new(loop);
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    if (!region_is_invariant(region, loop->lower) || !region_is_invariant(region, loop->upper))
        return NULL;
    FOR_EACH(struct var, var, vars) {
        if (var->type != loop->var->type || !region_is_invariant(region, expr_var(var)) ||
            is_outside(loop, var))
            continue;
        FOR_EACH(struct access, write, region->accesses)
            if (write->is_write && reads_row_of(region, write, var))
                return var;
    }
    return NULL;
}

static struct stmt *part_of(struct stmt *loop, struct expr *lower, struct expr *upper)
{
    struct stmt *part = stmt_clone(loop);
    part->lower = lower;
    part->upper = upper;
    return part;
}

struct split {
    struct stmt *whole, *before, *after;
};

static struct split split_at(struct stmt *loop, struct var *var)
{
    struct expr *pivot = expr_var(var), *next = expr_binary_int(OP_ADD, pivot, 1);
    struct split split = { stmt_block(loop->loc),
                           part_of(loop, loop->lower, expr_binary(OP_MIN, pivot, loop->upper)),
                           part_of(loop, expr_binary(OP_MAX, next, loop->lower), loop->upper) };
    struct stmt *rest = stmt_block(loop->loc);
    block_append(rest, part_of(loop, expr_binary(OP_MAX, pivot, loop->lower), next));
    block_append(rest, split.after);
    block_append(split.whole, split.before);
    /* This test also keeps the pivot's successor from overflowing. */
    block_append(split.whole,
                 stmt_if(loop->loc, expr_binary(OP_LT, pivot, loop->upper), rest, NULL));
    return split;
}

/* The same within a row, for vectors. */
static void split_columns(struct stmt *tree, struct var *pivot)
{
    if (tree->kind != STMT_FOR || stmt_contains_loop(tree->body)) {
        FOR_EACH_STMT(child, tree)
            split_columns(child, pivot);
    } else if (tree->step == 1 && !stmt_jumps_out(tree->body) && find_pivot(tree) == pivot &&
               !dependence_test(tree)->holds) {
        struct split split = split_at(tree, pivot);
        if (dependence_test(split.before)->holds && dependence_test(split.after)->holds) {
            stmt_detach(tree);
            block_append(tree, split.whole);
        }
    }
}

/* A row that was loaded just before the loop is named by its place in the table again. */
static struct stmt *with_rows_in_place(const struct stmt *block, guint at)
{
    struct stmt *loop = stmt_clone(block_at(block, at));
    while (at-- > 0) {
        const struct stmt *load = block_at(block, at);
        if (load->kind == STMT_DECLARE)
            continue;
        if (load->kind != STMT_ASSIGN || !expr_is_register(load->target) ||
            !load->target->var->is_one_load)
            break;
        struct expr *row =
            load->value->kind == EXPR_SELECT ? load->value->operands[1] : load->value;
        if (row->kind == EXPR_INDEX && row->type->kind == TYPE_POINTER &&
            row->type == load->target->type && !tree_may_change(loop, load->target) &&
            !tree_may_change(loop, row))
            stmt_substitute(loop, load->target->var, row);
    }
    return loop;
}

/* Inspections, which walk the rows, would cost as much as a core's share of the work. */
static struct independence *plain_independence(struct stmt *loop)
{
    struct independence *independence = dependence_test(loop);
    return independence->holds && independence->arrays_are_apart ? independence : NULL;
}

double plan_pivot(struct plan *plan, struct stmt *block, guint at)
{
    struct stmt *place = block_at(block, at);
    if (place->kind != STMT_FOR || place->step != 1 || place->claim != CLAIM_NONE ||
        !stmt_contains_loop(place->body) || stmt_weight(place) > MAX_WEIGHT ||
        stmt_jumps_out(place->body))
        return 0;
    struct stmt *loop = with_rows_in_place(block, at);
    struct var *var = find_pivot(loop);
    if (!var || !is_worth_sharing(plan, cost_estimate(loop)))
        return 0;
    const struct independence *whole = dependence_test(loop);
    if (whole->holds && guard_is_empty(whole->guard))
        return 0;
    if (plan->target->scratchpad_bytes)
        split_columns(loop, var);
    struct split split = split_at(loop, var);
    struct independence *first = plain_independence(split.before);
    struct independence *last = plain_independence(split.after);
    if (!first || !last || !plan_threads(plan, split.before, first, false))
        return 0;
    plan_threads(plan, split.after, last, false);
    loop_note_transform(place, "pivot");

    double cycles = cost_of_stmt(place);
    stmt_detach(place);
    block_append(place, split.whole);
    return cycles;
}
