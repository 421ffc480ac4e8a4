/* Sharing a loop can slow down the serial code around it, which must fetch its data back from other
 * caches. No estimate tells by how much, so the program times itself with the cores and without. */
#include "compiler/plan/strategies.h"

/* Times the statements [first, end) of a block. */
static void contest(struct plan *plan, struct stmt *block, guint first, guint end,
                    struct expr *iterations)
{
    struct srcloc loc = block->loc;
    struct expr *site = expr_int(type_int(), plan->races++);
    struct expr *is_alone = expr_var(var_new("is_alone", type_int()));
    struct expr *leave = PRIMITIVE(type_void(), "weft_contest_leave", site, is_alone, iterations);
    block_insert(block, end, stmt_evaluate(loc, NULL, leave));
    block_insert(block, first,
                 stmt_evaluate(loc, is_alone, PRIMITIVE(type_int(), "weft_contest_enter", site)));
    block_insert(block, first, stmt_declare(loc, is_alone->var));
}

/* One run of a pipeline may be all that there is, so it is timed a strip at a time. */
static void contest_strips(struct plan *plan, struct stmt *place)
{
    enum { PIECES_FOR_EACH_CORE = 16 };
    struct stmt *parallel = stmt_detach(place);
    struct expr *from = block_let(place, "from", parallel->lower);
    struct expr *last = block_let(place, "last", parallel->upper);
    struct expr *whole = block_let(place, "whole", expr_binary(OP_SUB, last, from));
    struct expr *most =
        block_let(place, "strip",
                  expr_binary_int(OP_MUL, expr_binary_int(OP_MAX, parallel->grain, 1),
                                  (int64_t)PIECES_FOR_EACH_CORE * MAX(plan->target->cores, 1)));
    struct stmt *strips = stmt_while(place->loc, expr_binary(OP_LT, from, last), NULL);
    struct expr *length = block_let(strips->body, "length",
                                    expr_binary(OP_MIN, expr_binary(OP_SUB, last, from), most));
    parallel->lower = from;
    parallel->upper = expr_binary(OP_ADD, from, length);
    if (parallel->cycles)
        parallel->cycles = expr_binary(
            OP_MUL, parallel->cycles,
            expr_binary(OP_DIV, expr_cast(type_float(8), length), expr_cast(type_float(8), whole)));
    guint at = strips->body->children->len;
    block_append(strips->body, parallel);
    contest(plan, strips->body, at, at + 1, length);
    block_append(strips->body, stmt_assign(place->loc, from, parallel->upper));
    block_append(place, strips);
}

static bool is_turn(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_ORDERED && !stmt->any_order && stmt_contains_loop(stmt);
}

/* Without any, the runtime's trials of single loops tell enough. */
static bool has_serial_work(const struct plan *plan, struct stmt *body)
{
    FOR_EACH_STMT(child, body)
        if (stmt_contains_kind(child, STMT_PARALLEL)
                ? stmt_any(child, is_turn, NULL)
                : cost_of_stmt(child) >= least_shared_cycles(plan))
            return true;
    return false;
}

/* Times the statements around a body's parallel ones, as far as no jump leaves them. */
static bool contest_iterations(struct plan *plan, struct stmt *body)
{
    guint first = 0, end = 0;
    FOR_EACH_STMT(child, body) {
        bool is_parallel = stmt_contains_kind(child, STMT_PARALLEL);
        bool is_timed = is_parallel || end > first, jumps = stmt_jumps_out(child);
        if (jumps && is_timed)
            break;
        if (jumps)
            first = end = child_at + 1;
        else if (is_timed)
            end = child_at + 1;
    }
    if (end > first)
        contest(plan, body, first, end, expr_int(type_index(), 1));
    return end > first;
}

bool contests_add(struct plan *plan, struct stmt *tree)
{
    if (tree->kind == STMT_PARALLEL) {
        bool is_doubtful = tree->is_doubtful;
        if (is_doubtful)
            contest_strips(plan, tree);
        return is_doubtful;
    }
    bool has_contest = false;
    FOR_EACH_STMT(child, tree)
        has_contest |= contests_add(plan, child);
    return has_contest ||
           (stmt_is_loop(tree) && tree->origin && has_serial_work(plan, tree->body) &&
            contest_iterations(plan, tree->body));
}
