#include "compiler/normalize/passes.h"

/* Whether control never reaches the end of the block. */
static bool ends_in_jump(const struct stmt *block)
{
    const struct stmt *last = block_last(block);
    return last && (last->kind == STMT_RETURN || (last->kind == STMT_LEAVE && last->exit != block));
}

/* `exits` lists the statements that end where `stmt` ends. */
static bool leaves_to(const struct stmt *block, GSList *exits)
{
    return ends_in_jump(block) && g_slist_find(exits, block_last(block)->exit);
}

static bool is_empty(const struct stmt *stmt)
{
    if (stmt->kind == STMT_IF)
        return is_empty(stmt->body) && is_empty(stmt->otherwise);
    if (stmt->kind == STMT_FOR)
        return is_empty(stmt->body) || expr_is_int(expr_binary(OP_LT, stmt->lower, stmt->upper), 0);
    if (stmt->kind == STMT_WHILE)
        return !stmt->tests_last && expr_is_int(stmt->value, 0);
    if (stmt->kind == STMT_ASSIGN)
        return stmt->target == stmt->value && expr_is_register(stmt->target);
    return stmt->kind == STMT_BLOCK && !stmt->children->len;
}

static bool declares_array_of_run_time_size(const struct stmt *block)
{
    FOR_EACH(struct stmt, child, block->children)
        if (child->kind == STMT_DECLARE && child->value)
            return true;
    return false;
}

/* Makes a block of a branch that is decided, or of `do ... while (0)`. */
static void decide(struct stmt *stmt)
{
    bool runs_once = stmt->kind == STMT_WHILE && stmt->tests_last && expr_is_int(stmt->value, 0);
    if (!runs_once && !(stmt->kind == STMT_IF && stmt->value->kind == EXPR_INT))
        return;
    struct stmt *taken = runs_once || stmt->value->value ? stmt->body : stmt->otherwise;
    *stmt = *stmt_block(stmt->loc);
    block_append(stmt, taken);
}

static void tidy(struct stmt *stmt, GSList *exits);

/* `if (c) { ...; leave; } rest` is `if (c) { ... } else { rest }` when the jump goes to the end. */
static void move_rest_into_branch(struct stmt *block, guint at, GSList *exits)
{
    struct stmt *branch = block_at(block, at);
    struct stmt *other = leaves_to(branch->body, exits)        ? branch->otherwise
                         : leaves_to(branch->otherwise, exits) ? branch->body
                                                               : NULL;
    if (!other || at + 1 == block->children->len || stmt_jumps_to(other, other))
        return;
    for (guint i = at + 1; i < block->children->len; i++)
        block_append(other, block_at(block, i));
    g_ptr_array_set_size(block->children, (gint)at + 1);
    tidy(branch, exits);
}

static void tidy_block(struct stmt *block, GSList *exits)
{
    g_autoptr(GPtrArray) given = block->children;
    GPtrArray *kept = block->children = g_ptr_array_sized_new(given->len);
    for (guint i = 0; i < given->len && !ends_in_jump(block); i++) {
        struct stmt *child = given->pdata[i];
        tidy(child, i + 1 == given->len ? exits : NULL);
        if (is_empty(child))
            continue;
        if (child->kind == STMT_BLOCK && !stmt_jumps_to(child, child) &&
            !declares_array_of_run_time_size(child))
            g_ptr_array_extend(kept, child->children, NULL, NULL);
        else
            g_ptr_array_add(kept, child);
        if (kept->len && block_at(block, kept->len - 1)->exit == block)
            break;
    }
    if (kept->len && g_slist_find(exits, block_at(block, kept->len - 1)->exit))
        g_ptr_array_set_size(kept, (gint)kept->len - 1);
    for (guint i = kept->len; i-- > 0;)
        if (block_at(block, i)->kind == STMT_IF)
            move_rest_into_branch(block, i, exits);
}

static void tidy(struct stmt *stmt, GSList *outer_exits)
{
    decide(stmt);
    GSList exits = { stmt, outer_exits };
    if (stmt->kind == STMT_BLOCK) {
        tidy_block(stmt, &exits);
        return;
    }
    FOR_EACH_STMT(child, stmt)
        tidy(child, stmt->kind == STMT_IF ? &exits : NULL);
    if (stmt->kind == STMT_IF && is_empty(stmt->body) && !is_empty(stmt->otherwise)) {
        struct stmt *empty = stmt->body;
        stmt->value = expr_unary(OP_NOT, stmt->value);
        stmt->body = stmt->otherwise;
        stmt->otherwise = empty;
    }
}

void tidy_blocks(struct stmt *block)
{
    tidy(block, NULL);
}
