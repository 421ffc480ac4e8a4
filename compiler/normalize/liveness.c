/* Which register variables hold a value that may yet be read, worked out backwards. */
#include "compiler/normalize/passes.h"

#include <string.h>

typedef uint64_t *bitset;

struct liveness {
    GHashTable *numbers; /* struct var to its bit, plus one */
    GPtrArray *vars;
    size_t words;
    GHashTable *after;    /* statement to the set that is live after it */
    GHashTable *boundary; /* loop to what is live where its body starts or is left */
    GPtrArray *loops;     /* around the current statement */
    GHashTable *needed;   /* the assignments whose value may be read */
    bool keeps_reads;     /* of dead assignments too, since the text that holds them still runs */
};

static bitset set_copy(const struct liveness *state, const uint64_t *set)
{
    size_t bytes = (state->words + 1) * sizeof *set;
    return set ? g_memdup2(set, bytes) : g_malloc0(bytes);
}

/* True if it grew. */
static bool set_merge(const struct liveness *state, bitset into, const uint64_t *from)
{
    uint64_t added = 0;
    for (size_t i = 0; i < state->words; i++) {
        added |= from[i] & ~into[i];
        into[i] |= from[i];
    }
    return added;
}

static int bit_of(const struct liveness *state, const struct var *var)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(state->numbers, var)) - 1;
}

static bool set_has(const struct liveness *state, const uint64_t *set, const struct var *var)
{
    int bit = bit_of(state, var);
    return bit >= 0 && (set[bit / 64] >> bit % 64 & 1);
}

static void set_put(const struct liveness *state, bitset set, const struct var *var, bool live)
{
    int bit = bit_of(state, var);
    if (bit >= 0)
        set[bit / 64] = (set[bit / 64] & ~(1ULL << bit % 64)) | (uint64_t)live << bit % 64;
}

static bitset set_for(const struct liveness *state, GHashTable *table, struct stmt *stmt)
{
    if (!g_hash_table_contains(table, stmt))
        g_hash_table_insert(table, stmt, set_copy(state, NULL));
    return g_hash_table_lookup(table, stmt);
}

struct reading {
    const struct liveness *state;
    bitset live;
};

static void note_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct reading *reading = data;
    if (lvalue->kind == EXPR_VAR)
        set_put(reading->state, reading->live, lvalue->var, true);
}

static void add_reads(const struct liveness *state, struct stmt *stmt, bitset live)
{
    stmt_visit_own_reads(stmt, note_read, &(struct reading){ state, live });
}

static void step_back(struct liveness *state, struct stmt *stmt, bitset live);

static bool runs_at_least_once(const struct stmt *loop)
{
    if (loop->kind == STMT_FOR)
        return expr_is_int(expr_binary(OP_LT, loop->lower, loop->upper), 1);
    return loop->tests_last;
}

static void step_over_loop(struct liveness *state, struct stmt *loop, bitset live)
{
    /* What an earlier visit found still holds, which keeps nested loops from starting afresh. */
    bitset at_test = set_for(state, state->after, loop->body);
    if (loop->kind == STMT_FOR || !expr_is_int(loop->value, 1))
        set_merge(state, at_test, live);
    add_reads(state, loop, at_test);
    g_ptr_array_add(state->loops, loop);
    do {
        memcpy(live, at_test, state->words * sizeof *live);
        step_back(state, loop->body, live);
        if (loop->var)
            set_put(state, live, loop->var, false);
    } while (set_merge(state, at_test, live));
    g_ptr_array_set_size(state->loops, (gint)state->loops->len - 1);
    set_merge(state, set_for(state, state->boundary, loop), at_test);
    if (!runs_at_least_once(loop))
        set_merge(state, live, at_test);
    add_reads(state, loop, live);
}

static void step_over_jump(struct liveness *state, struct stmt *jump, bitset live)
{
    const uint64_t *there = g_hash_table_lookup(state->after, jump->exit);
    if (there)
        memcpy(live, there, state->words * sizeof *live);
    else
        memset(live, 0xff, state->words * sizeof *live); /* it leaves the tree */
    for (guint i = state->loops->len; i-- > 0;) {
        struct stmt *loop = state->loops->pdata[i];
        if (stmt_contains(loop->body, jump->exit))
            break;
        set_merge(state, set_for(state, state->boundary, loop), live);
    }
}

static void step_back(struct liveness *state, struct stmt *stmt, bitset live)
{
    if (stmt->kind == STMT_BLOCK || stmt->kind == STMT_IF || stmt_is_loop(stmt))
        set_merge(state, set_for(state, state->after, stmt), live);
    switch (stmt->kind) {
    case STMT_BLOCK:
        for (guint i = stmt->children->len; i-- > 0;)
            step_back(state, block_at(stmt, i), live);
        return;
    case STMT_IF: {
        g_autofree bitset other = set_copy(state, live);
        step_back(state, stmt->body, live);
        step_back(state, stmt->otherwise, other);
        set_merge(state, live, other);
        break;
    }
    case STMT_FOR:
    case STMT_WHILE:
        step_over_loop(state, stmt, live);
        return;
    case STMT_LEAVE:
        step_over_jump(state, stmt, live);
        return;
    case STMT_RETURN:
        memset(live, 0, state->words * sizeof *live);
        break;
    case STMT_OPAQUE:
        for (guint i = 0; i <= stmt->children->len; i++) {
            memset(live, 0xff, state->words * sizeof *live);
            if (i < stmt->children->len)
                step_back(state, block_at(stmt, i), live);
        }
        return;
    case STMT_DECLARE:
        set_put(state, live, stmt->var, false);
        break;
    default:
        if (stmt->target && expr_is_register(stmt->target)) {
            if (set_has(state, live, stmt->target->var))
                g_hash_table_add(state->needed, stmt);
            else if (stmt->kind == STMT_ASSIGN && !state->keeps_reads)
                return;
            set_put(state, live, stmt->target->var, false);
        }
    }
    add_reads(state, stmt, live);
}

static bool number_var(struct expr *expr, void *data)
{
    struct liveness *state = data;
    if (expr_is_register(expr) && !g_hash_table_contains(state->numbers, expr->var)) {
        g_ptr_array_add(state->vars, expr->var);
        g_hash_table_insert(state->numbers, expr->var, GUINT_TO_POINTER(state->vars->len));
    }
    return false;
}

static struct liveness liveness_new(struct stmt *tree)
{
    struct liveness state = {
        .numbers = g_hash_table_new(NULL, NULL),
        .vars = g_ptr_array_new(),
        .after = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .boundary = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .loops = g_ptr_array_new(),
        .needed = g_hash_table_new(NULL, NULL),
    };
    stmt_any_expr(tree, number_var, &state);
    state.words = (state.vars->len + 63) / 64;
    return state;
}

static void liveness_free(struct liveness *state)
{
    g_hash_table_unref(state->numbers);
    g_ptr_array_unref(state->vars);
    g_hash_table_unref(state->after);
    g_hash_table_unref(state->boundary);
    g_ptr_array_unref(state->loops);
    g_hash_table_unref(state->needed);
}

GHashTable *registers_live_after(struct function *function, struct stmt *site)
{
    /* Sites come function by function. */
    static struct function *known;
    static struct liveness state;
    if (known != function) {
        if (known)
            liveness_free(&state);
        known = function;
        state = liveness_new(function->body);
        state.keeps_reads = true;
        g_autofree bitset live = set_copy(&state, NULL);
        step_back(&state, function->body, live);
    }
    GHashTable *vars = g_hash_table_new(NULL, NULL);
    const uint64_t *live = g_hash_table_lookup(state.after, site);
    FOR_EACH(struct var, var, state.vars)
        if (!live || set_has(&state, live, var))
            g_hash_table_add(vars, var);
    return vars;
}

static void remove_dead_assignments(const struct liveness *state, struct stmt *stmt)
{
    if (stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target) &&
        !g_hash_table_contains(state->needed, stmt))
        *stmt = *stmt_block(stmt->loc);
    FOR_EACH_STMT(child, stmt)
        remove_dead_assignments(state, child);
}

/* Gives the block variables of its own for those whose values neither enter nor leave it. */
static void own_variables(const struct liveness *state, struct stmt *block,
                          const uint64_t *crossing)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(block);
    guint at = 0;
    FOR_EACH(struct var, var, vars) {
        if (bit_of(state, var) < 0 || set_has(state, crossing, var) || !stmt_assigns(block, var))
            continue;
        struct var *own = var_copy(var);
        stmt_substitute(block, var, expr_var(own));
        block_insert(block, at++, stmt_declare(block->loc, own));
    }
}

static void localize(const struct liveness *state, struct stmt *stmt)
{
    FOR_EACH_STMT(child, stmt)
        localize(state, child);
    if (stmt_is_loop(stmt) && g_hash_table_contains(state->boundary, stmt))
        own_variables(state, stmt->body, g_hash_table_lookup(state->boundary, stmt));
}

static bool note_mention(struct expr *expr, void *mentioned)
{
    if (expr->kind == EXPR_VAR)
        g_hash_table_add(mentioned, expr->var);
    return false;
}

static bool remove_idle_declaration(struct stmt *stmt, void *mentioned)
{
    if (stmt->kind == STMT_DECLARE && !g_hash_table_contains(mentioned, stmt->var))
        *stmt = *stmt_block(stmt->loc);
    return false;
}

void shrink_lifetimes(struct stmt *block, GHashTable *live_after)
{
    struct liveness state = liveness_new(block);
    g_autofree bitset live = set_copy(&state, NULL);
    g_autoptr(GPtrArray) outer = stmt_free_vars(block);
    FOR_EACH(struct var, var, outer)
        set_put(&state, live, var, !live_after || g_hash_table_contains(live_after, var));
    step_back(&state, block, live);
    remove_dead_assignments(&state, block);
    localize(&state, block);
    set_merge(&state, live, g_hash_table_lookup(state.after, block));
    if (live_after)
        own_variables(&state, block, live);
    liveness_free(&state);

    g_autoptr(GHashTable) mentioned = g_hash_table_new(NULL, NULL);
    stmt_any_expr(block, note_mention, mentioned);
    stmt_any(block, remove_idle_declaration, mentioned);
    tidy_blocks(block);
}
