/* Writes searches for a largest or smallest value in the one form that the analyses know:
 *     if (e > best) { best = e; ... } */
#include "compiler/analysis/library.h"
#include "compiler/normalize/leader.h"
#include "compiler/normalize/passes.h"

static bool is_ordering(const struct expr *expr)
{
    return expr->op >= OP_LT && expr->op <= OP_GE;
}

static void become_test(struct stmt *stmt, struct expr *condition, struct expr *value)
{
    *stmt = *stmt_if(stmt->loc, condition, stmt_assign(stmt->loc, stmt->target, value), NULL);
}

/* best = e > best ? e : best */
static bool rewrite_select(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    struct expr *value = stmt->kind == STMT_ASSIGN ? stmt->value : NULL;
    if (value && value->kind == EXPR_SELECT && expr_is_register(stmt->target) &&
        value->operands[2] == stmt->target && is_ordering(value->operands[0]) &&
        expr_mentions(value->operands[0], stmt->target->var))
        become_test(stmt, value->operands[0], value->operands[1]);
    return false;
}

static bool is_call_of(const struct expr *expr, const char *names)
{
    return expr->kind == EXPR_CALL && library_is_one_of(expr->function, names);
}

static bool is_widened_float(const struct expr *expr)
{
    return expr->kind == EXPR_CAST && expr->type == type_float(8) &&
           expr->operands[0]->type == type_float(4);
}

/* The magnitude in  best = fmax(best, fabs(e)). */
static struct expr *magnitude_in(const struct stmt *stmt, struct var *best)
{
    struct expr *self = expr_var(best), *value = stmt->value;
    if (stmt->kind != STMT_ASSIGN || stmt->target != self)
        return NULL;
    if (value->kind == EXPR_CAST && value->operands[0]->type == type_float(8))
        value = value->operands[0];
    if (!is_call_of(value, "fmax fmaxf"))
        return NULL;
    self = expr_cast(value->type, self);
    struct expr *other = value->operands[value->operands[0] == self];
    /* A float that was widened for the call narrows back to itself. */
    struct expr *inside = is_call_of(other, "fabs") ? other->operands[0] : other;
    bool is_exact = value->type == best->type ||
                    (inside->kind == EXPR_CAST && inside->operands[0]->type == best->type);
    bool is_magnitude = is_call_of(other, "fabs fabsf") ||
                        (other->kind == EXPR_CAST && is_call_of(other->operands[0], "fabsf"));
    return (value->operands[0] == self || value->operands[1] == self) && is_exact && is_magnitude &&
                   !expr_mentions(other, best)
               ? expr_cast(best->type, other)
               : NULL;
}

static bool is_other_use_of_result(struct stmt *stmt, void *data)
{
    struct stmt **pair = data;
    return stmt != pair[0] && stmt != pair[1] &&
           stmt_any_own(stmt, expr_is_var, pair[0]->target->var);
}

/* Each call arrives with a temporary for its result, which hides the pattern. */
static bool join_calls(struct stmt *block, G_GNUC_UNUSED void *data)
{
    struct stmt *call = NULL;
    g_autoptr(GHashTable) declared = NULL;
    for (guint at = 0; block->kind == STMT_BLOCK && at < block->children->len; at++) {
        struct stmt *stmt = block_at(block, at);
        if (stmt->kind == STMT_DECLARE)
            continue;
        if (call && stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target) &&
            stmt->target != call->target &&
            (is_call_of(call->value, "fmax fmaxf") || is_call_of(stmt->value, "fmax fmaxf")) &&
            g_hash_table_contains(declared = declared ? declared : stmt_declared_vars(block),
                                  call->target->var) &&
            !stmt_any(block, is_other_use_of_result, (struct stmt *[]){ call, stmt })) {
            stmt->value = expr_replace(stmt->value, call->target, call->value);
            *call = *stmt_block(call->loc);
        }
        bool is_call = stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target) &&
                       is_call_of(stmt->value, "fmax fmaxf fabs fabsf");
        call = is_call ? stmt : NULL;
    }
    return false;
}

/* The magnitude of a float is a float, so it compares with one in the same way as either type. */
static struct expr *narrow_comparison(struct expr *test, const struct stmt *call)
{
    if (!is_ordering(test) || !is_call_of(call->value, "fabs") ||
        !is_widened_float(call->value->operands[0]))
        return test;
    int side = test->operands[1] == call->target;
    if (test->operands[side] != call->target || !is_widened_float(test->operands[!side]))
        return test;
    struct expr *narrow[2];
    narrow[side] = expr_cast(type_float(4), call->target);
    narrow[!side] = test->operands[!side]->operands[0];
    return expr_binary(test->op, narrow[0], narrow[1]);
}

/* r = fabs(e); if (r > best) best = fabs(e);  needs no second call. */
static void reuse_result(const struct stmt *call, struct stmt *test)
{
    if (call->kind != STMT_ASSIGN || !expr_is_register(call->target) ||
        !is_call_of(call->value, "fabs fabsf abs labs llabs") ||
        expr_mentions(call->value, call->target->var) || tree_may_change(test, call->target) ||
        tree_may_change(test, call->value))
        return;
    stmt_replace(test, call->value, call->target);
    test->value = narrow_comparison(test->value, call);
}

/* What a branch that does nothing else assigns to `target`, or NULL. */
static struct expr *sole_value(const struct stmt *branch, const struct expr *target)
{
    const struct stmt *only = branch->children->len == 1 ? block_at(branch, 0) : NULL;
    return only && only->kind == STMT_ASSIGN && only->target == target ? only->value : NULL;
}

/* A ?: with a call in it arrives as  if (c) t = a; else t = b; best = t;  */
static void restore_select(const struct stmt *test, struct stmt *copy)
{
    if (copy->kind != STMT_ASSIGN || !expr_is_register(copy->value))
        return;
    struct expr *chosen = sole_value(test->body, copy->value);
    struct expr *other = sole_value(test->otherwise, copy->value);
    if (!chosen || !other || (chosen != copy->target && other != copy->target))
        return;
    struct expr *select = expr_select(test->value, chosen, other);
    if (!expr_mentions(select, copy->value->var) && expr_is_register(chosen) &&
        expr_is_register(other))
        copy->value = select;
}

static bool reuse_results(struct stmt *block, G_GNUC_UNUSED void *data)
{
    struct stmt *before = NULL;
    for (guint at = 0; block->kind == STMT_BLOCK && at < block->children->len; at++) {
        struct stmt *stmt = block_at(block, at);
        if (before && stmt->kind == STMT_IF)
            reuse_result(before, stmt);
        else if (before && before->kind == STMT_IF)
            restore_select(before, stmt);
        if (stmt->kind != STMT_DECLARE)
            before = stmt;
    }
    return false;
}

static bool find_magnitude_of(struct expr *expr, void *data)
{
    struct expr **found = data;
    bool is_found = is_call_of(expr, "fabs fabsf abs labs llabs") &&
                    (expr->operands[0] == *found || (expr->operands[0]->kind == EXPR_CAST &&
                                                     expr->operands[0]->operands[0] == *found));
    *found = is_found ? expr : *found;
    return is_found;
}

struct keyed {
    struct expr *var, *magnitude, *key;
};

static bool needs_more_than_key(struct stmt *stmt, void *data)
{
    const struct keyed *keyed = data;
    if (stmt->target == keyed->var)
        return stmt->kind != STMT_ASSIGN || expr_mentions(stmt->value, keyed->var->var);
    return stmt_any_own(stmt, expr_is, keyed->var) &&
           (stmt->kind != STMT_ASSIGN || stmt->value != keyed->magnitude ||
            !expr_is_register(stmt->target));
}

static void update_key(struct stmt *tree, const struct keyed *keyed)
{
    for (guint at = 0; stmt_child(tree, at); at++) {
        struct stmt *stmt = stmt_child(tree, at);
        if (stmt->target == keyed->var)
            block_insert(tree, at++,
                         stmt_assign(stmt->loc, keyed->key,
                                     expr_replace(keyed->magnitude, keyed->var, stmt->value)));
        else
            update_key(stmt, keyed);
    }
}

/* In  if (fabs(e) > fabs(peak)) peak = e;  the magnitude of the peak gets a variable. */
static void name_magnitudes(struct stmt *stmt)
{
    g_autoptr(GPtrArray) vars = stmt->kind == STMT_FOR ? stmt_free_vars(stmt) : g_ptr_array_new();
    FOR_EACH(struct var, var, vars) {
        struct keyed keyed = { expr_var(var), expr_var(var), NULL };
        if (!var_is_register(var) || !stmt_any_expr(stmt, find_magnitude_of, &keyed.magnitude) ||
            !stmt_assigns(stmt, var) || stmt_any(stmt, needs_more_than_key, &keyed))
            continue;
        struct stmt *loop = stmt_detach(stmt);
        keyed.key = block_let(stmt, "magnitude", keyed.magnitude);
        stmt_replace(loop, keyed.magnitude, keyed.key);
        update_key(loop, &keyed);
        block_append(stmt, loop);
        stmt = loop;
    }
    FOR_EACH_STMT(child, stmt)
        name_magnitudes(child);
}

void unify_magnitudes(struct stmt *block)
{
    name_magnitudes(block);
    stmt_any(block, reuse_results, NULL);
}

static bool is_other_use(struct stmt *stmt, void *best)
{
    return !magnitude_in(stmt, best) && stmt_any_own(stmt, expr_is_var, best);
}

static bool rewrite_magnitude(struct stmt *stmt, void *best)
{
    struct expr *magnitude = magnitude_in(stmt, best);
    if (magnitude)
        become_test(stmt, expr_binary(OP_GT, magnitude, stmt->target), magnitude);
    return false;
}

/* fmax differs from a comparison on NaN and on zeros, so a start of that kind is set aside. */
static struct stmt *rewrite_magnitudes(struct stmt *place, struct var *best)
{
    struct stmt *loop = stmt_detach(place);
    struct expr *self = expr_var(best), *start = block_let(place, best->name, self);
    struct expr *zero = expr_cast(best->type, expr_int(type_int(), 0));
    struct expr *below = expr_cast(best->type, expr_int(type_int(), -1));
    block_append(place, stmt_assign(place->loc, self,
                                    expr_select(expr_binary(OP_GT, start, zero), start, below)));
    stmt_any(loop, rewrite_magnitude, best);
    block_append(place, loop);
    block_append(place, stmt_assign(place->loc, self,
                                    expr_select(expr_binary(OP_LT, self, zero), start, self)));
    return loop;
}

static void rewrite_loops(struct stmt *stmt)
{
    if (stmt->kind == STMT_FOR && !stmt_jumps_out(stmt->body)) {
        g_autoptr(GPtrArray) vars = stmt_free_vars(stmt);
        FOR_EACH(struct var, var, vars)
            if (var->type->kind == TYPE_FLOAT && var_is_register(var) &&
                !stmt_any(stmt, is_other_use, var))
                stmt = rewrite_magnitudes(stmt, var);
    }
    FOR_EACH_STMT(child, stmt)
        rewrite_loops(child);
}

void unify_extrema(struct stmt *block)
{
    stmt_any(block, join_calls, NULL);
    stmt_any(block, rewrite_select, NULL);
    rewrite_loops(block);
    unify_first_matches(block);
    leaders_keep(block);
}
