/* Merges never wait for one another: where order matters, a piece's place in the loop decides. */
#include "compiler/plan/pieces.h"

#include "compiler/lanes/lanes.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/strategies.h"
#include "compiler/plan/tree.h"

static struct expr *identity_of(enum op op, struct type *type)
{
    if (op == OP_MIN)
        return expr_int(type, type->is_signed ? type_max(type) : -1);
    return expr_int(type, op == OP_MUL ? 1 : op == OP_AND ? -1 : op == OP_MAX ? type_min(type) : 0);
}

/* A flag that is set wherever the carry is. */
static struct expr *was_set(struct pieces *pieces, const struct carry *carry)
{
    struct expr *flag = block_let(pieces->start, "was_set", expr_int(type_int(), 0));
    FOR_EACH(struct stmt, stmt, carry->stmts) {
        struct stmt *moved = stmt_detach(stmt);
        block_append(stmt, moved);
        block_append(stmt, stmt_assign(stmt->loc, flag, expr_int(type_int(), 1)));
    }
    return flag;
}

static bool is_set_in_every_iteration(const struct pieces *pieces, const struct carry *carry)
{
    FOR_EACH(struct stmt, stmt, pieces->loop->body->children) {
        if (g_ptr_array_find(carry->stmts, stmt, NULL))
            return true;
        if (stmt_jumps_out(stmt))
            break;
    }
    return false;
}

static void merge_choice(struct pieces *pieces, const struct carry *carry, struct stmt *merges)
{
    struct srcloc loc = merges->loc;
    bool is_extremum = carry->kind == CARRY_EXTREMUM;
    bool first_wins = carry->op == OP_LT || carry->op == OP_GT;
    struct expr *shared = expr_var(carry->var), *place = expr_var(pieces->parallel->var);
    struct expr *holder =
        block_let(pieces->whole, "holder", expr_int(type_index(), type_min(type_index())));
    struct expr *wins = expr_binary(first_wins ? OP_LT : OP_GT, place, holder);
    /* A piece that found nothing better than the initial value wins no strict comparison. */
    struct expr *flag = (is_extremum ? first_wins : is_set_in_every_iteration(pieces, carry))
                            ? expr_int(type_int(), 1)
                            : was_set(pieces, carry);
    struct expr *own = own_variable(pieces, carry->var,
                                    is_extremum ? block_let(pieces->whole, "initial", shared)
                                                : zero_of(shared->type));
    if (is_extremum) {
        struct expr *beats =
            expr_binary(carry->op == OP_LT || carry->op == OP_LE ? OP_LT : OP_GT, own, shared);
        wins = expr_binary(OP_LOGICAL_OR, beats,
                           expr_binary(OP_LOGICAL_AND, expr_binary(OP_EQ, own, shared), wins));
    }
    struct stmt *take = stmt_block(loc);
    block_append(take, stmt_assign(loc, holder, place));
    block_append(take, stmt_assign(loc, shared, own));
    FOR_EACH(struct var, companion, carry->companions)
        block_append(take, stmt_assign(loc, expr_var(companion),
                                       own_variable(pieces, companion, zero_of(companion->type))));
    block_append(merges, stmt_if(loc, expr_binary(OP_LOGICAL_AND, flag, wins), take, NULL));
}

static void merge_carry(struct pieces *pieces, const struct carry *carry, struct stmt *merges)
{
    if (carry->kind != CARRY_REDUCTION) {
        merge_choice(pieces, carry, merges);
        return;
    }
    struct expr *own = own_variable(pieces, carry->var, identity_of(carry->op, carry->var->type));
    block_append(merges, join_partial(merges->loc, carry->op, expr_var(carry->var), own));
}

/* Pieces are cut from the counter's own values where those are plain, else from 0 to the count. */
static bool cut_range(struct pieces *pieces, struct stmt *loop, struct guard *guard)
{
    struct type *type = loop->var->type;
    bool is_plain =
        loop->step == 1 && (type_includes(type_index(), type) || loop->lower->kind == EXPR_INT);
    struct expr *lower = expr_cast(type_int64(), loop->lower),
                *upper = expr_cast(type_int64(), loop->upper);
    if (!is_plain) {
        struct expr *span =
            expr_binary_int(OP_ADD, expr_binary(OP_SUB, upper, lower), loop->step - 1);
        upper = expr_select(expr_binary(OP_LT, loop->lower, loop->upper),
                            expr_binary_int(OP_DIV, span, loop->step), zero_of(type_int64()));
    }
    if (type_index()->size < 8 && !range_fits(range_of_expr(upper), type_index()) &&
        !guard_require(
            guard,
            expr_binary(OP_EQ, expr_cast(type_int64(), expr_cast(type_index(), upper)), upper)))
        return false;
    pieces->parallel =
        stmt_parallel(loop->loc, is_plain ? lower : zero_of(type_index()), upper, SCHEDULE_STATIC);
    struct expr *first = expr_var(pieces->parallel->var), *end = expr_var(pieces->parallel->end);
    if (!is_plain) {
        first = expr_binary(OP_ADD, lower,
                            expr_binary_int(OP_MUL, expr_cast(type_int64(), first), loop->step));
        end = expr_binary(OP_ADD, lower,
                          expr_binary_int(OP_MUL, expr_cast(type_int64(), end), loop->step));
        end = expr_binary(OP_MIN, end, expr_cast(type_int64(), loop->upper));
    }
    loop->lower = expr_cast_exact(type, first);
    loop->upper = expr_cast_exact(type, end);
    return true;
}

bool pieces_build(struct pieces *pieces, const struct plan *plan, struct stmt *loop,
                  struct independence *independence)
{
    struct srcloc loc = loop->loc;
    *pieces =
        (struct pieces){ stmt_block(loc),   NULL, NULL, stmt_block(loc), stmt_block(loc), loop,
                         g_ptr_array_new(), 0 };
    struct stmt *plain = copies_are_large(plan, independence) ? stmt_clone(loop) : NULL;
    if (!copies_require_room(plan, independence) || !cut_range(pieces, loop, independence->guard))
        return false;
    pieces->parallel->origin = loop->origin;
    pieces->start = pieces->parallel->body;
    struct stmt *merges = stmt_block(loc);
    FOR_EACH(struct carry, carry, independence->carries)
        merge_carry(pieces, carry, merges);
    copies_make(pieces, independence, merges, plain);
    return true;
}

void keep_shared_in_registers(struct stmt *block, GHashTable *own)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(block);
    g_autoptr(GHashTable) assigned = stmt_assigned_registers(block);
    struct stmt *inner = stmt_detach(block), *stores = stmt_block(block->loc);
    FOR_EACH(struct var, var, vars) {
        if (!g_hash_table_contains(assigned, var) || (own && g_hash_table_contains(own, var)))
            continue;
        struct var *copy = private_copy(var);
        stmt_substitute(inner, var, expr_var(copy));
        block_append(block, stmt_declare(block->loc, copy));
        block_append(block, stmt_assign(block->loc, expr_var(copy), expr_var(var)));
        block_append(stores, stmt_assign(block->loc, expr_var(var), expr_var(copy)));
    }
    block_append(block, inner);
    block_append(block, stores);
}

struct nest_search {
    const struct plan *plan;
    bool trusts_guesses;
};

static bool is_large_nest(struct stmt *stmt, void *data)
{
    enum { LEAST_CYCLES = 500 * 1000 };
    const struct nest_search *search = data;
    if (stmt->kind != STMT_FOR || cost_of_stmt(stmt) < LEAST_CYCLES ||
        !is_for_the_scheduler(search->plan, stmt))
        return false;
    struct estimate work = cost_estimate(stmt);
    return search->trusts_guesses || (!work.varying && !work.is_guess);
}

/* A dense nest gains more from its own tiles than from lanes across the iterations around it. */
static bool holds_large_nest(const struct plan *plan, const struct pieces *pieces,
                             struct stmt *block)
{
    enum { FEW_TRIPS = 16 };
    const struct stmt *parallel = pieces->parallel;
    struct stmt whole = { STMT_FOR, .lower = parallel->lower, .upper = parallel->upper, .step = 1 };
    struct nest_search search = { plan, cost_trips(&whole) < FEW_TRIPS };
    return !plan->target->simulated && stmt_any(block_at(block, 0)->body, is_large_nest, &search);
}

void pieces_vectorize(struct plan *plan, const struct pieces *pieces, struct stmt *block,
                      const struct independence *independence)
{
    if (plan->target->scratchpad_bytes)
        return;
    /* Iterations this large are planned like programs. Their pipelines gain vectors even alone. */
    if (plan->target->has_nested_tasks &&
        (copies_are_large(plan, independence) || holds_large_nest(plan, pieces, block))) {
        normalize_inner_nests(block_at(block, 0)->body);
        plan_tree(plan, block_at(block, 0)->body);
        return;
    }
    struct lanes_piece piece = { pieces->parallel, block_at(block, 0)->var,
                                 independence->private_objects->len == 0, pieces->capacity };
    struct stmt *body = block_at(block, 0)->body;
    if (independence->arrays_are_apart && !guard_is_empty(independence->guard))
        dependence_inherit(body);
    lanes_plan_piece(plan, block, &piece);
}
