/* Which way a test goes for most iterations is a guess. The interior is whatever range makes all
 * the guesses true, so a wrong one costs time and nothing else. */
#include "compiler/lanes/interior.h"

#include "compiler/analysis/region.h"
#include "compiler/lanes/nest.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/cost.h"

enum { MAX_ROUNDS = 4, MAX_NEEDS = 24 };

struct splitter {
    struct stmt *loop;
    const struct stmt *range; /* has the bounds that the borders lie at */
    struct region *whole, *body;
    const struct scope *scope;
    GPtrArray *needs; /* of struct poly: at least zero in the interior */
    bool changed;
};

/* The constant factor of the counter, or 0; `rest` gets the other terms. */
static int64_t counter_factor(const struct stmt *loop, const struct poly *poly, struct poly **rest)
{
    struct poly *factor;
    int64_t value;
    if (!poly_split(poly, expr_var(loop->var), &factor, rest) || !poly_is_constant(factor, &value))
        *rest = NULL;
    return *rest ? value : 0;
}

/* Keeps the stricter of two needs that differ by a constant. */
static void add_need(GPtrArray *needs, struct poly *need)
{
    for (guint i = 0; i < needs->len; i++) {
        int64_t slack;
        if (!poly_is_constant(poly_sub(need, needs->pdata[i]), &slack))
            continue;
        if (slack < 0)
            needs->pdata[i] = need;
        return;
    }
    g_ptr_array_add(needs, need);
}

/* Makes the interior satisfy all the polynomials, wherever the present statement is reached. */
static bool require(struct splitter *splitter, GPtrArray *values)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    FOR_EACH(struct poly, value, values)
        g_ptr_array_add(
            needs, value ? region_bounds(splitter->body, splitter->scope, value, needs).low : NULL);
    FOR_EACH(struct poly, need, needs) {
        struct poly *rest;
        counter_factor(splitter->loop, need, &rest);
        if (!rest || poly_any_atom(rest, expr_varies_in, splitter->whole))
            return false;
    }
    if (splitter->needs->len > MAX_NEEDS)
        return false;
    FOR_EACH(struct poly, need, needs)
        add_need(splitter->needs, need);
    splitter->changed = true;
    return true;
}

static struct poly *value_of(struct expr *expr, GPtrArray *values)
{
    struct poly *value = poly_from_expr(expr, values);
    /* Polynomials read such a value as signed. */
    if (expr->type->size == 8 && !expr->type->is_signed)
        g_ptr_array_add(values, value);
    return value;
}

static bool is_atom_of(struct expr *atom, void *poly)
{
    struct poly *factor, *rest;
    return !poly_split(poly, atom, &factor, &rest) || factor->count > 0;
}

enum side { NEITHER, NEAR_START, NEAR_END };

/* Where in the loop the counter passes a threshold that lies between two bounds. */
static enum side side_of(const struct splitter *splitter, struct bounds threshold)
{
    const struct stmt *loop = splitter->range;
    struct poly *upper = poly_from_expr(loop->upper, NULL);
    double border = cost_trips(loop) / 4;
    int64_t distance;
    if (!threshold.low || !threshold.high)
        return NEITHER;
    if (poly_is_constant(poly_sub(upper, threshold.low), &distance) && (double)distance <= border)
        return NEAR_END;
    if (poly_is_constant(threshold.high, &distance)) {
        double start = loop->lower->kind == EXPR_INT ? (double)loop->lower->value : 0;
        return (double)distance - start <= border ? NEAR_START : NEITHER;
    }
    if (poly_any_atom(threshold.high, is_atom_of, upper))
        return poly_any_atom(threshold.low, is_atom_of, upper) ? NEAR_END : NEITHER;
    bool is_window = poly_is_constant(threshold.low, NULL) ||
                     poly_is_constant(poly_add(threshold.low, threshold.high), NULL);
    return is_window ? NEAR_START : NEITHER;
}

/* The value that `a op b` has in the interior, or -1. */
static int decide(struct splitter *splitter, enum op op, struct expr *a, struct expr *b)
{
    if (a->type->kind != TYPE_INT)
        return -1;
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    struct poly *excess = poly_sub(value_of(a, values), value_of(b, values)), *rest;
    int64_t factor = counter_factor(splitter->loop, excess, &rest);
    if (ABS(factor) != 1)
        return -1;
    struct bounds threshold =
        region_bounds(splitter->body, splitter->scope, poly_scale(rest, -factor), NULL);
    enum side side = side_of(splitter, threshold);
    /* i == j, where j runs over a range of any length, marks a diagonal and no border. */
    bool is_diagonal = (op == OP_EQ || op == OP_NE) &&
                       !poly_is_constant(poly_sub(threshold.high, threshold.low), NULL);
    if (side == NEITHER || is_diagonal)
        return -1;
    bool is_greater = (side == NEAR_START) == (factor > 0);
    bool may_tie = is_greater ? op == OP_GE || op == OP_LT : op == OP_LE || op == OP_GT;
    g_ptr_array_add(values, poly_plus(poly_scale(excess, is_greater ? 1 : -1), may_tie - 1));
    if (!require(splitter, values))
        return -1;
    return op == OP_NE || (is_greater ? op == OP_GT || op == OP_GE : op == OP_LT || op == OP_LE);
}

/* (x + n - 1) % n is x - 1, if x runs up to about n. */
static struct expr *unwrap(struct splitter *splitter, struct expr *dividend, struct poly *modulus,
                           GPtrArray *values)
{
    struct poly *value = value_of(dividend, values), *rest;
    if (counter_factor(splitter->loop, value, &rest) != 1 || !modulus)
        return NULL;
    /* A modulus that is added first is a length, even under another name than the loop's bound. */
    bool is_added = !poly_is_constant(modulus, NULL) && poly_any_atom(rest, is_atom_of, modulus);
    if (!is_added && side_of(splitter, (struct bounds){ modulus, modulus }) != NEAR_END)
        return NULL;
    for (int turns = 0; turns <= 2; turns++) {
        struct poly *shift = poly_sub(rest, poly_scale(modulus, turns));
        struct bounds reach = region_bounds(splitter->body, splitter->scope, shift, NULL);
        if (side_of(splitter, reach) != NEAR_START)
            continue;
        value = poly_add(poly_atom(expr_var(splitter->loop->var)), shift);
        g_ptr_array_add(values, value);
        g_ptr_array_add(values, poly_plus(poly_sub(modulus, value), -1));
        return require(splitter, values) ? poly_to_expr(value, dividend->type) : NULL;
    }
    return NULL;
}

static struct expr *simplify(struct expr *expr, void *data)
{
    struct splitter *splitter = data;
    if (expr->kind != EXPR_BINARY || !expr_mentions(expr, splitter->loop->var))
        return NULL;
    struct expr *a = expr_map(expr->operands[0], simplify, data);
    struct expr *b = expr_map(expr->operands[1], simplify, data), *simple = NULL;
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    if (op_is_comparison(expr->op)) {
        int truth = decide(splitter, expr->op, a, b);
        simple = truth < 0 ? NULL : expr_int(expr->type, truth);
    } else if (expr->op == OP_MIN || expr->op == OP_MAX) {
        int truth = decide(splitter, OP_LT, a, b);
        simple = truth < 0 ? NULL : truth == (expr->op == OP_MIN) ? a : b;
    } else if (expr->op == OP_MOD) {
        simple = unwrap(splitter, a, value_of(b, values), values);
    } else if (expr->op == OP_AND && b->kind == EXPR_INT && b->value > 0 && b->value < INT32_MAX &&
               (b->value & (b->value + 1)) == 0) {
        simple = unwrap(splitter, a, poly_constant(b->value + 1), values);
    }
    return simple ? simple : expr_rebuild(expr, (struct expr *[]){ a, b });
}

static void simplify_tree(struct splitter *splitter, struct stmt *stmt, const struct scope *outer)
{
    splitter->scope = outer;
    stmt_map_own(stmt, simplify, splitter);
    /* Only counted loops bound anything. A branch's condition may just have been assumed. */
    struct scope here = { outer, stmt, false };
    FOR_EACH_STMT(child, stmt)
        simplify_tree(splitter, child, stmt->kind == STMT_FOR ? &here : outer);
}

static bool simplify_round(struct stmt *loop, const struct stmt *range, GPtrArray *needs)
{
    g_autoptr(Region) whole = region_new(loop);
    g_autoptr(Region) body = region_new(loop->body);
    struct splitter splitter = { loop, range, whole, body, NULL, needs, false };
    simplify_tree(&splitter, loop->body, NULL);
    if (splitter.changed)
        normalize_again(loop->body);
    return splitter.changed;
}

/* Sets the bounds of `middle` to the part of its range in which all needs are met. */
static void narrow(struct stmt *block, struct stmt *middle, GPtrArray *needs)
{
    struct type *wide = type_int64(), *type = middle->var->type;
    struct expr *lower = expr_cast(wide, middle->lower), *upper = expr_cast(wide, middle->upper);
    struct expr *first = lower, *end = upper, *holds = expr_binary(OP_LT, lower, upper);
    if (type->size == 8 && !type->is_signed)
        holds = expr_binary(OP_LOGICAL_AND, holds, expr_binary_int(OP_GE, lower, 0));
    FOR_EACH(struct poly, need, needs) {
        struct poly *rest;
        int64_t factor = counter_factor(middle, need, &rest);
        struct expr *slack = poly_to_expr(rest, wide);
        if (factor != 0)
            slack = expr_binary_int(OP_FLOOR_DIV, slack, ABS(factor));
        if (factor > 0)
            first = expr_binary(OP_MAX, first, expr_unary(OP_NEGATE, slack));
        else if (factor < 0)
            end = expr_binary(OP_MIN, end, expr_binary_int(OP_ADD, slack, 1));
        else
            holds = expr_binary(OP_LOGICAL_AND, holds, expr_binary_int(OP_GE, slack, 0));
    }
    holds = expr_binary(OP_LOGICAL_AND, holds, expr_binary(OP_LT, first, end));
    first = expr_select(holds, expr_cast(type, first), middle->lower);
    end = expr_select(holds, expr_cast(type, end), middle->lower);
    struct expr **bounds[] = { &middle->lower, &middle->upper }, *values[] = { first, end };
    for (int i = 0; i < 2; i++) {
        struct expr *likely =
            expr_int(type, (int64_t)likely_value(*bounds[i], i * cost_trips(middle)));
        *bounds[i] =
            values[i]->kind == EXPR_INT ? values[i] : block_let(block, "inside", values[i]);
        if ((*bounds[i])->kind == EXPR_VAR)
            (*bounds[i])->var->likely = likely;
    }
}

/* One copy of the body serves both borders:
 *     for (side = 0; side < 2; side++) { border(side); if (side == 0) middle; } */
bool interior_split(struct stmt *loop, const struct stmt *range, struct interior *interior)
{
    if (loop->step != 1)
        return false;
    struct stmt *middle = stmt_clone(loop);
    prepare_windows(middle->body, middle->var);
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    for (int round = 0; round < MAX_ROUNDS && simplify_round(middle, range, needs);)
        round++;
    if (needs->len == 0)
        return false;
    struct stmt *code = stmt_block(loop->loc), *border = stmt_clone(loop);
    narrow(code, middle, needs);
    struct expr *side = expr_var(var_new("side", type_int()));
    struct stmt *sides =
        stmt_for(loop->loc, side->var, expr_int(side->type, 0), expr_int(side->type, 2), 1, NULL);
    sides->pragma = "unroll(disable)";
    border->lower = block_let(sides->body, "from", expr_select(side, middle->upper, loop->lower));
    border->upper = block_let(sides->body, "to", expr_select(side, loop->upper, middle->lower));
    block_append(sides->body, border);
    block_append(sides->body, stmt_if(loop->loc, expr_unary(OP_NOT, side), middle, NULL));
    block_append(code, sides);
    *interior = (struct interior){ code, middle, border };
    return true;
}
