/* A loop whose iterations seem to keep to compartments runs on all cores, with a check before each
 * doubtful access. If one would stray, all is undone and the loop runs as written. */
#include "compiler/analysis/compartments.h"
#include "compiler/analysis/summary.h"
#include "compiler/plan/strategies.h"

struct checker {
    GHashTable *strays;
    GHashTable *clamped; /* or NULL, if the target has no use for bounds */
    struct stmt *exit;   /* that a failed check leaves */
    struct expr *has_strayed;
    GPtrArray *settings; /* the statements that set that */
};

static struct expr *either(struct expr *a, struct expr *b)
{
    return a && b && a != b ? expr_binary(OP_LOGICAL_OR, a, b) : a ? a : b;
}

static struct expr *provided(struct expr *condition, bool holds, struct expr *strays)
{
    return strays ? expr_binary(OP_LOGICAL_AND, holds ? condition : expr_unary(OP_NOT, condition),
                                strays)
                  : NULL;
}

/* The condition for evaluating an expression to stray, or NULL. It reads nothing that strays. */
static struct expr *would_stray(const struct checker *checker, struct expr *expr)
{
    struct expr *strays = NULL;
    for (int i = 0; expr && i < expr->count; i++) {
        struct expr *part = would_stray(checker, expr->operands[i]);
        if (i > 0 &&
            (expr->kind == EXPR_SELECT || expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR))
            part = provided(expr->operands[0], i == 1 && expr->op != OP_LOGICAL_OR, part);
        strays = either(strays, part);
    }
    return either(strays, g_hash_table_lookup(checker->strays, expr));
}

static void add_check(struct checker *checker, struct stmt *block, struct expr *strays)
{
    struct stmt *stop = stmt_block(block->loc);
    block_append(stop, stmt_assign(block->loc, checker->has_strayed, expr_int(type_int(), 1)));
    g_ptr_array_add(checker->settings, block_last(stop));
    block_append(stop, stmt_leave(block->loc, checker->exit));
    block_append(block, stmt_if(block->loc, strays, stop, NULL));
}

/* A loop's own test moves into its body, behind the check. */
static void check_test(struct checker *checker, struct stmt *loop, struct expr *strays)
{
    struct stmt *body = stmt_block(loop->loc);
    if (loop->tests_last)
        block_append(body, loop->body);
    add_check(checker, body, strays);
    block_append(body, stmt_if(loop->loc, expr_unary(OP_NOT, loop->value),
                               stmt_leave(loop->loc, loop), NULL));
    if (!loop->tests_last)
        block_append(body, loop->body);
    loop->value = expr_int(type_int(), 1);
    loop->body = body;
}

static void add_checks(struct checker *checker, struct stmt *tree)
{
    /* A scratchpad core has fast arithmetic only in loops that no jump leaves but their own. So
     * there a check leaves one loop, and a test after that leaves the next. */
    struct stmt *outer_exit = checker->exit;
    if (checker->clamped && stmt_is_loop(tree))
        checker->exit = tree;
    FOR_EACH_STMT(child, tree)
        add_checks(checker, child);
    checker->exit = outer_exit;
    if (tree->kind != STMT_BLOCK)
        return;
    g_autoptr(GPtrArray) stmts = g_ptr_array_copy(tree->children, NULL, NULL);
    g_ptr_array_set_size(tree->children, 0);
    FOR_EACH(struct stmt, stmt, stmts) {
        struct expr *strays = NULL,
                    *parts[] = { stmt->value, stmt->target, stmt->lower, stmt->upper };
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            strays = either(strays, would_stray(checker, parts[i]));
        for (guint i = 0; stmt->arguments && i < stmt->arguments->len; i++)
            strays = either(strays, would_stray(checker, stmt->arguments->pdata[i]));
        if (strays && checker->clamped)
            stmt_map_own(stmt, expr_look_up, checker->clamped);
        if (strays && stmt->kind == STMT_WHILE)
            check_test(checker, stmt, strays);
        else if (strays)
            add_check(checker, tree, strays);
        block_append(tree, stmt);
        if (checker->clamped && stmt_is_loop(stmt) && stmt_assigns(stmt, checker->has_strayed->var))
            block_append(tree, stmt_if(stmt->loc, checker->has_strayed,
                                       stmt_leave(stmt->loc, checker->exit), NULL));
    }
}

/* Gives the flag that the loop sets if it strays. A piece then skips the rest of its iterations. */
static struct expr *check_loop(const struct plan *plan, struct stmt *loop,
                               struct compartments *found, struct stmt *code)
{
    struct stmt *body = stmt_block(loop->loc);
    struct checker checker = { found->strays,
                               plan->target->scratchpad_bytes ? found->clamped : NULL, loop->body,
                               block_let(code, "has_strayed", expr_int(type_int(), 0)),
                               g_ptr_array_new() };
    add_checks(&checker, loop->body);
    block_append(body,
                 stmt_if(loop->loc, expr_unary(OP_NOT, checker.has_strayed), loop->body, NULL));
    loop->body = body;
    struct carry carry = { checker.has_strayed->var, CARRY_REDUCTION, OP_OR, checker.settings,
                           g_ptr_array_new() };
    g_ptr_array_add(found->independence->carries, arena_copy(&carry, sizeof carry));
    return checker.has_strayed;
}

static bool require_work_beside_copies(const struct compartments *found, struct estimate work,
                                       struct guard *guard)
{
    static const double LEAST_CYCLES_FOR_EACH_BYTE = 1;
    struct expr *bytes = expr_int(type_index(), 0);
    FOR_EACH(struct extent, extent, found->changed)
        bytes = expr_binary(OP_ADD, bytes, extent->bytes);
    if (!work.varying && bytes->kind == EXPR_INT)
        return work.fixed >= LEAST_CYCLES_FOR_EACH_BYTE * (double)bytes->value;
    return guard_require(guard,
                         expr_binary(OP_GE, estimate_expr(work),
                                     expr_binary(OP_MUL, expr_cast(type_float(8), bytes),
                                                 cost_constant(LEAST_CYCLES_FOR_EACH_BYTE))));
}

bool plan_attempt(struct plan *plan, struct stmt *place)
{
    struct estimate work = cost_estimate(place);
    const struct target *target = plan->target;
    bool has_runtime =
        !target->simulated || (target->scratchpad_bytes && !target->scratchpad_beside_cache);
    if (!has_runtime || place->claim != CLAIM_NONE || !is_worth_sharing(plan, work))
        return false;
    struct srcloc loc = place->loc;
    struct stmt *loop = stmt_clone(place);
    struct compartments *found = compartments_find(loop, !target->scratchpad_bytes);
    /* An undo also puts back the bytes between the loop's own, which another thread may use. */
    if (!found || (found->changed->len && program_habits()->starts_threads))
        return false;
    struct guard *guard = found->independence->guard;
    if (!plan->options->force && !work.is_guess && !require_work_beside_copies(found, work, guard))
        return false;
    found->independence->guard = guard_new();
    found->independence->arrays_are_apart = false;

    struct stmt *code = stmt_block(loc), *begin = stmt_block(loc), *run = stmt_block(loc);
    struct stmt *undo = stmt_block(loc);
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    FOR_EACH(struct var, var, vars)
        if (var_is_register(var) && stmt_assigns(loop, var))
            block_append(undo,
                         stmt_assign(loc, expr_var(var), block_let(run, "before", expr_var(var))));
    struct expr *has_strayed = check_loop(plan, loop, found, code);
    block_append(run, loop);
    if (!plan_threads(plan, loop, found->independence, false))
        return false;

    struct expr *attempt = block_let(code, "attempt", expr_int(type_pointer(type_void()), 0));
    struct expr *site = expr_int(type_int(), attempt->var->id);
    block_append(begin,
                 stmt_evaluate(loc, attempt, PRIMITIVE(attempt->type, "weft_attempt_begin", site)));
    FOR_EACH(struct extent, extent, found->changed)
        block_append(begin, stmt_evaluate(loc, attempt,
                                          PRIMITIVE(attempt->type, "weft_attempt_keep", attempt,
                                                    extent->start, extent->bytes)));
    block_append(
        code, wrap_parallel(plan, guard, work, least_shared_cycles(plan), begin, stmt_block(loc)));
    block_append(
        run,
        stmt_evaluate(loc, NULL, PRIMITIVE(type_void(), "weft_attempt_end", attempt, has_strayed)));
    block_append(run, stmt_if(loc, has_strayed, undo, NULL));
    block_append(code, stmt_if(loc, attempt, run, NULL));
    loop_note_transform(place, "attempt");
    block_append(code,
                 stmt_if(loc, expr_binary(OP_LOGICAL_OR, expr_unary(OP_NOT, attempt), has_strayed),
                         stmt_detach(place), NULL));
    block_append(place, code);
    return true;
}
