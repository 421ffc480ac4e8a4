#include "compiler/lanes/nest.h"
#include "compiler/plan/cost.h"

const char LANES_LEAST[] = "least", LANES_MOST[] = "most";

/* for (j = i - r; j < i + r; j++) counts its trips instead, which all lanes share. */
static bool count_trips(struct nest *nest, struct stmt *loop)
{
    struct poly *distance = loop_distance(loop);
    if (!distance || nest_poly_varies(nest, distance))
        return false;
    loop_count_from_zero(loop);
    return true;
}

/* One counter covers the ranges of all lanes, and each lane takes part within its own. */
static void share_counter(struct nest *nest, struct stmt *block)
{
    struct stmt *loop = stmt_detach(block);
    struct expr *counter = expr_var(loop->var), *inside = expr_int(type_int(), 1);
    /* The new bounds must be priced as the old ones were. */
    struct expr *trips =
        expr_int(counter->type, (int64_t)MIN(cost_trips(loop) * (double)loop->step, INT32_MAX));
    int64_t start = nest_varies(nest, loop->lower) ? 0 : (int64_t)likely_value(loop->lower, 0);
    if (nest_varies(nest, loop->lower)) {
        struct expr *first = block_let(block, "first", loop->lower);
        loop->lower = block_let(block, "least", PRIMITIVE(first->type, LANES_LEAST, first));
        inside = expr_binary(OP_GE, counter, first);
    }
    if (nest_varies(nest, loop->upper)) {
        struct expr *end = block_let(block, "end", loop->upper);
        loop->upper = block_let(block, "most", PRIMITIVE(end->type, LANES_MOST, end));
        loop->upper->var->likely = expr_int(trips->type, start + trips->value);
        if (loop->lower->kind == EXPR_VAR && inside->kind != EXPR_INT)
            loop->lower->var->likely = expr_int(trips->type, 0);
        inside = expr_binary(OP_LOGICAL_AND, inside, expr_binary(OP_LT, counter, end));
    }
    struct stmt *body = loop->body;
    loop->body = stmt_block(loop->loc);
    block_append(loop->body, stmt_if(loop->loc, inside, body, NULL));
    block_append(block, loop);
}

/* Each lane has a counter of its own. */
static void count_apart(struct stmt *block)
{
    struct stmt *loop = stmt_detach(block), *body = loop->body;
    struct expr *counter = block_let(block, loop->var->name, loop->lower);
    struct expr *end = block_let(block, "end", loop->upper);
    stmt_substitute(body, loop->var, counter);
    struct stmt *repeat = stmt_while(loop->loc, expr_binary(OP_LT, counter, end), NULL);
    stmt_redirect_jumps(body, loop, repeat);
    block_append(repeat->body, body);
    block_append(repeat->body,
                 stmt_assign(loop->loc, counter, expr_binary_int(OP_ADD, counter, loop->step)));
    block_append(block, repeat);
}

/* Whether neighbouring lanes have neighbouring values. */
static bool follows_counter(const struct nest *nest, struct expr *expr)
{
    if (!nest_varies(nest, expr))
        return true;
    if (expr->kind == EXPR_VAR)
        return nest_is_counter(nest, expr->var);
    if (expr->kind != EXPR_CAST && expr->kind != EXPR_SELECT && expr->op != OP_ADD &&
        expr->op != OP_SUB && expr->op != OP_MIN && expr->op != OP_MAX)
        return false;
    for (int i = expr->kind == EXPR_SELECT; i < expr->count; i++)
        if (!follows_counter(nest, expr->operands[i]))
            return false;
    return true;
}

static bool rewrite_bounds(struct stmt *stmt, void *data)
{
    struct nest *nest = data;
    if (stmt->kind != STMT_FOR)
        return false;
    bool lower_varies = nest_varies(nest, stmt->lower);
    if (!lower_varies && !nest_varies(nest, stmt->upper))
        return false;
    if (lower_varies && count_trips(nest, stmt))
        return true;
    if (!lower_varies || (stmt->step == 1 && follows_counter(nest, stmt->lower)))
        share_counter(nest, stmt);
    else
        count_apart(stmt);
    return true;
}

bool prepare_bounds(struct nest *nest)
{
    return stmt_any(nest->body, rewrite_bounds, nest);
}
