/* Turns  while (i < n) { ...; i++; p += 4; }  into
 *     for (c = i; c < n; c++) { i = c; p = p0 + 4 * (c - i0); ... }  i = ...; p = ...;
 * and leaves it to later passes to substitute those values and drop what is dead. */
#include "compiler/normalize/passes.h"

/* The loop goes on while `moving op bound`, where `moving` changes by `step` in each iteration. */
struct test {
    struct expr *moving, *bound;
    enum op op;
    int64_t step;
    struct expr *stride; /* in place of `step`, which is then 1, if known only at run time */
    const struct induction *induction;
    struct expr *rest;  /* of a conjunction, or NULL */
    bool may_end_early; /* so the bound may be as far off as SIZE_MAX */
};

static bool is_exit_test(const struct stmt *stmt, const struct stmt *loop)
{
    return stmt->kind == STMT_IF && stmt->body->children->len == 1 &&
           !stmt->otherwise->children->len && block_at(stmt->body, 0)->exit == loop;
}

static bool is_register_step(const struct stmt *stmt)
{
    return (stmt->kind == STMT_DECLARE && !stmt->value) ||
           (stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target));
}

/* `while (n--)` arrives as `while (1) { t = n; n = n - 1; if (!t) leave; ... }`. Gives the place
 * of that test, or of one at the very end, and the condition for going on. */
static struct expr *find_inner_test(struct stmt *loop, guint *at)
{
    GPtrArray *stmts = loop->body->children;
    for (*at = 0; *at < stmts->len && is_register_step(stmts->pdata[*at]);)
        ++*at;
    if (!expr_is_int(loop->value, 1) || *at == stmts->len || !is_exit_test(stmts->pdata[*at], loop))
        return NULL;
    struct expr *condition = expr_unary(OP_NOT, block_at(loop->body, *at)->value);
    for (guint i = *at; i-- > 0;) {
        struct stmt *step = stmts->pdata[i];
        if (step->kind == STMT_ASSIGN)
            condition = expr_replace(condition, step->target, step->value);
    }
    return condition;
}

static const struct induction *find_induction(const GArray *inductions, const struct expr *expr)
{
    for (guint i = 0; expr->kind == EXPR_VAR && i < inductions->len; i++)
        if (g_array_index(inductions, struct induction, i).var == expr->var)
            return &g_array_index(inductions, struct induction, i);
    return NULL;
}

/* The induction variable that `expr` follows step for step. */
static const struct induction *followed(const GArray *inductions, struct expr *expr,
                                        struct stmt *loop)
{
    if (expr->type->kind == TYPE_POINTER) {
        struct address address = address_of_pointer(expr, NULL);
        return poly_is_constant(address.offset, NULL) ? find_induction(inductions, address.base)
                                                      : NULL;
    }
    if ((expr->op == OP_ADD || expr->op == OP_SUB) && !expr_reads_memory(expr->operands[1]) &&
        !tree_may_change(loop, expr->operands[1]))
        return followed(inductions, expr->operands[0], loop);
    if (expr->kind != EXPR_CAST || expr->type->kind != TYPE_INT ||
        expr->operands[0]->type->kind != TYPE_INT ||
        expr->type->size < expr->operands[0]->type->size)
        return find_induction(inductions, expr);
    const struct induction *inner = followed(inductions, expr->operands[0], loop);
    bool is_plain = expr->operands[0]->kind == EXPR_VAR || (inner && !inner->wraps);
    return is_plain ? inner : NULL;
}

static bool match_comparison(struct stmt *loop, const GArray *inductions, struct expr *condition,
                             struct test *test)
{
    while (condition->op == OP_NOT && condition->operands[0]->op == OP_NOT)
        condition = condition->operands[0]->operands[0];
    if (!op_is_comparison(condition->op) && condition->type->kind == TYPE_INT)
        condition = expr_binary_int(OP_NE, condition, 0);
    if (!op_is_comparison(condition->op) || condition->op == OP_EQ)
        return false;
    for (int side = 0; side < 2; side++) {
        test->moving = condition->operands[side];
        test->bound = condition->operands[1 - side];
        test->op = side ? op_mirrored(condition->op) : condition->op;
        test->induction = followed(inductions, test->moving, loop);
        if (test->induction && poly_is_constant(test->induction->step, &test->step) &&
            test->step != 0 && ABS(test->step) < INT32_MAX && !tree_may_change(loop, test->bound))
            return test->op == OP_NE ||
                   (test->step > 0) == (test->op == OP_LT || test->op == OP_LE);
        if (test->induction && !poly_is_constant(test->induction->step, NULL) &&
            !test->induction->wraps &&
            (test->moving->type == type_int() || test->moving->type == type_int64()) &&
            (test->op == OP_LT || test->op == OP_LE) && !tree_may_change(loop, test->bound)) {
            test->step = 1;
            test->stride = poly_to_expr(test->induction->step, type_int64());
            return true;
        }
    }
    return false;
}

/* i < a && i < b is i < min(a, b), where b can be evaluated early. */
static struct expr *join_bounds(struct stmt *loop, struct expr *condition)
{
    if (condition->op != OP_LOGICAL_AND)
        return condition;
    struct expr *first = condition->operands[0], *second = condition->operands[1];
    if ((first->op != OP_LT && first->op != OP_LE) || second->op != first->op ||
        first->operands[0] != second->operands[0] || first->operands[0]->type->kind != TYPE_INT ||
        expr_reads_memory(second) || expr_may_trap(second))
        return condition;
    struct expr *bound = expr_binary(OP_MIN, first->operands[1], second->operands[1]);
    return tree_may_change(loop, bound) ? condition
                                        : expr_binary(first->op, first->operands[0], bound);
}

static bool match_test(struct stmt *loop, const GArray *inductions, struct expr *condition,
                       struct test *test)
{
    condition = join_bounds(loop, condition);
    if (condition->op != OP_LOGICAL_AND)
        return match_comparison(loop, inductions, condition, test);
    for (int side = 0; side < 2; side++) {
        struct expr *part = condition->operands[side], *other = condition->operands[1 - side];
        /* A later test is made earlier only if that is harmless. */
        if (side == 1 && (expr_reads_memory(part) || expr_may_trap(part)))
            return false;
        if (match_test(loop, inductions, part, test)) {
            struct expr *rest = test->rest;
            test->rest = !rest       ? other
                         : side == 0 ? expr_binary(OP_LOGICAL_AND, rest, other)
                                     : expr_binary(OP_LOGICAL_AND, other, rest);
            return true;
        }
    }
    return false;
}

/* Whether the test fails before the variable wraps around, or the loop would never end. */
static bool ends_before_wrapping(const struct test *test, bool has_exits)
{
    struct type *own = test->induction->var->type, *compared = test->moving->type;
    int64_t stride = ABS(test->step);
    if (test->stride)
        return !has_exits; /* it would never end, or overflow, unless the stride is positive */
    if (own->kind == TYPE_POINTER)
        return test->op != OP_NE || !has_exits;
    if (test->op == OP_NE)
        return stride == 1 && (own->size == compared->size || !test->induction->wraps);
    bool is_inclusive = test->op == OP_LE || test->op == OP_GE;
    if (!test->induction->wraps) {
        /* Compared as unsigned, a signed variable wraps at zero. */
        return compared->is_signed || test->step > 0 || (stride == 1 && !is_inclusive);
    }
    struct range bound = range_of_expr(test->bound);
    int64_t overshoot = stride - !is_inclusive;
    if (own->is_signed != compared->is_signed && !type_includes(compared, own))
        return false;
    if (bound.low >= type_min(own) && (test->step > 0 ? bound.high <= type_max(own) - overshoot
                                                      : bound.low >= type_min(own) + overshoot))
        return own == compared || test->step > 0 || bound.high <= type_max(own);
    if (overshoot == 0 && own == compared)
        return true;
    /* With such a stride, having wrapped once it would go round for ever. */
    bool would_not_end = own->size >= 4 && (stride & (stride - 1)) == 0 && !has_exits;
    return would_not_end || (own->size == 8 && test->step > 0 && !has_exits);
}

static struct expr *at_least_zero(struct expr *count)
{
    return range_of_expr(count).low >= 0 ? count : expr_binary_int(OP_MAX, count, 0);
}

/* The distance between 64-bit ends, cut to one that no loop lives to cover; negative for none. */
static struct expr *capped_distance(const struct test *test, struct expr *from, struct expr *to)
{
    struct type *modular = type_integer(8, false);
    struct expr *distance = expr_binary(OP_SUB, expr_cast(modular, to), expr_cast(modular, from));
    distance = expr_cast(type_int64(), expr_binary_int(OP_MIN, distance, INT64_MAX / 2));
    if (test->op == OP_NE)
        return distance;
    return expr_select(expr_binary(OP_LE, from, to), distance, expr_int(type_int64(), -1));
}

static bool is_moderate(struct expr *end)
{
    return range_fits(range_of_expr(end), type_int());
}

/* As from LONG_MAX to LONG_MIN, the least and greatest of nothing: the distance would overflow. */
static bool may_be_far_reversed(struct expr *from, struct expr *to)
{
    int64_t highest = range_of_expr(from).high;
    return highest > 0 && range_of_expr(to).low < INT64_MIN + highest;
}

/* With a 64-bit stride, a few iterations may cover more than an int64_t holds. */
static struct expr *count_of_long_strides(const struct test *test)
{
    struct type *modular = type_integer(8, false);
    struct expr *distance =
        expr_binary(OP_SUB, expr_cast(modular, test->bound), expr_cast(modular, test->moving));
    struct expr *later = expr_binary(OP_DIV, expr_binary_int(OP_SUB, distance, test->op == OP_LT),
                                     expr_cast(modular, expr_binary_int(OP_MAX, test->stride, 1)));
    return expr_select(expr_binary(test->op, test->moving, test->bound),
                       expr_cast(type_int64(), expr_binary_int(OP_ADD, later, 1)),
                       expr_int(type_int64(), 0));
}

/* The number of iterations, as an int64_t that is negative for none. */
static struct expr *iteration_count(const struct test *test)
{
    if (test->stride && test->moving->type->size == 8)
        return count_of_long_strides(test);
    struct expr *from = test->step > 0 ? test->moving : test->bound;
    struct expr *to = test->step > 0 ? test->bound : test->moving;
    struct type *type = from->type;
    int64_t stride = ABS(test->step);
    struct expr *distance;
    if (type->kind == TYPE_POINTER) {
        struct address a = address_of_pointer(from, NULL), b = address_of_pointer(to, NULL);
        type = type_integer((int)type->size, false);
        from = expr_cast(type, from);
        to = expr_cast(type, to);
        distance =
            a.base == b.base ? poly_to_expr(poly_sub(b.offset, a.offset), type_int64()) : NULL;
        if (!distance)
            distance =
                expr_cast(type_int64(), expr_cast(type_index(), expr_binary(OP_SUB, to, from)));
    } else if (type->size == 8 && test->may_end_early && !(is_moderate(from) && is_moderate(to))) {
        distance = capped_distance(test, from, to);
    } else if (test->op == OP_NE) {
        type = type_integer((int)type->size, false);
        distance = expr_binary(OP_SUB, expr_cast(type, to), expr_cast(type, from));
        if (!test->induction->wraps && from->type->is_signed)
            distance =
                expr_binary(OP_SUB, expr_cast(type_int64(), to), expr_cast(type_int64(), from));
        return expr_cast(type_int64(), distance);
    } else if (type->size == 8 && !type->is_signed) {
        distance = expr_cast(type_int64(), expr_binary(OP_SUB, to, from));
        if (!expr_is_int(from, 0))
            distance =
                expr_select(expr_binary(OP_LE, from, to), distance, expr_int(type_int64(), -1));
    } else {
        distance = expr_binary(OP_SUB, expr_cast(type_int64(), to), expr_cast(type_int64(), from));
        if (may_be_far_reversed(from, to))
            distance =
                expr_select(expr_binary(OP_LE, from, to), distance, expr_int(type_int64(), -1));
    }
    bool is_inclusive = test->op == OP_LE || test->op == OP_GE;
    distance = expr_binary_int(OP_ADD, distance, is_inclusive + stride - 1);
    if (test->stride) {
        struct expr *by = expr_binary_int(OP_MAX, test->stride, 1);
        return expr_binary(OP_DIV, expr_binary(OP_ADD, distance, expr_binary_int(OP_SUB, by, 1)),
                           by);
    }
    struct poly *whole =
        poly_divide(poly_plus(poly_from_expr(distance, NULL), 1 - stride), poly_constant(stride));
    return whole ? poly_to_expr(whole, type_int64())
                 : expr_binary_int(OP_FLOOR_DIV, distance, stride);
}

/* The bound for a counter that takes the variable's own values, or NULL. */
static struct expr *natural_upper(const struct test *test, guint induction_count, bool has_exits)
{
    struct var *var = test->induction->var;
    struct expr *bound = test->bound, *moving = test->moving;
    if (var->type->kind != TYPE_INT || var->type->size < 4 || test->stride || test->step < 0 ||
        test->op == OP_NE || (test->step > 1 && (induction_count > 1 || test->induction->wraps)))
        return NULL;
    if (moving != expr_cast(moving->type, expr_var(var)))
        return NULL;
    if (test->op == OP_LE) {
        if (has_exits && range_of_expr(bound).high >= type_max(bound->type))
            return NULL;
        bound = expr_binary_int(OP_ADD, bound, 1);
    }
    if (moving->type == var->type)
        return bound;
    bool fits = range_fits(range_of_expr(bound), var->type);
    if (type_includes(moving->type, var->type))
        return fits ? expr_cast(var->type, bound) : NULL;
    /* A negative int compared as unsigned is huge, and ends the loop before it starts. */
    if (!fits)
        bound = expr_binary_int(OP_MIN, bound, type_max(var->type));
    return expr_select(expr_binary_int(OP_GE, expr_var(var), 0), expr_cast_exact(var->type, bound),
                       expr_var(var));
}

static struct expr *snapshot(struct stmt *block, const char *name, struct expr *value)
{
    struct expr *copy = block_let(block, name, value);
    pointsto_adopt(copy->var, value);
    return copy;
}

static bool reads_otherwise(struct stmt *stmt, void *var)
{
    return stmt->target != var && stmt_any_own(stmt, expr_is, var);
}

/* Puts a copy of `addition` before each jump in `tree` that leaves `body`. */
static void add_on_leaving(struct stmt *tree, struct stmt *body, const struct stmt *addition)
{
    FOR_EACH_STMT(child, tree)
        add_on_leaving(child, body, addition);
    if (tree->kind == STMT_LEAVE && !stmt_contains(body, tree->exit)) {
        struct stmt *jump = stmt_detach(tree);
        block_append(tree, stmt_clone(addition));
        block_append(tree, jump);
    }
}

/* A count that nothing in the loop reads is added where the loop is left. To an enclosing loop it
 * is then still a sum. */
static void solve_tally(struct stmt *loop, struct stmt *body, struct stmt *finals,
                        struct induction induction, struct expr *iteration, struct expr *count)
{
    struct expr *total = expr_var(induction.var), *own = expr_var(var_copy(induction.var));
    struct induction once = { induction.var, poly_constant(1), .wraps = true };
    induction.wraps = true;
    stmt_substitute(loop->body, total->var, own);
    add_on_leaving(loop->body, loop->body,
                   stmt_assign(loop->loc, total, induction_value(&once, total, own)));
    block_append(body, stmt_declare(loop->loc, own->var));
    block_append(body, stmt_assign(loop->loc, own,
                                   induction_value(&induction, expr_int(own->type, 0), iteration)));
    block_insert(finals, 0,
                 stmt_assign(loop->loc, total, induction_value(&induction, total, count)));
}

/* Starts each iteration by setting the induction variables, and gives them their last values. */
static void solve_inductions(struct stmt *block, struct stmt *loop, const GArray *inductions,
                             const struct test *test, struct expr *iteration, struct expr *count)
{
    bool has_exits = stmt_jumps_out(loop->body);
    struct stmt *finals = stmt_block(loop->loc), *body = stmt_block(loop->loc);
    for (guint i = 0; i < inductions->len; i++) {
        const struct induction *induction = &g_array_index(inductions, struct induction, i);
        struct var *var = induction->var;
        if (has_exits && induction != test->induction && var->type->kind == TYPE_INT &&
            !stmt_any(loop->body, reads_otherwise, expr_var(var))) {
            solve_tally(loop, body, finals, *induction, iteration, count);
            continue;
        }
        struct expr *start = snapshot(block, var->name, expr_var(var));
        /* Under a name of its own, the enclosing loop sees one assignment and not many. */
        if (!has_exits) {
            var = var_copy(var);
            stmt_substitute(loop->body, induction->var, expr_var(var));
            block_append(body, stmt_declare(loop->loc, var));
        }
        bool is_counter = induction == test->induction && iteration != expr_var(loop->var);
        block_append(body, stmt_assign(loop->loc, expr_var(var),
                                       is_counter ? expr_var(loop->var)
                                                  : induction_value(induction, start, iteration)));
        block_insert(finals, induction == test->induction ? finals->children->len : 0,
                     stmt_assign(loop->loc, expr_var(induction->var),
                                 induction_value(induction, start, count)));
    }
    block_append(body, loop->body);
    loop->body = body;
    block_append(block, loop);
    block_append(block, finals);
}

static void make_counted(struct stmt *block, const GArray *inductions, struct test *test,
                         bool has_exits)
{
    struct stmt *loop = stmt_detach(block);
    stmt_redirect_jumps(loop, loop, block);
    if (expr_reads_memory(test->bound))
        test->bound = snapshot(block, "limit", test->bound);
    struct expr *upper = loop->tests_last ? NULL : natural_upper(test, inductions->len, has_exits);
    struct var *own = test->induction->var;
    struct expr *count, *iteration;
    if (loop->tests_last) {
        /* The first test comes after one step. */
        struct expr *one = expr_int(type_int64(), 1);
        test->moving = expr_substitute(test->moving, own,
                                       induction_value(test->induction, expr_var(own), one));
        count = expr_binary(OP_ADD, at_least_zero(iteration_count(test)), one);
    } else {
        count = iteration_count(test);
    }
    bool is_short = !upper && own->type->size <= 4 && !loop->tests_last && !test->may_end_early;
    loop->kind = STMT_FOR;
    loop->value = NULL;
    loop->tests_last = false;
    loop->var = var_new(upper ? own->name : "k", upper ? own->type : type_int64());
    loop->var->counts_narrow_steps = is_short;
    loop->step = upper ? test->step : 1;
    loop->lower = upper ? snapshot(block, "from", expr_var(own)) : expr_int(type_int64(), 0);
    loop->upper = snapshot(block, "to", upper ? upper : count);
    iteration = expr_var(loop->var);
    if (upper)
        iteration = expr_binary(OP_SUB, expr_cast(type_int64(), iteration),
                                expr_cast(type_int64(), loop->lower));
    count = snapshot(block, "count", at_least_zero(count));
    solve_inductions(block, loop, inductions, test, iteration, count);
}

static void count_loop(struct stmt *loop)
{
    guint test_at;
    struct expr *inner_test = find_inner_test(loop, &test_at);
    g_autoptr(GArray) inductions = inductions_find(loop);
    struct test test = { 0 };
    if (!match_test(loop, inductions, inner_test ? inner_test : loop->value, &test) ||
        (test.rest && inner_test) || ((test.rest || test.stride) && loop->tests_last))
        return;
    if (loop->tests_last && !inner_test &&
        (expr_reads_memory(test.bound) || expr_may_trap(test.bound)))
        return;
    struct stmt *exit_test =
        inner_test ? g_ptr_array_steal_index(loop->body->children, test_at) : NULL;
    bool has_exits = test.rest || stmt_jumps_out(loop->body);
    test.may_end_early = has_exits || stmt_contains_kind(loop, STMT_CALL);
    if (!ends_before_wrapping(&test, test.may_end_early)) {
        if (exit_test)
            block_insert(loop->body, test_at, exit_test);
        return;
    }
    /* What stood before the test runs once more, when the test fails. */
    struct stmt *head = stmt_block(loop->loc);
    for (guint i = 0; inner_test && i < test_at; i++)
        block_append(head, block_at(loop->body, i));
    head = stmt_clone(head);
    loop->tests_last &= !inner_test;
    if (test.rest)
        block_insert(
            loop->body, 0,
            stmt_if(loop->loc, expr_unary(OP_NOT, test.rest), stmt_leave(loop->loc, loop), NULL));
    make_counted(loop, inductions, &test, has_exits);
    block_append(loop, head);
}

void count_loops(struct stmt *block)
{
    FOR_EACH_STMT(child, block)
        count_loops(child);
    if (block->kind != STMT_WHILE)
        return;
    /* This brings the inner loops' total steps into view. */
    propagate_values(block->body);
    tidy_blocks(block->body);
    count_loop(block);
}
