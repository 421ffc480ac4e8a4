/* Building, moving and copying statements. */
#include "compiler/ir/program.h"

struct stmt *stmt_new(enum stmt_kind kind, struct srcloc loc)
{
    struct stmt *stmt = NEW(struct stmt);
    stmt->kind = kind;
    stmt->loc = loc;
    if (kind == STMT_BLOCK || kind == STMT_OPAQUE)
        stmt->children = g_ptr_array_new();
    if (kind == STMT_CALL || kind == STMT_OPAQUE)
        stmt->arguments = g_ptr_array_new();
    return stmt;
}

struct stmt *stmt_block(struct srcloc loc)
{
    return stmt_new(STMT_BLOCK, loc);
}

static struct stmt *as_block(struct srcloc loc, struct stmt *stmt)
{
    if (stmt && stmt->kind == STMT_BLOCK)
        return stmt;
    struct stmt *block = stmt_block(loc);
    if (stmt)
        block_append(block, stmt);
    return block;
}

struct stmt *stmt_declare(struct srcloc loc, struct var *var)
{
    struct stmt *stmt = stmt_new(STMT_DECLARE, loc);
    stmt->var = var;
    return stmt;
}

struct stmt *stmt_assign(struct srcloc loc, struct expr *target, struct expr *value)
{
    struct stmt *stmt = stmt_new(STMT_ASSIGN, loc);
    stmt->target = target;
    stmt->value = type_is_scalar(target->type) ? expr_cast(target->type, value) : value;
    return stmt;
}

struct stmt *stmt_evaluate(struct srcloc loc, struct expr *target, struct expr *primitive)
{
    struct stmt *stmt = stmt_new(STMT_EVALUATE, loc);
    stmt->target = target;
    stmt->value = primitive;
    return stmt;
}

struct stmt *stmt_if(struct srcloc loc, struct expr *condition, struct stmt *body,
                     struct stmt *otherwise)
{
    struct stmt *stmt = stmt_new(STMT_IF, loc);
    stmt->value = condition;
    stmt->body = as_block(loc, body);
    stmt->otherwise = as_block(loc, otherwise);
    return stmt;
}

struct stmt *stmt_while(struct srcloc loc, struct expr *condition, struct stmt *body)
{
    struct stmt *stmt = stmt_new(STMT_WHILE, loc);
    stmt->value = condition;
    stmt->body = as_block(loc, body);
    return stmt;
}

struct stmt *stmt_for(struct srcloc loc, struct var *counter, struct expr *lower,
                      struct expr *upper, int64_t step, struct stmt *body)
{
    struct stmt *stmt = stmt_new(STMT_FOR, loc);
    stmt->var = counter;
    stmt->lower = expr_cast(counter->type, lower);
    stmt->upper = expr_cast(counter->type, upper);
    stmt->step = step;
    stmt->body = as_block(loc, body);
    return stmt;
}

struct stmt *stmt_parallel(struct srcloc loc, struct expr *lower, struct expr *upper,
                           enum schedule schedule)
{
    struct stmt *stmt = stmt_new(STMT_PARALLEL, loc);
    stmt->var = var_new("first", type_index());
    stmt->end = var_new("end", type_index());
    stmt->lower = expr_cast(type_index(), lower);
    stmt->upper = expr_cast(type_index(), upper);
    stmt->schedule = schedule;
    stmt->grain = expr_int(type_index(), 1);
    stmt->body = stmt_block(loc);
    return stmt;
}

struct stmt *stmt_ordered(struct srcloc loc, struct stmt *body, bool any_order)
{
    struct stmt *stmt = stmt_new(STMT_ORDERED, loc);
    stmt->body = as_block(loc, body);
    stmt->any_order = any_order;
    return stmt;
}

struct stmt *stmt_leave(struct srcloc loc, struct stmt *exit)
{
    struct stmt *stmt = stmt_new(STMT_LEAVE, loc);
    stmt->exit = exit;
    return stmt;
}

void block_append(struct stmt *block, struct stmt *stmt)
{
    g_ptr_array_add(block->children, stmt);
}

void block_insert(struct stmt *block, guint at, struct stmt *stmt)
{
    g_ptr_array_insert(block->children, (gint)at, stmt);
}

struct stmt *block_at(const struct stmt *block, guint at)
{
    return g_ptr_array_index(block->children, at);
}

struct stmt *block_last(const struct stmt *block)
{
    return block->children->len ? block_at(block, block->children->len - 1) : NULL;
}

struct expr *block_let(struct stmt *block, const char *name, struct expr *value)
{
    struct var *var = var_new(name, value->type);
    block_append(block, stmt_declare(block->loc, var));
    block_append(block, stmt_assign(block->loc, expr_var(var), value));
    return expr_var(var);
}

void stmt_redirect_jumps(struct stmt *tree, const struct stmt *from, struct stmt *to)
{
    if (tree->exit == from)
        tree->exit = to;
    FOR_EACH_STMT(child, tree)
        stmt_redirect_jumps(child, from, to);
}

struct stmt *stmt_detach(struct stmt *stmt)
{
    struct stmt *moved = arena_copy(stmt, sizeof *stmt);
    *stmt = *stmt_block(moved->loc);
    stmt_redirect_jumps(moved, stmt, moved);
    return moved;
}

static struct expr *rename_var(struct expr *expr, void *copies)
{
    struct var *copy = expr->kind == EXPR_VAR ? g_hash_table_lookup(copies, expr->var) : NULL;
    return copy ? expr_var(copy) : NULL;
}

static struct var *clone_var(struct var *var, GHashTable *copies)
{
    if (var)
        g_hash_table_insert(copies, var, var_copy(var));
    return var ? g_hash_table_lookup(copies, var) : NULL;
}

struct stmt *stmt_clone_with(const struct stmt *stmt, GHashTable *copies)
{
    if (!stmt)
        return NULL;
    struct stmt *copy = arena_copy(stmt, sizeof *stmt);
    copy->text_begin = copy->text_end = 0;
    if (stmt->kind == STMT_BLOCK || stmt_is_loop(stmt) || stmt->kind == STMT_IF)
        g_hash_table_insert(copies, (void *)stmt, copy);
    if (stmt->exit && g_hash_table_contains(copies, stmt->exit))
        copy->exit = g_hash_table_lookup(copies, stmt->exit);
    if (stmt->arguments)
        copy->arguments = g_ptr_array_copy(stmt->arguments, NULL, NULL);
    stmt_map_own(copy, rename_var, copies);
    copy->var = clone_var(stmt->var, copies);
    copy->end = clone_var(stmt->end, copies);
    if (stmt->children) {
        copy->children = g_ptr_array_sized_new(stmt->children->len);
        FOR_EACH(struct stmt, child, stmt->children)
            block_append(copy, stmt_clone_with(child, copies));
    }
    copy->body = stmt_clone_with(stmt->body, copies);
    copy->otherwise = stmt_clone_with(stmt->otherwise, copies);
    return copy;
}

struct stmt *stmt_clone(const struct stmt *stmt)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    return stmt_clone_with(stmt, copies);
}

struct expr *loop_span(const struct stmt *loop)
{
    return expr_binary(OP_SUB, expr_cast(type_int64(), loop->upper),
                       expr_cast(type_int64(), loop->lower));
}

struct expr *loop_trips_if_entered(const struct stmt *loop)
{
    return expr_binary_int(OP_DIV, expr_binary_int(OP_ADD, loop_span(loop), loop->step - 1),
                           loop->step);
}
