/* A search that stops at its first match, and has no effect until then, can look ahead:
 *     for (strips of i, until one has a match) for (i in the strip) if (matches(i)) first =
 * min(...); for (i = first; ...) as written Iterations past the match run too, so they must be sure
 * to end, and unable to fault. */
#include "compiler/analysis/summary.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/strategies.h"

enum { LEAST_CYCLES_EACH = 8, FIRST_STRIP_CYCLES = 1 << 13, LAST_STRIP_CYCLES = 1 << 23 };

static bool is_exit(struct stmt *stmt, void *body)
{
    return stmt->kind == STMT_RETURN || (stmt->exit && !stmt_contains(body, stmt->exit));
}

/* A branch that ends in a jump out of the loop becomes a note of the counter. */
static void note_matches(struct stmt *stmt, struct stmt *loop, struct expr *first)
{
    bool is_match = stmt->kind == STMT_BLOCK && stmt != loop->body && stmt->children->len &&
                    is_exit(block_last(stmt), loop->body);
    FOR_EACH_STMT(child, stmt)
        is_match = is_match && (is_exit(child, loop->body) || !stmt_jumps_out(child));
    if (!is_match) {
        FOR_EACH_STMT(child, stmt)
            note_matches(child, loop, first);
        return;
    }
    struct expr *counter = expr_cast(first->type, expr_var(loop->var));
    g_ptr_array_set_size(stmt->children, 0);
    block_append(stmt, stmt_assign(stmt->loc, first, expr_binary(OP_MIN, first, counter)));
    block_append(stmt, stmt_leave(stmt->loc, loop->body));
}

/* The iteration that runs again will set what every iteration starts by setting. */
static void hide_last_values(struct stmt *trial)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(trial);
    FOR_EACH(struct var, var, vars) {
        struct stmt *use;
        for (guint at = 0; (use = stmt_child(trial->body, at)) && !stmt_mentions(use, var) &&
                           !stmt_jumps_out(use);)
            at++;
        if (!use || use->target != expr_var(var) || !var_is_register(var) ||
            expr_mentions(use->value, var))
            continue;
        struct var *own = private_copy(var);
        stmt_substitute(trial->body, var, expr_var(own));
        block_insert(trial->body, 0, stmt_declare(trial->loc, own));
    }
}

static bool may_trap(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr_may_trap(expr);
}

/* A loop whose bound is computed could be all but endless in an iteration that never was. */
static bool is_unsafe(struct stmt *stmt, void *region)
{
    return stmt->kind == STMT_WHILE || stmt->kind == STMT_CALL ||
           (stmt->kind == STMT_DECLARE && stmt->value) || stmt_any_own(stmt, may_trap, NULL) ||
           (stmt->kind == STMT_FOR && !(region_is_invariant(region, stmt->lower) &&
                                        region_is_invariant(region, stmt->upper)));
}

static bool stays_in_bounds(const struct region *region, const struct access *access)
{
    const struct var *object = access->address.object;
    struct bounds bytes = region_footprint_unreached(region, access);
    return object && (access->is_own || !access->is_write) && poly_range(bytes.low).low >= 0 &&
           poly_range(bytes.high).high < object->type->size;
}

static bool is_harmless(struct stmt *trial, struct expr *first)
{
    g_autoptr(Region) region = region_new(trial);
    g_autoptr(GPtrArray) vars = stmt_free_vars(trial);
    FOR_EACH(struct var, var, vars)
        if (var != first->var && g_hash_table_contains(region->assigned, var))
            return false;
    FOR_EACH(struct access, access, region->accesses)
        if (!stays_in_bounds(region, access))
            return false;
    return !stmt_jumps_out(trial->body) && !stmt_any(trial->body, is_unsafe, region);
}

bool plan_lookahead(struct plan *plan, struct stmt *place)
{
    struct estimate work = cost_estimate(place);
    double each = cost_of_stmt(place->body);
    if (place->step != 1 || place->claim != CLAIM_NONE || !stmt_jumps_out(place->body) ||
        program_habits()->watches_exceptions || !is_worth_sharing(plan, work) ||
        (each < LEAST_CYCLES_EACH && !plan->options->force) || expr_reads_memory(place->upper))
        return false;
    struct srcloc loc = place->loc;
    struct type *type = place->var->type;
    struct stmt *code = stmt_block(loc), *trial = stmt_clone(place), *round = stmt_block(loc);
    struct expr *upper = block_let(code, "upper", place->upper);
    struct expr *lower = block_let(code, "lower", place->lower);
    struct expr *first = block_let(code, "first", upper), *done = block_let(code, "done", lower);
    hide_last_values(trial);
    note_matches(trial->body, trial, first);
    if (!is_harmless(trial, first))
        return false;

    /* Strips double, so that an early match wastes little. */
    struct type *count = type_integer((int)MAX(type->size, 4), false);
    struct expr *length =
        block_let(code, "length", expr_int(count, (int64_t)(FIRST_STRIP_CYCLES / each) + 1));
    int64_t longest = MAX((int64_t)(LAST_STRIP_CYCLES / MAX(each, 1)), 4 * plan->target->cores);
    struct expr *left = expr_binary(OP_SUB, expr_cast(count, upper), expr_cast(count, done));
    trial->lower = block_let(round, "from", done);
    trial->upper = block_let(round, "to",
                             expr_cast(type, expr_binary(OP_ADD, expr_cast(count, done),
                                                         expr_binary(OP_MIN, left, length))));
    trial->lower->var->likely = expr_int(type, 0);
    trial->upper->var->likely = expr_int(type, MIN(longest, type_max(type)));
    block_append(round, trial);
    block_append(round, stmt_assign(loc, done, trial->upper));
    block_append(round,
                 stmt_assign(loc, length,
                             expr_binary_int(OP_MIN, expr_binary_int(OP_MUL, length, 2), longest)));
    struct independence *independence = dependence_test(trial);
    if (!independence->holds || !plan_threads(plan, trial, independence, false))
        return false;
    block_append(code, stmt_while(loc, expr_binary(OP_LT, done, first), round));
    loop_note_transform(place, "look-ahead");
    struct stmt *rest = stmt_detach(place);
    struct expr *has_none = expr_binary(OP_LOGICAL_AND, expr_binary(OP_EQ, first, upper),
                                        expr_binary(OP_LT, lower, upper));
    rest->lower =
        block_let(code, "again", expr_select(has_none, expr_binary_int(OP_SUB, upper, 1), first));
    rest->upper = upper;
    block_append(code, rest);
    block_append(place, code);
    return true;
}
