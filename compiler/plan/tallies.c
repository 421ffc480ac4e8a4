#include "compiler/plan/tallies.h"

#include "compiler/analysis/iterations.h"
#include "compiler/analysis/summary.h"
#include "compiler/plan/copies.h"

struct use_search {
    struct var *var;
    const struct function *function;
    GHashTable *seen;
};

static bool names(const struct function *function, struct var *var)
{
    return function->summary &&
           pointsto_overlap(function->summary->statics, pointsto_storage(expr_var(var)));
}

static bool does_more_than_add(struct stmt *stmt, void *data)
{
    struct use_search *search = data;
    struct expr *self = expr_var(search->var);
    if (stmt->kind == STMT_ASSIGN && stmt->target == self)
        return reduction_operator(self, stmt->value) != OP_ADD;
    struct function *callee = stmt_callee(stmt);
    return stmt_any_own(stmt, expr_is, self) ||
           (callee && names(callee, search->var) && g_hash_table_add(search->seen, callee) &&
            stmt_any(callee->body, does_more_than_add, search));
}

GPtrArray *tallies_find(struct function *function)
{
    GPtrArray *tallies = g_ptr_array_new();
    const struct object_set *written = function->summary->writes;
    for (int i = 0; written && i < written->count; i++) {
        struct var *var = written->members[i]->var;
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        if (var && var->storage != STORAGE_LOCAL && var->type->kind == TYPE_INT &&
            !var->address_taken && !var->escapes &&
            !stmt_any(function->body, does_more_than_add, &(struct use_search){ var, NULL, seen }))
            g_ptr_array_add(tallies, var);
    }
    return tallies;
}

static bool is_other_user(struct stmt *stmt, void *data)
{
    const struct use_search *search = data;
    struct expr *self = expr_var(search->var);
    return stmt->kind == STMT_CALL && !stmt_calls(stmt, search->function) &&
           (call_may_read(stmt, self) || call_may_write(stmt, self));
}

bool tallies_hide(const GPtrArray *tallies, struct stmt *tree, const struct function *function)
{
    FOR_EACH(struct var, var, tallies) {
        if (stmt_any(tree, is_other_user, &(struct use_search){ var, function, NULL }))
            return false;
        struct var *local = private_copy(var);
        stmt_substitute(tree, var, expr_var(local));
        block_insert(tree, 0, stmt_declare(tree->loc, local));
    }
    return true;
}

void tally_split(struct stmt *tree, const struct function *function, struct var *pointer)
{
    FOR_EACH_STMT(child, tree)
        tally_split(child, function, pointer);
    if (tree->kind != STMT_PARALLEL || !stmt_count_calls(tree, function, NULL))
        return;
    struct srcloc loc = tree->loc;
    struct stmt *parallel = stmt_detach(tree), *tasks = parallel->body;
    struct expr *shared = expr_deref(expr_var(pointer));
    parallel->body = stmt_block(loc);
    struct expr *own = block_let(parallel->body, pointer->name, zero_of(shared->type));
    own->var->address_taken = true;
    stmt_substitute(tasks, pointer, expr_address(own));
    block_append(parallel->body, tasks);
    block_append(parallel->body, stmt_ordered(loc, join_partial(loc, OP_ADD, shared, own), true));
    block_append(tree, parallel);
}
