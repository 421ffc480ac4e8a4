#include "compiler/lanes/price.h"

#include "compiler/analysis/polynomial.h"
#include "compiler/lanes/timing.h"
#include "compiler/plan/cost.h"

enum { MAX_DEPTH = 32 };

static const double MISPREDICTED_EXIT = 10, DOUBTFUL_BRANCH = 2;
/* A processor looks this many cycles of work ahead, and so overlaps short loops. */
static const double LOOKAHEAD_CYCLES = 100;
/* Address arithmetic mostly turns into addressing modes and increments. */
static const double ADDRESS_SHARE = 0.25;

struct value {
    size_t number; /* the same for values that are known to be equal */
    int depth;     /* of the innermost loop in which it changes */
    double ready;  /* cycles after the start of that loop */
};

struct pricer {
    const struct target *target;
    GHashTable *trips, *settled;
    GHashTable *values;     /* struct var -> struct value */
    GHashTable *computed;   /* the numbers of values that have been paid for */
    double runs[MAX_DEPTH]; /* of the code at each depth */
    int depth, store_depth;
    size_t next_number;
    double share, total;
};

static double looked_up(GHashTable *table, const void *key, double otherwise)
{
    const double *found = table ? g_hash_table_lookup(table, key) : NULL;
    return found ? *found : otherwise;
}

static void pay(struct pricer *pricer, int depth, double cycles)
{
    pricer->total += cycles * pricer->share * pricer->runs[depth];
}

static struct value *value_of_var(struct pricer *pricer, const struct var *var)
{
    struct value *value = g_hash_table_lookup(pricer->values, var);
    if (!value) {
        value = g_new0(struct value, 1);
        value->number = ++pricer->next_number;
        g_hash_table_insert(pricer->values, (void *)var, value);
    }
    return value;
}

static bool is_vector_load(const struct expr *expr)
{
    return expr->kind == EXPR_PRIMITIVE && (g_str_has_prefix(expr->text, "weft_load") ||
                                            g_str_has_prefix(expr->text, "weft_gather"));
}

/* Fixed places in a local array become registers. */
static bool is_promoted(struct expr *expr)
{
    bool is_store = expr->kind == EXPR_PRIMITIVE && g_str_equal(expr->text, "weft_store");
    bool is_load = expr->kind == EXPR_PRIMITIVE && g_str_equal(expr->text, "weft_load");
    if (!is_store && !is_load && !expr_is_lvalue(expr))
        return false;
    struct address address = address_of_pointer(
        expr_is_lvalue(expr) ? expr_address(expr) : expr->operands[is_load], NULL);
    return address.object && address.object->storage == STORAGE_LOCAL &&
           poly_is_constant(address.offset, NULL);
}

static struct value evaluate(struct pricer *pricer, struct expr *expr, bool is_place)
{
    if (expr->kind == EXPR_VAR)
        return *value_of_var(pricer, expr->var);
    struct value value = { expr->count ? (size_t)expr->value * 31 + expr->kind * 32 + expr->op
                                       : (size_t)expr->id << 20,
                           0, 0 };
    value.number = value.number * 1000003 + expr->type->id;
    double share = pricer->share;
    for (int i = 0; i < expr->count; i++) {
        bool is_subscript = expr->kind == EXPR_INDEX && i == 1;
        if (is_subscript && !expr_reads_memory(expr->operands[i]))
            pricer->share = MIN(share, ADDRESS_SHARE);
        struct value operand =
            evaluate(pricer, expr->operands[i],
                     expr->kind == EXPR_ADDRESS || !type_is_scalar(expr->operands[i]->type));
        pricer->share = share;
        value.number = (value.number ^ operand.number) * 0x9e3779b97f4a7c15U + i;
        value.depth = MAX(value.depth, operand.depth);
        value.ready = MAX(value.ready, operand.ready);
    }
    if (expr_is_lvalue(expr) && is_place)
        return value;
    if (expr_is_lvalue(expr) || is_vector_load(expr))
        value.depth = MAX(value.depth, pricer->store_depth);
    if (expr->type->kind == TYPE_VOID)
        value.depth = pricer->depth;
    struct timing timing = timing_of(pricer->target, expr);
    bool is_constant = expr->kind == EXPR_PRIMITIVE && !expr_reads_memory(expr) && !value.depth &&
                       !is_vector_load(expr) && expr->type->kind != TYPE_VOID &&
                       expr->operands[expr->count - 1]->kind != EXPR_VAR;
    if (!is_constant && g_hash_table_add(pricer->computed, (void *)value.number))
        pay(pricer, value.depth, timing.issue * (is_promoted(expr) ? 0.2 : 1));
    value.ready += value.depth == pricer->depth ? timing.delay : 0;
    return value;
}

static void run(struct pricer *pricer, struct stmt *stmt);

static void run_assignment(struct pricer *pricer, struct stmt *stmt)
{
    struct value value = evaluate(pricer, stmt->value, false);
    if (!stmt->target)
        return;
    if (expr_is_register(stmt->target)) {
        *value_of_var(pricer, stmt->target->var) = value;
        return;
    }
    evaluate(pricer, stmt->target, true);
    if (!is_promoted(stmt->target))
        pay(pricer, pricer->depth, 0.5 * MAX(1, (double)stmt->target->type->size / 16));
}

static bool leaves_loop(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_RETURN || (stmt->exit && stmt_is_loop(stmt->exit));
}

/* What a statement assigns has unknown values, which change in the present loop. */
static void forget_assigned(struct pricer *pricer, struct stmt *stmt)
{
    g_autoptr(GHashTable) assigned = stmt_assigned_registers(stmt);
    g_autoptr(GList) vars = g_hash_table_get_keys(assigned);
    for (GList *var = vars; var; var = var->next) {
        struct value *value = value_of_var(pricer, var->data);
        value->number = ++pricer->next_number;
        value->depth = pricer->depth;
    }
}

bool price_is_rare(const struct expr *condition)
{
    if (condition->op == OP_LOGICAL_AND)
        return price_is_rare(condition->operands[0]) || price_is_rare(condition->operands[1]);
    return condition->op == OP_NE && condition->operands[0] == condition->operands[1];
}

static void run_branch(struct pricer *pricer, struct stmt *stmt)
{
    enum { BRANCHLESS_WEIGHT = 16 };
    struct value condition = evaluate(pricer, stmt->value, false);
    bool tests_lanes = expr_any(stmt->value, expr_is_primitive, NULL);
    bool is_exit = !stmt_contains_loop(stmt) && stmt_any(stmt->body, leaves_loop, NULL);
    double *runs = &pricer->runs[pricer->depth], before = *runs;
    double taken = looked_up(pricer->trips, stmt->body, is_exit ? 0.1 : tests_lanes ? 1 : 0.5);
    taken = price_is_rare(stmt->value) ? 0 : taken;
    bool is_doubtful = !tests_lanes && !is_exit && taken > 0 && taken < 1 &&
                       condition.depth == pricer->depth &&
                       stmt_weight(stmt) - stmt->value->weight > BRANCHLESS_WEIGHT;
    pay(pricer, condition.depth, is_doubtful ? DOUBTFUL_BRANCH : 0.4);
    *runs = before * taken;
    if (taken > 0)
        run(pricer, stmt->body);
    *runs = before * (1 - taken);
    run(pricer, stmt->otherwise);
    *runs = before;
    forget_assigned(pricer, stmt);
}

static void run_block(struct pricer *pricer, struct stmt *block)
{
    double *runs = &pricer->runs[pricer->depth], before = *runs;
    FOR_EACH_STMT(child, block) {
        if (child->kind == STMT_BLOCK && looked_up(pricer->trips, child, 1) == 0)
            continue;
        run(pricer, child);
        if (child->kind == STMT_IF && !expr_any(child->value, expr_is_primitive, NULL) &&
            stmt_jumps_out(child) && !stmt_any(child, leaves_loop, NULL))
            *runs *= 0.7;
    }
    *runs = before;
}

static void run_iteration(struct pricer *pricer, struct stmt *loop)
{
    if (loop->kind == STMT_WHILE)
        evaluate(pricer, loop->value, false);
    run(pricer, loop->body);
}

/* How much later the carried variables are ready with each further iteration. */
static double recurrence(struct pricer *pricer, struct stmt *loop, GPtrArray *carried)
{
    double total = pricer->total, latest[3] = { 0 };
    for (int round = 0; round < 3; round++) {
        if (round > 0)
            run_iteration(pricer, loop);
        FOR_EACH(struct var, var, carried)
            latest[round] = MAX(latest[round], value_of_var(pricer, var)->ready);
    }
    pricer->total = total;
    return latest[2] - latest[1];
}

/* The time that an innermost loop loses to its recurrences, and to spilled registers. */
static double stalls(struct pricer *pricer, struct stmt *loop, double trips, double cycles)
{
    g_autoptr(GPtrArray) used = stmt_free_vars(loop);
    g_autoptr(GPtrArray) carried = g_ptr_array_new();
    g_autoptr(GHashTable) assigned = stmt_assigned_registers(loop);
    double live = 0;
    FOR_EACH(struct var, var, used) {
        bool is_carried = g_hash_table_contains(assigned, var);
        if (is_carried)
            g_ptr_array_add(carried, var);
        if (var->type->kind == TYPE_VECTOR)
            live += timing_registers(pricer->target, var->type) * (is_carried ? 1.5 : 1);
    }
    double waiting = MAX(0, recurrence(pricer, loop, carried) - cycles);
    return waiting * MIN(1, trips * (cycles + waiting / 4) / LOOKAHEAD_CYCLES) +
           0.5 * MAX(0, live - pricer->target->vector_registers);
}

static bool stores(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_EVALUATE || stmt->kind == STMT_CALL ||
           (stmt->target && !expr_is_register(stmt->target));
}

static void start_clock(G_GNUC_UNUSED void *var, void *value, G_GNUC_UNUSED void *data)
{
    ((struct value *)value)->ready = 0;
}

static bool has_likely_loop(const struct pricer *pricer, struct stmt *tree)
{
    FOR_EACH_STMT(child, tree)
        if (looked_up(pricer->trips, child, 1) > 0 &&
            (stmt_is_loop(child) || has_likely_loop(pricer, child)))
            return true;
    return false;
}

static void run_loop(struct pricer *pricer, struct stmt *loop)
{
    double trips = looked_up(pricer->trips, loop, -1);
    if (trips < 0)
        trips = cost_trips(loop);
    if (loop->kind == STMT_WHILE)
        pay(pricer, pricer->depth, MISPREDICTED_EXIT);
    int depth = pricer->depth, store_depth = pricer->store_depth;
    double before = pricer->runs[depth], runs = before * trips, total = pricer->total;
    pricer->depth = MIN(depth + 1, MAX_DEPTH - 1);
    pricer->runs[pricer->depth] = runs;
    if (stmt_any(loop, stores, NULL))
        pricer->store_depth = pricer->depth;
    forget_assigned(pricer, loop);
    g_hash_table_foreach(pricer->values, start_clock, NULL);
    if (loop->var)
        *value_of_var(pricer, loop->var) =
            (struct value){ ++pricer->next_number, pricer->depth, 0 };
    pay(pricer, pricer->depth, 0.3);
    run_iteration(pricer, loop);
    if (runs > 0 && !has_likely_loop(pricer, loop->body)) {
        double lost = stalls(pricer, loop, trips, (pricer->total - total) / runs);
        pay(pricer, pricer->depth, lost);
    }
    pricer->depth = depth;
    pricer->runs[depth] = before;
    pricer->store_depth = store_depth;
    forget_assigned(pricer, loop);
}

static void run(struct pricer *pricer, struct stmt *stmt)
{
    double settled = looked_up(pricer->settled, stmt, -1);
    if (settled >= 0) {
        pay(pricer, pricer->depth, settled);
        forget_assigned(pricer, stmt);
    } else if (stmt->kind == STMT_ASSIGN || stmt->kind == STMT_EVALUATE) {
        run_assignment(pricer, stmt);
    } else if (stmt->kind == STMT_IF) {
        run_branch(pricer, stmt);
    } else if (stmt_is_loop(stmt)) {
        run_loop(pricer, stmt);
    } else if (stmt->kind == STMT_CALL) {
        pay(pricer, pricer->depth, cost_of_stmt(stmt));
    } else {
        run_block(pricer, stmt);
    }
}

static bool takes_heavier_side(struct stmt *stmt, void *trips)
{
    static const double ALWAYS = 1, NEVER = 0;
    if (stmt->kind == STMT_IF && !stmt_jumps_out(stmt))
        g_hash_table_insert(
            trips, stmt->body,
            (void *)(stmt_weight(stmt->body) >= stmt_weight(stmt->otherwise) ? &ALWAYS : &NEVER));
    return false;
}

double price_at_busiest(const struct target *target, struct stmt *tree, GHashTable *settled)
{
    g_autoptr(GHashTable) trips = g_hash_table_new(NULL, NULL);
    stmt_any(tree, takes_heavier_side, trips);
    return price_code(target, tree, trips, settled);
}

double price_code(const struct target *target, struct stmt *tree, GHashTable *trips,
                  GHashTable *settled)
{
    g_autoptr(GHashTable) values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) computed = g_hash_table_new(NULL, NULL);
    struct pricer pricer = { target, trips, settled, values, computed, .runs = { 1 }, .share = 1 };
    run(&pricer, tree);
    return pricer.total;
}
