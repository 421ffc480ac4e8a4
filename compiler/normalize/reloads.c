/* Kernels are compiled without type-based aliasing, so clang would load a value again after any
 * store through a pointer. Where the program's analysis knows better, the value gets a name. */
#include "compiler/analysis/summary.h"
#include "compiler/normalize/normalize.h"

enum { REACH = 24 }; /* statements */

static void note_load(struct expr *lvalue, bool certain, void *loads)
{
    if (certain && !expr_is_register(lvalue) && type_is_scalar(lvalue->type) &&
        !g_ptr_array_find(loads, lvalue, NULL))
        g_ptr_array_add(loads, lvalue);
}

static bool is_beyond_reach(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_is_loop(stmt) || stmt->kind == STMT_CALL || stmt->kind >= STMT_OPAQUE;
}

/* Past the last statement that may load the same value again after a store; or `first`. */
static guint end_of_reloads(const struct stmt *block, guint first, struct expr *load)
{
    guint end = first;
    bool has_stored = false;
    for (guint at = first; at < MIN(block->children->len, first + REACH); at++) {
        struct stmt *stmt = block_at(block, at);
        bool is_compound = stmt->kind != STMT_ASSIGN;
        if (stmt_any(stmt, is_beyond_reach, NULL) || (is_compound && tree_may_change(stmt, load)))
            break;
        bool will_store = stmt_any(stmt, stmt_is_store, NULL);
        if ((has_stored || (is_compound && will_store)) && stmt_any_expr(stmt, expr_is, load))
            end = at + 1;
        if (tree_may_change(stmt, load))
            break;
        has_stored |= will_store;
    }
    return end;
}

static void name_loads_at(struct stmt *block, guint *first)
{
    g_autoptr(GPtrArray) loads = g_ptr_array_new();
    stmt_visit_own_reads(block_at(block, *first), note_load, loads);
    FOR_EACH(struct expr, load, loads) {
        guint end = stmt_any_own(block_at(block, *first), expr_is, load)
                        ? end_of_reloads(block, *first, load)
                        : *first;
        if (end == *first)
            continue;
        struct var *var = var_new("loaded", load->type);
        pointsto_adopt(var, load);
        for (guint at = *first; at < end; at++) {
            struct stmt *stmt = block_at(block, at);
            bool is_target = stmt->target == load;
            stmt_replace_value(stmt, load, expr_var(var));
            stmt->target = is_target ? load : stmt->target;
        }
        block_insert(block, (*first)++, stmt_declare(block->loc, var));
        block_insert(block, *first, stmt_assign(block_at(block, *first)->loc, expr_var(var), load));
        ++*first;
    }
}

void normalize_reloads(struct stmt *tree)
{
    FOR_EACH_STMT(child, tree)
        normalize_reloads(child);
    for (guint at = 0; tree->kind == STMT_BLOCK && at < tree->children->len; at++)
        if (block_at(tree, at)->kind == STMT_ASSIGN || block_at(tree, at)->kind == STMT_IF)
            name_loads_at(tree, &at);
}
