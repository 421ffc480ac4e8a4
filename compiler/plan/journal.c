/* Sums and stores that nothing in a loop reads can wait, wherever they stand in it:
 *     while (alive) { ...; flux[bin] += weight; }
 * Each piece notes their places and terms in a journal, and the journals are played in order. */
#include "compiler/analysis/summary.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/strategies.h"
#include "compiler/plan/turns.h"

enum { MAX_JOURNALS = 4, ENTRY_BYTES = 16 };

/* For all the updates of one kind: `*place += term`, or `*place = term`. */
struct journal {
    struct type *element, *term;
    bool adds;
    struct expr *places, *terms, *count;
};

struct update {
    struct stmt *stmt;
    struct expr *target, *term;
    struct journal *journal;
};

struct keeper {
    struct stmt *loop;
    GPtrArray *updates, *journals;
    struct stmt *declarations;
    int64_t capacity; /* of each journal */
    struct turns turns;
};

static struct expr *without_cast(struct expr *expr)
{
    return expr->kind == EXPR_CAST && !expr_is_lvalue(expr) ? expr->operands[0] : expr;
}

/* What an assignment adds to its target, or NULL. */
static struct expr *added_term(const struct stmt *stmt)
{
    struct expr *sum = without_cast(stmt->value);
    if ((sum->op != OP_ADD && sum->op != OP_SUB) || sum->type->kind != stmt->target->type->kind ||
        sum->type->size < stmt->target->type->size || sum->type->size > 8)
        return NULL;
    bool is_second = sum->op == OP_ADD && without_cast(sum->operands[1]) == stmt->target;
    struct expr *term = sum->operands[!is_second];
    if (without_cast(sum->operands[is_second]) != stmt->target)
        return NULL;
    if (term->type->kind == TYPE_INT)
        term = expr_cast(type_integer((int)term->type->size, false), term);
    return term;
}

static struct journal *journal_for(struct keeper *keeper, struct journal kind)
{
    FOR_EACH(struct journal, journal, keeper->journals)
        if (journal->element == kind.element && journal->term == kind.term &&
            journal->adds == kind.adds)
            return journal;
    g_ptr_array_add(keeper->journals, arena_copy(&kind, sizeof kind));
    return keeper->journals->pdata[keeper->journals->len - 1];
}

static bool is_update(const struct keeper *keeper, const struct stmt *stmt)
{
    FOR_EACH(struct update, update, keeper->updates)
        if (update->stmt == stmt)
            return true;
    return false;
}

static bool add_update(struct keeper *keeper, struct stmt *stmt)
{
    struct expr *target = stmt->target;
    if (is_update(keeper, stmt))
        return true;
    if (stmt->kind != STMT_ASSIGN || target->type->size > 8 ||
        (target->type->kind != TYPE_INT && target->type->kind != TYPE_FLOAT) ||
        (target->kind == EXPR_MEMBER && target->field->width_bits) ||
        expr_is_misaligned_member(target))
        return false;
    struct expr *term = added_term(stmt);
    struct journal kind = { target->type, term ? term->type : target->type, .adds = term };
    struct update update = { stmt, target, term ? term : stmt->value, journal_for(keeper, kind) };
    g_ptr_array_add(keeper->updates, arena_copy(&update, sizeof update));
    return true;
}

static bool may_meet(struct expr *a, struct expr *b)
{
    return expr_is_register(a) || expr_is_register(b) ? a == b : may_alias(a, b);
}

static bool add_rival(struct stmt *stmt, void *data)
{
    struct keeper *keeper = data;
    FOR_EACH(struct update, update, keeper->updates)
        if (stmt->target && may_meet(stmt->target, update->target) &&
            (!add_update(keeper, stmt) || keeper->journals->len > MAX_JOURNALS))
            return true;
    return false;
}

/* The conflicts, and all else that writes the same memory. */
static bool find_updates(struct keeper *keeper, const GArray *conflicts)
{
    for (guint i = 0; i < conflicts->len; i++) {
        const struct conflict *conflict = &g_array_index(conflicts, struct conflict, i);
        if (!add_update(keeper, conflict->first) || !add_update(keeper, conflict->second))
            return false;
    }
    for (guint known = 0; known < keeper->updates->len;) {
        known = keeper->updates->len;
        if (stmt_any(keeper->loop, add_rival, keeper))
            return false;
    }
    FOR_EACH(struct update, a, keeper->updates)
        FOR_EACH(struct update, b, keeper->updates)
            if (a->journal != b->journal && may_meet(a->target, b->target))
                return false;
    return keeper->journals->len <= MAX_JOURNALS;
}

/* How many entries one run of a statement makes, with or without those in branches. */
static double entries_of(const struct keeper *keeper, struct stmt *stmt, bool in_branches)
{
    double entries = is_update(keeper, stmt);
    FOR_EACH_STMT(child, stmt)
        entries += entries_of(keeper, child, in_branches);
    return stmt->kind != STMT_IF || in_branches ? entries * cost_repeats(stmt) : 0;
}

/* Work in a branch that may be rare does not pay for entries that are always made. */
static bool has_work_between_entries(const struct keeper *keeper, struct stmt *body)
{
    enum { LEAST_CYCLES_FOR_EACH_ENTRY = 15 };
    return cost_of_stmt(body) >= LEAST_CYCLES_FOR_EACH_ENTRY * entries_of(keeper, body, true) &&
           cost_of_stmt(cost_cheapest_path(body)) >=
               LEAST_CYCLES_FOR_EACH_ENTRY * entries_of(keeper, body, false);
}

static bool is_update_stmt(struct stmt *stmt, void *keeper)
{
    return is_update(keeper, stmt);
}

/* A long counted loop does better with its own updates: it has vectors, and may have threads. */
static bool is_long_updater(struct stmt *stmt, void *keeper)
{
    enum { LONG_TRIPS = 64 };
    return stmt->kind == STMT_FOR && cost_trips(stmt) >= LONG_TRIPS &&
           !stmt_jumps_out(stmt->body) && stmt_any(stmt, is_update_stmt, keeper) &&
           (!stmt_contains_loop(stmt->body) || dependence_test(stmt)->holds);
}

static struct expr *declare(struct keeper *keeper, const char *name, struct type *type)
{
    struct var *var = var_new(name, type);
    block_append(keeper->declarations, stmt_declare(keeper->loop->loc, var));
    return expr_var(var);
}

static void open_journals(struct keeper *keeper, const struct plan *plan)
{
    keeper->capacity = copies_stack_room(plan) / ENTRY_BYTES / MAX(keeper->journals->len, 2);
    FOR_EACH(struct journal, journal, keeper->journals) {
        journal->places = declare(keeper, "places", type_array(type_address(), keeper->capacity));
        journal->terms = declare(keeper, "terms", type_array(journal->term, keeper->capacity));
        journal->count = block_let(keeper->declarations, "count", zero_of(type_index()));
    }
}

/* A sum in a register waits in memory meanwhile. */
static struct expr *place_of(struct expr *target, GHashTable *cells, struct stmt *before,
                             struct stmt *after)
{
    if (expr_is_register(target) && !g_hash_table_contains(cells, target)) {
        struct expr *cell = block_let(before, target->var->name, target);
        cell->var->address_taken = true;
        block_append(after, stmt_assign(after->loc, target, cell));
        g_hash_table_insert(cells, target, cell);
    }
    return expr_address(expr_is_register(target) ? g_hash_table_lookup(cells, target) : target);
}

static void write_entry(const struct update *update, struct expr *place)
{
    const struct journal *journal = update->journal;
    struct stmt *stmt = update->stmt;
    struct srcloc loc = stmt->loc;
    bool subtracts = journal->adds && without_cast(stmt->value)->op == OP_SUB;
    *stmt = *stmt_block(loc);
    struct expr *term = block_let(stmt, "term", update->term);
    /* A NaN that is subtracted keeps its sign. */
    if (subtracts)
        term = expr_select(expr_binary(OP_EQ, term, term), expr_unary(OP_NEGATE, term), term);
    block_append(stmt, stmt_assign(loc, expr_index(journal->places, journal->count), place));
    block_append(stmt, stmt_assign(loc, expr_index(journal->terms, journal->count), term));
    block_append(stmt,
                 stmt_assign(loc, journal->count, expr_binary_int(OP_ADD, journal->count, 1)));
}

struct read_search {
    const struct keeper *keeper;
    bool found;
};

static void note_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct read_search *search = data;
    FOR_EACH(struct update, update, search->keeper->updates)
        search->found |= may_meet(lvalue, update->target);
}

static bool misses_an_update(struct stmt *stmt, void *keeper)
{
    struct read_search search = { keeper, false };
    stmt_visit_own_reads(stmt, note_read, &search);
    FOR_EACH(struct update, update, search.keeper->updates)
        search.found |= stmt->kind == STMT_CALL && (call_may_read(stmt, update->target) ||
                                                    call_may_write(stmt, update->target));
    return search.found;
}

/* An iteration's own memory is gone by the time that a journal is played. */
static bool updates_own_memory(const struct keeper *keeper)
{
    g_autoptr(Region) region = region_new(keeper->loop);
    FOR_EACH(struct access, access, region->accesses)
        if (access->is_own && access->is_write && is_update(keeper, access->stmt))
            return true;
    FOR_EACH(struct update, update, keeper->updates)
        if (expr_is_register(update->target) &&
            g_hash_table_contains(region->declared, update->target->var))
            return true;
    return false;
}

static struct stmt *play(const struct keeper *keeper, const struct journal *journal)
{
    struct srcloc loc = keeper->loop->loc;
    struct stmt *block = stmt_block(loc);
    struct expr *at = expr_var(var_new("at", type_index()));
    struct expr *place =
        expr_deref(expr_cast(type_pointer(journal->element), expr_index(journal->places, at)));
    struct expr *value = expr_index(journal->terms, at);
    if (journal->adds)
        value = expr_binary(OP_ADD, expr_cast(journal->term, place), value);
    block_append(block, turns_await(&keeper->turns));
    block_append(block, stmt_for(loc, at->var, zero_of(at->type), journal->count, 1,
                                 stmt_assign(loc, place, value)));
    return block;
}

static void finish_pieces(struct plan *plan, struct keeper *keeper, struct pieces *pieces)
{
    FOR_EACH(struct update, update, keeper->updates)
        block_append(update->stmt, turns_empty_if_full(update->stmt->loc, update->journal->count,
                                                       keeper->capacity));
    if (stmt_contains_loop(keeper->loop->body))
        plan_one_core(plan, keeper->loop->body);
    FOR_EACH(struct journal, journal, keeper->journals)
        turns_act_before_emptying(keeper->loop, journal->count, play(keeper, journal));
    g_ptr_array_extend(pieces->work->children, keeper->declarations->children, NULL, NULL);
    block_append(pieces->work, keeper->loop);
    FOR_EACH(struct journal, journal, keeper->journals)
        block_append(pieces->work, play(keeper, journal));
    block_append(pieces->work, turns_pass(&keeper->turns));
}

bool plan_journal(struct plan *plan, struct stmt *place, const struct independence *known)
{
    struct estimate work = cost_estimate(place);
    if (!turns_may_pay(plan, place, known) || program_habits()->watches_exceptions)
        return false;
    struct srcloc loc = place->loc;
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) updates = g_ptr_array_new();
    g_autoptr(GPtrArray) journals = g_ptr_array_new();
    struct keeper keeper = { place, updates, journals, .declarations = stmt_block(loc) };
    if (!find_updates(&keeper, known->conflicts) || updates_own_memory(&keeper))
        return false;
    double entries = entries_of(&keeper, place->body, true);
    if (!plan->options->force && (!has_work_between_entries(&keeper, place->body) ||
                                  stmt_any(place->body, is_long_updater, &keeper)))
        return false;

    struct stmt *plain = stmt_clone(place), *loop = keeper.loop = stmt_detach(place);
    struct stmt *fast = stmt_block(loc), *after = stmt_block(loc), *body = loop->body;
    open_journals(&keeper, plan);
    FOR_EACH(struct update, update, updates)
        write_entry(update, place_of(update->target, copies, fast, after));
    /* For the test, each iteration has journals of its own. */
    loop->body = stmt_block(loc);
    g_ptr_array_extend(loop->body->children, keeper.declarations->children, NULL, NULL);
    block_append(loop->body, body);
    struct independence *independence =
        stmt_any(loop, misses_an_update, &keeper) ? NULL : dependence_test(loop);
    loop->body = body;
    struct pieces pieces;
    int64_t grain = turns_grain(plan, loop, entries, keeper.capacity);
    if (!independence || !independence->holds || copies_are_large(plan, independence) ||
        !require_enough_work(plan, independence, work) ||
        !pieces_build(&pieces, plan, loop, independence)) {
        *place = *plain;
        stmt_redirect_jumps(place, plain, place);
        return false;
    }
    keeper.turns = turns_begin(&pieces, grain, work);
    finish_pieces(plan, &keeper, &pieces);
    block_append(fast, pieces.whole);
    block_append(fast, after);
    note_parallel(plain, independence);
    loop_note_transform(plain, "journal");
    block_append(place, wrap_parallel(plan, independence->guard, work, least_shared_cycles(plan),
                                      fast, plain));
    return true;
}
