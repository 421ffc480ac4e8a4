/* In `for (k = 0; k < n; k++) sum += a[i][k] * x[k]`, with i across lanes, every step would gather.
 * Cut into chunks of a fixed length, the loop reads a short row for each lane, which reuse.c then
 * has loaded whole and transposed. */
#include "compiler/lanes/nest.h"
#include "compiler/plan/cost.h"

enum { MAX_CHUNKED_WEIGHT = 300, SHORTEST_CHUNK = 4, LONGEST_CHUNK = 16 };

/* The size of the elements that the loop surely reads or writes one after another, in a place that
 * is far from the next lane's; 0 if there are none. */
static int64_t walked_bytes(const struct nest *nest, struct stmt *loop)
{
    g_autoptr(Region) region = region_new(loop);
    FOR_EACH(struct access, access, region->accesses) {
        struct address address = address_of_lvalue(access->lvalue, NULL);
        int64_t bytes = access->lvalue->type->size, step;
        struct poly *factor, *rest;
        struct linear linear;
        if (access->certain && nest_varies(nest, access->lvalue) &&
            !nest_private_object(nest, access->lvalue) &&
            region_is_invariant(region, address.base) &&
            poly_split(address.offset, expr_var(loop->var), &factor, &rest) &&
            poly_is_constant(factor, &step) && step == bytes &&
            !poly_any_atom(rest, expr_varies_in, region) &&
            !(nest_linear(nest, address, &linear) && nest_is_dense(nest, &linear, bytes)))
            return bytes;
    }
    return 0;
}

static void cut(struct stmt *place, int chunk)
{
    struct stmt *rest = stmt_detach(place), *steps = stmt_clone(rest);
    struct type *type = rest->var->type, *wide = type_int64();
    double trips = cost_trips(rest);
    int64_t likely = (int64_t)(likely_value(rest->lower, 0) + trips) - (int64_t)trips % chunk;
    struct expr *distance =
        expr_binary(OP_SUB, expr_cast(wide, rest->upper), expr_cast(wide, rest->lower));
    struct expr *whole = expr_binary(OP_SUB, rest->upper,
                                     expr_cast(type, expr_binary_int(OP_AND, distance, chunk - 1)));
    whole = expr_select(expr_binary(OP_LT, rest->lower, rest->upper), whole, rest->lower);
    if (whole->kind != EXPR_INT) {
        whole = block_let(place, "whole", whole);
        whole->var->likely = expr_int(type, likely - chunk / 2);
    }
    struct var *first = var_copy(rest->var), *step = var_new("step", type);
    stmt_substitute(steps->body, steps->var, expr_binary(OP_ADD, expr_var(first), expr_var(step)));
    steps = stmt_for(rest->loc, step, expr_int(type, 0), expr_int(type, chunk), 1, steps->body);
    block_append(place, stmt_for(rest->loc, first, rest->lower, whole, chunk, steps));
    rest->lower = whole;
    block_append(place, rest);
}

static bool cut_inside(struct nest *nest, struct stmt *tree)
{
    bool changed = false;
    FOR_EACH_STMT(child, tree)
        changed |= cut_inside(nest, child);
    if (tree->kind != STMT_FOR || tree->step != 1 || tree->var->type->size < 4 ||
        stmt_contains_loop(tree->body) || stmt_jumps_out(tree->body) ||
        stmt_weight(tree->body) > MAX_CHUNKED_WEIGHT)
        return changed;
    int64_t bytes = walked_bytes(nest, tree);
    int chunk =
        bytes ? (int)CLAMP(nest->plan->target->vector_bytes / bytes, SHORTEST_CHUNK, LONGEST_CHUNK)
              : 0;
    int64_t trips = loop_constant_trips(tree);
    /* A short row is taken whole. */
    if (!chunk || (trips >= 0 && trips <= 4 * LONGEST_CHUNK) || cost_trips(tree) < chunk)
        return changed;
    cut(tree, chunk);
    return true;
}

bool chunks_cut(struct nest *nest)
{
    return cut_inside(nest, nest->body);
}
