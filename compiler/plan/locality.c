/* Between the parallel sweeps of a repeated loop, a serial sweep or copy would pull every array
 * into one core's cache, and the next sweep would pull half of it back. So these are cut in the
 * same way: a copy runs on all cores, and a serial sweep passes from core to core, in order. */
#include "compiler/analysis/library.h"
#include "compiler/plan/pieces.h"
#include "compiler/plan/strategies.h"

enum { LEAST_BYTES = 1 << 17, PAGE_BYTES = 4096, BYTES_PER_CYCLE = 8 };

static bool is_parallel_user(struct stmt *stmt, void *var)
{
    return stmt->kind == STMT_PARALLEL && stmt_mentions(stmt, var);
}

static bool shares_arrays(struct stmt *body, struct stmt *stmt)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(stmt);
    FOR_EACH(struct var, var, vars)
        if ((var->type->kind == TYPE_POINTER || var->type->kind == TYPE_ARRAY) &&
            stmt_any(body, is_parallel_user, var))
            return true;
    return false;
}

static void spread_copy(struct stmt *place)
{
    struct expr *size = library_byte_count(place);
    if (place->target || !size || !library_is_one_of(place->value->function, "memcpy memset") ||
        (size->kind == EXPR_INT && size->value < LEAST_BYTES))
        return;
    struct stmt *whole = stmt_detach(place), *part = stmt_clone(whole);
    struct expr **arguments = (struct expr **)part->arguments->pdata;
    struct stmt *fast = stmt_block(place->loc);
    struct stmt *parallel = stmt_parallel(place->loc, expr_int(type_index(), 0),
                                          block_let(fast, "bytes", size), SCHEDULE_STATIC);
    struct expr *first = expr_var(parallel->var);
    for (int i = 0; i < 2; i++) {
        arguments[i] = block_let(fast, i ? "from" : "to", arguments[i]);
        if (arguments[i]->type->kind == TYPE_POINTER)
            arguments[i] = expr_advance_bytes(arguments[i], first);
    }
    arguments[2] = expr_cast(size->type, expr_binary(OP_SUB, expr_var(parallel->end), first));
    parallel->grain = expr_int(type_index(), PAGE_BYTES);
    parallel->cycles =
        expr_cast(type_float(8), expr_binary_int(OP_DIV, parallel->upper, BYTES_PER_CYCLE));
    block_append(parallel->body, part);
    block_append(fast, parallel);
    block_append(place,
                 stmt_if(place->loc, expr_binary_int(OP_GE, size, LEAST_BYTES), fast, whole));
}

static void pass_along(const struct plan *plan, struct stmt *place)
{
    struct estimate work = cost_estimate(place);
    if (place->step != 1 || place->claim != CLAIM_NONE || place->var->type != type_int() ||
        work.is_guess || stmt_contains_kind(place, STMT_CALL) || stmt_jumps_out(place->body) ||
        !is_worth_sharing(plan, work))
        return;
    struct stmt *plain = stmt_detach(place), *loop = stmt_clone(plain),
                *turn = stmt_block(place->loc);
    struct stmt *parallel = stmt_parallel(place->loc, loop->lower, loop->upper, SCHEDULE_STATIC);
    parallel->cycles = estimate_expr(work);
    loop->lower = expr_cast_exact(type_int(), expr_var(parallel->var));
    loop->upper = expr_cast_exact(type_int(), expr_var(parallel->end));
    block_append(turn, loop);
    keep_shared_in_registers(turn, NULL);
    block_append(parallel->body, stmt_ordered(place->loc, turn, false));
    loop_note_transform(plain, "follow-data");
    block_append(place, wrap_parallel(plan, guard_new(), work, 4 * least_shared_cycles(plan),
                                      parallel, plain));
}

static bool is_planned(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_PARALLEL || stmt->kind == STMT_EVALUATE || stmt->pragma;
}

void keep_data_in_place(const struct plan *plan, struct stmt *body)
{
    if (plan->target->scratchpad_bytes)
        return;
    FOR_EACH(struct stmt, stmt, body->children) {
        if (stmt->kind == STMT_CALL && shares_arrays(body, stmt))
            spread_copy(stmt);
        else if (stmt->kind == STMT_FOR && !stmt_any(stmt, is_planned, NULL) &&
                 shares_arrays(body, stmt))
            pass_along(plan, stmt);
    }
}
