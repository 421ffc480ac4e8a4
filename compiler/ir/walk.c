/* Questions about a tree of statements, and rewriting of its expressions. */
#include "compiler/ir/program.h"

enum { SLOT_COUNT = 6 };
#define EXPR_SLOTS(stmt)                                                                           \
    { &(stmt)->value, &(stmt)->lower,  &(stmt)->upper,                                             \
      &(stmt)->grain, &(stmt)->cycles, &(stmt)->target }

bool stmt_is_loop(const struct stmt *stmt)
{
    return stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE;
}

bool stmt_is_store(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->target && !expr_is_register(stmt->target);
}

bool stmt_is_claimed_parallel(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->claim == CLAIM_PARALLEL;
}

struct stmt *stmt_child(const struct stmt *stmt, guint at)
{
    if (stmt->children)
        return at < stmt->children->len ? block_at(stmt, at) : NULL;
    return at == 0 ? stmt->body : at == 1 ? stmt->otherwise : NULL;
}

bool stmt_any(struct stmt *tree, stmt_test *test, void *data)
{
    if (test(tree, data))
        return true;
    FOR_EACH_STMT(child, tree)
        if (stmt_any(child, test, data))
            return true;
    return false;
}

static bool is_same(struct stmt *stmt, void *other)
{
    return stmt == other;
}

bool stmt_contains(struct stmt *tree, const struct stmt *part)
{
    return stmt_any(tree, is_same, (void *)part);
}

static bool has_kind(struct stmt *stmt, void *kind)
{
    return stmt->kind == *(enum stmt_kind *)kind;
}

bool stmt_contains_kind(struct stmt *tree, enum stmt_kind kind)
{
    return stmt_any(tree, has_kind, &kind);
}

static bool is_loop(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_is_loop(stmt);
}

bool stmt_contains_loop(struct stmt *tree)
{
    return stmt_any(tree, is_loop, NULL);
}

static bool has_exit(struct stmt *stmt, void *exit)
{
    return stmt->exit == exit;
}

guint block_position_of(const struct stmt *block, const struct stmt *part)
{
    guint at = 0;
    while (at < block->children->len && !stmt_contains(block_at(block, at), part))
        at++;
    return at;
}

bool stmt_jumps_to(struct stmt *tree, const struct stmt *exit)
{
    return stmt_any(tree, has_exit, (void *)exit);
}

bool stmt_may_skip(struct stmt *tree, const struct stmt *part)
{
    FOR_EACH_STMT(child, tree)
        if (stmt_contains(child, part))
            return (tree->kind == STMT_BLOCK && stmt_jumps_to(tree, tree)) ||
                   stmt_may_skip(child, part);
    return false;
}

static bool has_exit_among(struct stmt *stmt, void *exits)
{
    return stmt->exit && g_slist_find(exits, stmt->exit);
}

/* Whether `part` has run, unless a jump has gone further than all of `outer`. */
static bool is_reached(struct stmt *tree, const struct stmt *part, GSList *outer)
{
    GSList enclosing = { tree, outer };
    if (tree == part)
        return true;
    if (tree->kind == STMT_FOR     ? stmt_any(tree, has_exit_among, &enclosing)
        : tree->kind == STMT_WHILE ? !tree->tests_last && !expr_is_int(tree->value, 1)
                                   : tree->kind != STMT_BLOCK)
        return false;
    FOR_EACH_STMT(child, tree) {
        if (stmt_contains(child, part))
            return is_reached(child, part, &enclosing);
        if (stmt_any(child, has_exit_among, &enclosing))
            return false;
    }
    return false;
}

bool stmt_dominates(struct stmt *tree, const struct stmt *earlier, const struct stmt *later)
{
    struct stmt *holder = NULL;
    FOR_EACH_STMT(child, tree) {
        bool has_earlier = !holder && stmt_contains(child, earlier);
        if (stmt_contains(child, later))
            return has_earlier
                       ? tree->kind != STMT_OPAQUE && stmt_dominates(child, earlier, later)
                       : holder && tree->kind == STMT_BLOCK && is_reached(holder, earlier, NULL);
        holder = has_earlier ? child : holder;
    }
    return false;
}

static bool jumps_past(struct stmt *stmt, GSList *outer)
{
    if (stmt->kind == STMT_RETURN)
        return true;
    if (stmt->kind == STMT_LEAVE)
        return !g_slist_find(outer, stmt->exit);
    GSList enclosing = { stmt, outer };
    FOR_EACH_STMT(child, stmt)
        if (jumps_past(child, &enclosing))
            return true;
    return false;
}

bool stmt_jumps_out(struct stmt *tree)
{
    return jumps_past(tree, NULL);
}

int stmt_weight(struct stmt *tree)
{
    struct expr **slots[] = EXPR_SLOTS(tree);
    int64_t weight = 1;
    for (int i = 0; i < SLOT_COUNT; i++)
        weight += *slots[i] ? (*slots[i])->weight : 0;
    if (tree->arguments)
        FOR_EACH(struct expr, argument, tree->arguments)
            weight += argument->weight;
    FOR_EACH_STMT(child, tree)
        weight += stmt_weight(child);
    return (int)MIN(weight, INT32_MAX / 4);
}

void stmt_map_own(struct stmt *stmt, expr_replacer *replace, void *data)
{
    struct expr **slots[] = EXPR_SLOTS(stmt);
    for (int i = 0; i < SLOT_COUNT; i++)
        if (*slots[i])
            *slots[i] = expr_map(*slots[i], replace, data);
    for (guint i = 0; stmt->arguments && i < stmt->arguments->len; i++)
        stmt->arguments->pdata[i] = expr_map(stmt->arguments->pdata[i], replace, data);
}

bool stmt_any_own(struct stmt *stmt, expr_test *test, void *data)
{
    struct expr **slots[] = EXPR_SLOTS(stmt);
    for (int i = 0; i < SLOT_COUNT; i++)
        if (*slots[i] && expr_any(*slots[i], test, data))
            return true;
    if (stmt->arguments)
        FOR_EACH(struct expr, argument, stmt->arguments)
            if (expr_any(argument, test, data))
                return true;
    return false;
}

void stmt_visit_own_reads(struct stmt *stmt, read_visitor *visit, void *data)
{
    struct expr **slots[] = EXPR_SLOTS(stmt);
    for (int i = 0; i < SLOT_COUNT; i++)
        if (*slots[i] && slots[i] != &stmt->target)
            expr_visit_reads(*slots[i], visit, data);
    if (stmt->arguments)
        FOR_EACH(struct expr, argument, stmt->arguments)
            expr_visit_reads(argument, visit, data);
    if (stmt->target)
        expr_visit_address_reads(stmt->target, visit, data);
}

void stmt_map(struct stmt *tree, expr_replacer *replace, void *data)
{
    stmt_map_own(tree, replace, data);
    FOR_EACH_STMT(child, tree)
        stmt_map(child, replace, data);
}

bool stmt_any_expr(struct stmt *tree, expr_test *test, void *data)
{
    if (stmt_any_own(tree, test, data))
        return true;
    FOR_EACH_STMT(child, tree)
        if (stmt_any_expr(child, test, data))
            return true;
    return false;
}

static struct expr *replace_whole(struct expr *expr, void *data)
{
    struct expr **pair = data;
    return expr_replace(expr, pair[0], pair[1]);
}

void stmt_replace(struct stmt *tree, struct expr *part, struct expr *value)
{
    stmt_map(tree, replace_whole, (struct expr *[]){ part, value });
}

static struct expr *replace_value(struct expr *expr, void *data)
{
    struct expr **pair = data;
    if (expr->kind == EXPR_ADDRESS && expr->operands[0] == pair[0])
        return expr;
    return expr == pair[0] ? pair[1] : NULL;
}

void stmt_replace_value(struct stmt *tree, struct expr *lvalue, struct expr *value)
{
    stmt_map(tree, replace_value, (struct expr *[]){ lvalue, value });
}

void stmt_substitute(struct stmt *tree, struct var *var, struct expr *value)
{
    stmt_replace(tree, expr_var(var), value);
}

bool stmt_mentions(struct stmt *tree, const struct var *var)
{
    return stmt_any_expr(tree, expr_is_var, (void *)var);
}

static bool assigns(struct stmt *stmt, void *var)
{
    return stmt->target && expr_root_var(stmt->target) == var;
}

bool stmt_assigns(struct stmt *tree, const struct var *var)
{
    return stmt_any(tree, assigns, (void *)var);
}

static bool note_declared(struct stmt *stmt, void *set)
{
    if (stmt->var)
        g_hash_table_add(set, stmt->var);
    if (stmt->end)
        g_hash_table_add(set, stmt->end);
    return false;
}

GHashTable *stmt_declared_vars(struct stmt *tree)
{
    GHashTable *declared = g_hash_table_new(NULL, NULL);
    stmt_any(tree, note_declared, declared);
    return declared;
}

static bool note_assigned(struct stmt *stmt, void *set)
{
    if (stmt->target && expr_is_register(stmt->target))
        g_hash_table_add(set, stmt->target->var);
    return false;
}

GHashTable *stmt_assigned_registers(struct stmt *tree)
{
    GHashTable *assigned = g_hash_table_new(NULL, NULL);
    stmt_any(tree, note_assigned, assigned);
    return assigned;
}

struct free_vars {
    GHashTable *seen;
    GPtrArray *found;
};

static bool note_free(struct expr *expr, void *data)
{
    struct free_vars *vars = data;
    if (expr->kind == EXPR_VAR && g_hash_table_add(vars->seen, expr->var))
        g_ptr_array_add(vars->found, expr->var);
    return false;
}

GPtrArray *stmt_free_vars(struct stmt *tree)
{
    g_autoptr(GHashTable) seen = stmt_declared_vars(tree);
    struct free_vars vars = { seen, g_ptr_array_new() };
    stmt_any_expr(tree, note_free, &vars);
    return vars.found;
}

int64_t stmt_stack_bytes(struct stmt *tree)
{
    int64_t bytes = tree->kind == STMT_DECLARE ? MAX(tree->var->type->size, 0) : 0;
    FOR_EACH_STMT(child, tree)
        bytes += stmt_stack_bytes(child);
    return bytes;
}

bool stmt_repeats_pointer(const struct stmt *call)
{
    FOR_EACH(struct expr, argument, call->arguments) {
        struct expr *pointer = expr_uncast_pointer(argument);
        for (guint i = 0; i < argument_at; i++)
            if (pointer->type->kind == TYPE_POINTER && pointer->kind != EXPR_INT &&
                pointer == expr_uncast_pointer(call->arguments->pdata[i]))
                return true;
    }
    return false;
}

struct function *stmt_callee(const struct stmt *stmt)
{
    return stmt->kind == STMT_CALL && stmt->value->kind == EXPR_FUNCTION ? stmt->value->function
                                                                         : NULL;
}

bool stmt_calls_name_starting(const struct stmt *stmt, const char *prefix)
{
    return stmt_callee(stmt) && g_str_has_prefix(stmt_callee(stmt)->name, prefix);
}

bool stmt_calls(const struct stmt *stmt, const struct function *function)
{
    return function && stmt_callee(stmt) == function;
}

bool expr_is_assigned_in(struct expr *expr, void *tree)
{
    return expr->kind == EXPR_VAR && stmt_assigns(tree, expr->var);
}

int stmt_count_calls(struct stmt *tree, const struct function *function, struct stmt **last)
{
    int count = stmt_calls(tree, function);
    if (count && last)
        *last = tree;
    FOR_EACH_STMT(child, tree)
        count += stmt_count_calls(child, function, last);
    return count;
}
