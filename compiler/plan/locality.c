/* Between the parallel sweeps of a repeated loop, a serial sweep or copy would pull every array
 * into one core's cache, and the next sweep would pull half of it back. So these are cut in the
 * same way: a copy runs on all cores, and a serial sweep passes from core to core, in order. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/pointsto.h"
#include "compiler/plan/pieces.h"
#include "compiler/plan/strategies.h"

enum { LEAST_BYTES = 1 << 17, PAGE_BYTES = 4096 };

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

static void spread_copy(struct plan *plan, struct stmt *place)
{
    struct expr *size = library_byte_count(place);
    if (place->target || !size || !library_is_one_of(place->value->function, "memcpy memset") ||
        (size->kind == EXPR_INT && size->value < LEAST_BYTES))
        return;
    struct stmt *whole = stmt_detach(place), *part = stmt_clone(whole);
    struct expr **arguments = (struct expr **)part->arguments->pdata;
    struct stmt *fast = stmt_block(place->loc);
    struct expr *bytes = block_let(fast, "bytes", size);
    bytes->var->likely = expr_int(size->type, (int64_t)MAX(likely_value(size, 0), LEAST_BYTES));
    struct stmt *parallel =
        stmt_parallel(place->loc, expr_int(type_index(), 0), bytes, SCHEDULE_STATIC);
    struct expr *first = expr_var(parallel->var);
    for (int i = 0; i < 2; i++) {
        struct expr *given = arguments[i];
        arguments[i] = block_let(fast, i ? "from" : "to", given);
        pointsto_adopt(arguments[i]->var, given);
        if (arguments[i]->type->kind == TYPE_POINTER)
            arguments[i] = expr_advance_bytes(arguments[i], first);
    }
    arguments[2] = expr_cast(size->type, expr_binary(OP_SUB, expr_var(parallel->end), first));
    parallel->grain = expr_int(type_index(), PAGE_BYTES);
    parallel->cycles = expr_cast(
        type_float(8), expr_binary_int(OP_DIV, parallel->upper, LARGE_COPY_BYTES_PER_CYCLE));
    block_append(parallel->body, part);
    block_append(fast, parallel);
    struct expr *is_large = expr_binary_int(OP_GE, size, LEAST_BYTES);
    block_append(place, plan_for_target(plan, parallel) ? stmt_if(place->loc, is_large, fast, whole)
                                                        : whole);
}

/* Such stores land in the other cores' parts as much as in this one's. */
static bool scatters(struct stmt *stmt, void *counter)
{
    return stmt->target && !expr_is_register(stmt->target) && !expr_root_var(stmt->target) &&
           stmt->target->kind == EXPR_INDEX && !expr_mentions(stmt->target, counter);
}

bool is_mostly_scattering(const struct plan *plan, struct stmt *body)
{
    enum { LIGHT_CYCLES = 10 };
    FOR_EACH(struct stmt, stmt, body->children)
        if (!plan->target->simulated && !plan->options->force && stmt->kind == STMT_FOR &&
            cost_of_stmt(stmt->body) < LIGHT_CYCLES &&
            2 * cost_of_stmt(stmt) > cost_of_stmt(body) && stmt_any(stmt, scatters, stmt->var) &&
            !dependence_test(stmt)->holds)
            return !stmt_any(body, stmt_is_claimed_parallel, NULL);
    return false;
}

static void pass_along(const struct plan *plan, struct stmt *place)
{
    struct estimate work = cost_estimate(place);
    if (place->step != 1 || place->claim != CLAIM_NONE || place->var->type != type_int() ||
        work.is_guess || stmt_contains_kind(place, STMT_CALL) || stmt_jumps_out(place->body) ||
        !is_worth_sharing(plan, work) || stmt_any(place, scatters, place->var))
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

void keep_data_in_place(struct plan *plan, struct stmt *body)
{
    if (plan->target->scratchpad_beside_cache)
        return;
    FOR_EACH(struct stmt, stmt, body->children) {
        if (stmt->kind == STMT_CALL && shares_arrays(body, stmt))
            spread_copy(plan, stmt);
        else if (stmt->kind == STMT_FOR && !plan->target->scratchpad_bytes &&
                 !stmt_any(stmt, is_planned, NULL) && shares_arrays(body, stmt))
            pass_along(plan, stmt);
    }
}

/* Whether the store reaches every page between its first and its last. */
static bool fills_pages(const struct access *store)
{
    struct poly *reach = poly_constant(store->lvalue->type->size);
    for (const struct scope *scope = store->scope; scope; scope = scope->outer) {
        const struct stmt *loop = scope->stmt;
        struct poly *slope, *rest;
        int64_t gap;
        if (loop->kind != STMT_FOR ||
            !poly_split(store->address.offset, expr_var(loop->var), &slope, &rest) ||
            !poly_is_constant(poly_sub(poly_scale(slope, loop->step), reach), &gap) ||
            ABS(gap) > PAGE_BYTES / 4)
            return false;
        reach = poly_mul(slope, poly_sub(poly_modular(loop->upper), poly_modular(loop->lower)));
    }
    return store->certain;
}

static bool is_only_stored(const struct region *region, const struct expr *base)
{
    FOR_EACH(struct access, access, region->accesses)
        if (access->address.base == base && !access->is_write)
            return false;
    return true;
}

struct stmt *first_touches(const struct plan *plan, const struct stmt *loop, struct stmt *body)
{
    enum { LEAST_TOUCHED_BYTES = 4 << 20, MOST_RUNS = 4 };
    if (plan->target->simulated || plan->target->cores < 2 || stmt_jumps_out(body) ||
        loop->origin->cycles > MOST_RUNS * cost_of_stmt((struct stmt *)loop))
        return NULL;
    g_autoptr(Region) region = region_new(body);
    g_autoptr(GHashTable) touched = g_hash_table_new(NULL, NULL);
    struct stmt *touches = stmt_block(body->loc);
    FOR_EACH(struct access, store, region->accesses) {
        struct expr *base = store->address.base;
        if (!store->is_write || store->is_own || store->stmt->kind != STMT_ASSIGN ||
            !fills_pages(store) || !region_is_invariant(region, base) ||
            !is_only_stored(region, base) || !g_hash_table_add(touched, base))
            continue;
        struct bounds bytes = region_footprint(region, store, NULL);
        struct poly *size = poly_sub(bytes.high, bytes.low);
        struct expr *is_large = condition_nonnegative(poly_plus(size, -LEAST_TOUCHED_BYTES));
        if (!is_large || expr_is_int(is_large, 0))
            continue;
        struct expr *start = expr_advance_bytes(expr_cast(type_pointer(type_void()), base),
                                                poly_to_expr(bytes.low, type_index()));
        struct expr *touch =
            PRIMITIVE(type_void(), "weft_touch", start, poly_to_expr(size, type_index()));
        block_append(touches,
                     stmt_if(body->loc, is_large, stmt_evaluate(body->loc, NULL, touch), NULL));
    }
    return touches->children->len ? touches : NULL;
}
