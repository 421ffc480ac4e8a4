/* Forward substitution. Constants and copies replace a variable everywhere. A formula replaces it
 * only where the analyses look (in addresses, bounds and conditions), so that the work on data
 * is not written out twice. */
#include "compiler/analysis/constants.h"
#include "compiler/normalize/passes.h"

enum { MAX_FORMULA_WEIGHT = 90, MAX_BINDINGS = 160 };

struct binding {
    struct var *var;
    struct expr *value;
    bool from_data;    /* it depends on what a loop loaded */
    bool reads_memory; /* that can change */
};

struct propagation {
    GArray *bindings;
    GHashTable *data; /* variables that hold what a loop loaded */
    int loop_depth;
};

static const struct binding *find(const GArray *bindings, const struct var *var)
{
    for (guint i = bindings->len; i-- > 0;)
        if (g_array_index(bindings, struct binding, i).var == var)
            return &g_array_index(bindings, struct binding, i);
    return NULL;
}

static bool is_simple(const struct expr *value)
{
    if (value->kind == EXPR_CAST && value->type->kind == TYPE_POINTER)
        return value->operands[0]->type->kind == TYPE_POINTER && is_simple(value->operands[0]);
    return value->kind == EXPR_INT || value->kind == EXPR_FLOAT || value->kind == EXPR_FUNCTION ||
           expr_is_register(value);
}

enum position { IN_DATA, IN_CONDITION, IN_ADDRESS };

static struct expr *substitute(const struct propagation *state, struct expr *expr,
                               enum position position)
{
    if (expr->kind == EXPR_VAR) {
        const struct binding *binding = find(state->bindings, expr->var);
        bool wanted = binding &&
                      (is_simple(binding->value) || expr->type->kind == TYPE_POINTER ||
                       position == IN_ADDRESS || (position == IN_CONDITION && !binding->from_data));
        /* A choice between pointers is a better base under its name. */
        wanted = wanted && !(expr->type->kind == TYPE_POINTER &&
                             binding->value->kind == EXPR_SELECT && binding->reads_memory);
        return wanted ? binding->value : expr;
    }
    struct expr **operands = g_newa(struct expr *, expr->count + 1);
    for (int i = 0; i < expr->count; i++) {
        enum position inner = expr->kind == EXPR_INDEX ? IN_ADDRESS : position;
        if (expr->kind == EXPR_SELECT && i == 0 && position == IN_DATA)
            inner = IN_CONDITION;
        operands[i] = substitute(state, expr->operands[i], inner);
    }
    return expr_rebuild(expr, operands);
}

static struct expr *value_of(const struct propagation *state, struct expr *expr,
                             enum position position)
{
    return expr ? constant_entries_folded(substitute(state, expr, position)) : NULL;
}

static bool writes_memory(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_CALL || (stmt->target && !expr_is_register(stmt->target));
}

/* Drops what running `tree` may make untrue. */
static void forget_changes(struct propagation *state, struct stmt *tree, GHashTable *vars)
{
    bool stores = tree && stmt_any(tree, writes_memory, NULL);
    guint kept = 0;
    for (guint i = 0; i < state->bindings->len; i++) {
        struct binding binding = g_array_index(state->bindings, struct binding, i);
        if (!g_hash_table_contains(vars, binding.var) &&
            !expr_any(binding.value, expr_is_var_in, vars) &&
            !(stores && binding.reads_memory && tree_may_change(tree, binding.value)))
            g_array_index(state->bindings, struct binding, kept++) = binding;
    }
    g_array_set_size(state->bindings, kept);
}

static void forget_effects(struct propagation *state, struct stmt *tree)
{
    g_autoptr(GHashTable) assigned = stmt_assigned_registers(tree);
    forget_changes(state, tree, assigned);
}

static void note_variable_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *found)
{
    struct var *var = expr_root_var(lvalue);
    if (!expr_is_register(lvalue) && !(var && var->is_const && var->storage != STORAGE_LOCAL))
        *(bool *)found = true;
}

static bool is_not_index_arithmetic(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return (expr->kind == EXPR_CALL && expr->type->kind != TYPE_POINTER) ||
           expr->kind == EXPR_PRIMITIVE || expr->op == OP_XOR ||
           (expr->kind == EXPR_CAST && expr->operands[0]->type->kind == TYPE_FLOAT) ||
           (op_is_comparison(expr->op) && expr->operands[0]->type->kind == TYPE_FLOAT);
}

static void bind(struct propagation *state, struct var *var, struct expr *value)
{
    struct binding binding = { var, value, expr_any(value, expr_is_var_in, state->data), false };
    expr_visit_reads(value, note_variable_read, &binding.reads_memory);
    binding.from_data |= state->loop_depth > 0 && expr_reads_memory(value);
    if (binding.from_data)
        g_hash_table_add(state->data, var);
    bool is_row = var->type->kind == TYPE_POINTER && state->loop_depth > 0 && !var->is_hoisted;
    bool is_formula = var->type->kind != TYPE_FLOAT && value->weight <= MAX_FORMULA_WEIGHT &&
                      (!binding.reads_memory || is_row) &&
                      !expr_any(value, is_not_index_arithmetic, NULL);
    if (expr_mentions(value, var) || !(is_simple(value) || is_formula))
        return;
    if (state->bindings->len == MAX_BINDINGS)
        g_array_remove_index(state->bindings, MAX_BINDINGS / 2);
    g_array_append_val(state->bindings, binding);
}

static bool is_update(const struct stmt *assign)
{
    struct expr *value = expr_uncast(assign->value);
    return (value->op == OP_ADD || value->op == OP_SUB) && type_is_integer(value->type) &&
           expr_mentions(value->operands[0], assign->target->var);
}

static void propagate_assignment(struct propagation *state, struct stmt *stmt)
{
    if (!expr_is_register(stmt->target)) {
        stmt->target = substitute(state, stmt->target, IN_DATA);
        stmt->value = value_of(state, stmt->value, IN_DATA);
        if (!expr_is_register(stmt->target)) {
            forget_effects(state, stmt);
            return;
        }
    }
    struct expr *formula = value_of(state, stmt->value, IN_ADDRESS);
    if (is_simple(formula))
        stmt->value = formula;
    else
        stmt->value = value_of(state, stmt->value, is_update(stmt) ? IN_CONDITION : IN_DATA);
    forget_effects(state, stmt);
    bind(state, stmt->target->var, formula);
}

static void propagate(struct propagation *state, struct stmt *stmt);

static void propagate_block(struct propagation *state, struct stmt *block)
{
    FOR_EACH(struct stmt, child, block->children)
        propagate(state, child);
    if (stmt_jumps_to(block, block)) {
        /* Nothing learnt inside holds on every path. */
        forget_effects(state, block);
    }
    g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct stmt, child, block->children)
        if (child->kind == STMT_DECLARE)
            g_hash_table_add(ended, child->var);
    forget_changes(state, NULL, ended);
}

static void propagate_branch(struct propagation *state, struct stmt *stmt)
{
    stmt->value = value_of(state, stmt->value, IN_CONDITION);
    if (stmt->value->kind == EXPR_INT) {
        struct stmt *taken = stmt->value->value ? stmt->body : stmt->otherwise;
        *stmt = *stmt_block(stmt->loc);
        block_append(stmt, taken);
        propagate(state, stmt);
        return;
    }
    GArray *before = g_array_copy(state->bindings);
    propagate(state, stmt->body);
    g_autoptr(GArray) after_body = state->bindings;
    state->bindings = before;
    propagate(state, stmt->otherwise);
    GArray *joined = state->bindings;
    bool can_choose = !expr_reads_memory(stmt->value) &&
                      !expr_any(stmt->value, expr_is_var_in, state->data) &&
                      !expr_any(stmt->value, is_not_index_arithmetic, NULL) &&
                      !tree_may_change(stmt, stmt->value);
    for (guint i = joined->len; i-- > 0;) {
        struct binding *binding = &g_array_index(joined, struct binding, i);
        const struct binding *other = find(after_body, binding->var);
        if (other && other->value == binding->value)
            continue;
        if (other && can_choose && binding->var->type->kind == TYPE_INT && !other->reads_memory &&
            other->value->weight + binding->value->weight < MAX_FORMULA_WEIGHT) {
            binding->value = expr_select(stmt->value, other->value, binding->value);
            binding->from_data |= other->from_data;
        } else
            g_array_remove_index(joined, i);
    }
    if (stmt_jumps_to(stmt, stmt))
        forget_effects(state, stmt);
}

static void propagate_loop(struct propagation *state, struct stmt *loop)
{
    forget_effects(state, loop);
    /* After forgetting, since a bound must keep its value throughout the loop. */
    if (loop->kind == STMT_FOR) {
        loop->lower = value_of(state, loop->lower, IN_ADDRESS);
        loop->upper = value_of(state, loop->upper, IN_ADDRESS);
    }
    loop->value = value_of(state, loop->value, IN_ADDRESS);
    GArray *outside = g_array_copy(state->bindings);
    state->loop_depth++;
    propagate(state, loop->body);
    state->loop_depth--;
    g_array_unref(state->bindings);
    state->bindings = outside;
}

static void propagate(struct propagation *state, struct stmt *stmt)
{
    switch (stmt->kind) {
    case STMT_BLOCK:
        propagate_block(state, stmt);
        break;
    case STMT_ASSIGN:
        propagate_assignment(state, stmt);
        break;
    case STMT_IF:
        propagate_branch(state, stmt);
        break;
    case STMT_FOR:
    case STMT_WHILE:
        propagate_loop(state, stmt);
        break;
    default:
        stmt->value = value_of(state, stmt->value, IN_DATA);
        for (guint i = 0; stmt->arguments && i < stmt->arguments->len; i++)
            stmt->arguments->pdata[i] = value_of(state, stmt->arguments->pdata[i], IN_CONDITION);
        forget_effects(state, stmt);
    }
}

void propagate_values(struct stmt *block)
{
    g_autoptr(GHashTable) data = g_hash_table_new(NULL, NULL);
    struct propagation state = { g_array_new(false, false, sizeof(struct binding)), data, 0 };
    propagate(&state, block);
    g_array_unref(state.bindings);
}

static struct expr *fold_whole(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return constants_fold(expr);
}

void fold_constants(struct stmt *tree)
{
    struct expr *target = tree->target;
    stmt_map_own(tree, fold_whole, NULL);
    if (target && target->kind == EXPR_VAR)
        tree->target = target;
    FOR_EACH_STMT(child, tree)
        fold_constants(child);
}
