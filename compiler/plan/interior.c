/* Splits the borders off a sweep. Away from its ends, a test such as x + dx >= 0, a clamp to the
 * width and a wrap-around (x + dx + n) % n always go one way, and accesses become contiguous. */
#include "compiler/normalize/normalize.h"
#include "compiler/plan/strategies.h"

enum { MAX_WEIGHT = 1500, LEAST_TRIPS = 48, MAX_STRIDE_BYTES = 64 };

struct interior {
    const struct region *region;
    struct stmt *loop;
    const struct scope *scope;
    /* All that was decided holds for counters in [from, to), given the invariant `condition`. */
    struct expr *from, *to, *condition;
    int decided;
};

static bool split_on_counter(const struct interior *state, const struct poly *value, int64_t *sign,
                             struct poly **rest)
{
    struct poly *factor;
    return poly_split(value, expr_var(state->loop->var), &factor, rest) &&
           poly_is_constant(factor, sign) && ABS(*sign) <= 1 &&
           !poly_mentions(*rest, state->loop->var);
}

static struct expr *tighter(enum op op, struct expr *known, const struct poly *limit)
{
    struct range excess = poly_range(poly_sub(limit, poly_from_expr(known, NULL)));
    struct expr *other = poly_to_expr(limit, type_int64());
    if (excess.low >= 0 || excess.high <= 0)
        return (excess.low >= 0) == (op == OP_MAX) ? other : known;
    bool is_repeat =
        known->op == op && (known->operands[0] == other || known->operands[1] == other);
    return is_repeat ? known : expr_binary(op, known, other);
}

/* Narrows the interior to where each polynomial is at least zero; or else leaves it as it was. */
static bool require(struct interior *state, GPtrArray *values)
{
    struct interior narrowed = *state;
    FOR_EACH(struct poly, value, values) {
        struct poly *rest;
        int64_t sign;
        g_autoptr(GPtrArray) needs = g_ptr_array_new();
        if (!split_on_counter(state, value, &sign, &rest))
            return false;
        struct poly *least = region_bounds(state->region, state->scope, rest, needs).low;
        if (sign == 0)
            g_ptr_array_add(needs, least);
        narrowed.condition = condition_and(narrowed.condition, condition_all_nonnegative(needs));
        if (!least || !narrowed.condition)
            return false;
        if (sign > 0)
            narrowed.from = tighter(OP_MAX, narrowed.from, poly_scale(least, -1));
        else if (sign < 0)
            narrowed.to = tighter(OP_MIN, narrowed.to, poly_plus(least, 1));
    }
    *state = narrowed;
    state->decided++;
    return true;
}

static double distance_score(const struct interior *state, const struct poly *distance)
{
    enum { UNKNOWN_TERM = 1000 };
    double score = 0;
    for (int i = 0; distance && i < distance->count; i++) {
        const struct term *term = &distance->terms[i];
        if (term->degree == 0)
            score += (double)ABS(term->coefficient);
        else if (region_is_invariant(state->region, term->atoms[0]))
            score += UNKNOWN_TERM;
    }
    return score;
}

/* The sign that left - right has throughout the interior, now narrowed for that; or 0. A border is
 * nearer to the end of the loop whose bound it resembles. */
static int decide_order(struct interior *state, struct expr *left, struct expr *right, enum op op)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct poly *difference = poly_sub(poly_from_expr(left, needs), poly_from_expr(right, needs)),
                *rest;
    int64_t sign;
    if (!split_on_counter(state, difference, &sign, &rest) || sign == 0)
        return 0;
    struct poly *border = poly_scale(rest, -sign);
    double to_start = distance_score(state, poly_sub(border, poly_modular(state->loop->lower)));
    double to_end = distance_score(state, poly_sub(border, poly_modular(state->loop->upper)));
    if (4 * MIN(to_start, to_end) > 3 * MAX(to_start, to_end) ||
        (MAX(to_start, to_end) < 1000 && 8 * MIN(to_start, to_end) > MAX(to_start, to_end)))
        return 0;
    int order = (int)(to_start < to_end ? sign : -sign);
    bool may_tie = op == OP_MIN || op == OP_MAX ||
                   (order > 0 ? op == OP_GE || op == OP_LT : op == OP_LE || op == OP_GT);
    g_ptr_array_add(needs, poly_plus(poly_scale(difference, order), may_tie ? 0 : -1));
    return require(state, needs) ? order : 0;
}

static struct expr *without_wrap(struct interior *state, struct expr *dividend,
                                 struct expr *modulus)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    if (!region_is_invariant(state->region, modulus))
        return NULL;
    struct poly *value = poly_from_expr(dividend, needs), *period = poly_from_expr(modulus, needs),
                *rest;
    int64_t sign;
    if (!split_on_counter(state, value, &sign, &rest) || sign != 1 ||
        8 * distance_score(state, poly_sub(period, poly_modular(state->loop->upper))) >
            distance_score(state, period))
        return NULL;
    bool is_raised = distance_score(state, poly_sub(rest, period)) < distance_score(state, rest);
    value = is_raised ? poly_sub(value, period) : value;
    g_ptr_array_add(needs, value);
    g_ptr_array_add(needs, poly_plus(poly_sub(period, value), -1));
    return require(state, needs)
               ? expr_cast_exact(dividend->type, poly_to_expr(value, type_int64()))
               : NULL;
}

static struct expr *decide(struct expr *expr, void *data)
{
    struct interior *state = data;
    if (!expr_mentions(expr, state->loop->var))
        return expr;
    struct expr **operands = g_newa(struct expr *, expr->count + 1);
    for (int i = 0; i < expr->count; i++)
        operands[i] = decide(expr->operands[i], state);
    expr = expr_rebuild(expr, operands);
    if (expr->kind != EXPR_BINARY || expr->operands[0]->type->kind != TYPE_INT)
        return expr;
    struct expr *left = expr->operands[0], *right = expr->operands[1], *plain = NULL;
    if (expr->op == OP_MOD)
        plain = without_wrap(state, left, right);
    else if (expr->op == OP_AND && right->kind == EXPR_INT && right->value > 0 &&
             right->value < INT32_MAX && (right->value & (right->value + 1)) == 0)
        plain = without_wrap(state, left, expr_binary_int(OP_ADD, right, 1));
    bool is_choice = expr->op == OP_MIN || expr->op == OP_MAX;
    int order =
        is_choice || op_is_comparison(expr->op) ? decide_order(state, left, right, expr->op) : 0;
    if (order && is_choice)
        return (order > 0) == (expr->op == OP_MAX) ? left : right;
    if (order)
        return expr_binary_int(expr->op, expr_int(type_int(), order), 0);
    return plain ? plain : expr;
}

static void decide_throughout(struct interior *state, struct stmt *stmt)
{
    const struct scope *outer = state->scope;
    stmt_map_own(stmt, decide, state);
    if (stmt->kind == STMT_FOR)
        state->scope = arena_copy(&(struct scope){ outer, stmt, false }, sizeof(struct scope));
    FOR_EACH_STMT(child, stmt)
        decide_throughout(state, child);
    state->scope = outer;
}

/* Whether the loop runs along a row of something that it writes, or reads if it writes nothing. */
static bool sweeps_memory(const struct region *region, const struct stmt *loop)
{
    bool writes = false, along_write = false, along_read = false;
    FOR_EACH(struct access, access, region->accesses) {
        struct poly *factor, *rest;
        int64_t stride = 0;
        bool is_along = poly_split(access->address.offset, expr_var(loop->var), &factor, &rest) &&
                        factor->count &&
                        (!poly_is_constant(factor, &stride)
                             ? !stmt_contains_loop(loop->body) || factor->terms[0].coefficient == 1
                             : ABS(stride) <= MAX_STRIDE_BYTES);
        writes |= access->is_write && !access->is_own;
        along_write |= is_along && access->is_write;
        along_read |= is_along;
    }
    return writes ? along_write : along_read;
}

static struct stmt *over(struct stmt *loop, struct expr *from, struct expr *to)
{
    loop->lower = expr_cast_exact(loop->var->type, from);
    loop->upper = expr_cast_exact(loop->var->type, to);
    return loop;
}

static bool split_loop(struct stmt *place)
{
    if (place->step != 1 || cost_trips(place) < LEAST_TRIPS || stmt_weight(place) > MAX_WEIGHT ||
        stmt_jumps_out(place->body) ||
        (place->var->type->size == 8 && !place->var->type->is_signed &&
         place->lower->kind != EXPR_INT))
        return false;
    struct stmt *loop = stmt_clone(place);
    g_autoptr(Region) region = region_new(loop);
    if (!sweeps_memory(region, loop) || !region_is_invariant(region, loop->lower) ||
        !region_is_invariant(region, loop->upper))
        return false;
    struct expr *lower = expr_cast(type_int64(), loop->lower),
                *upper = expr_cast(type_int64(), loop->upper);
    struct interior state = { region, loop,  &(struct scope){ NULL, loop, false },
                              lower,  upper, expr_int(type_int(), 1),
                              0 };
    decide_throughout(&state, loop->body);
    if (!state.decided)
        return false;
    struct stmt *before = stmt_detach(place), *after = stmt_clone(before);
    struct expr *from = block_let(
        place, "inner_from", expr_binary(OP_MIN, state.from, expr_binary(OP_MAX, upper, lower)));
    struct expr *to = block_let(
        place, "inner_to", expr_select(state.condition, expr_binary(OP_MAX, state.to, from), from));
    block_append(place, over(before, lower, from));
    block_append(place, over(loop, from, to));
    block_append(place, over(after, to, upper));
    loop_note_transform(loop, "split-borders");
    normalize_again(place);
    return true;
}

bool split_borders(struct stmt *tree)
{
    bool is_split = false;
    FOR_EACH_STMT(child, tree)
        is_split |= split_borders(child);
    return is_split || (tree->kind == STMT_FOR && split_loop(tree));
}
