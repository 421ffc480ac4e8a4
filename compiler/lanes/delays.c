/* A variable that only hands a value on to the next iteration, such as the diagonal of an edit
 * distance or the last sample of a filter:
 *     for (j ...) { row[j] = f(diagonal, old = row[j]); diagonal = old; }
 * Its values for a whole strip are put in a buffer first. */
#include "compiler/analysis/dependence.h"
#include "compiler/analysis/pointsto.h"
#include "compiler/lanes/versions.h"

enum { STRIP = 512, MAX_WEIGHT = 60 };

/* The place in the body of the one statement that sets a variable, if that is always run; or -1. */
static int sole_setter(struct stmt *body, const struct var *var)
{
    int found = -1;
    FOR_EACH(struct stmt, stmt, body->children) {
        if (!stmt_assigns(stmt, var))
            continue;
        if (found >= 0 || stmt->kind != STMT_ASSIGN)
            return -1;
        found = (int)stmt_at;
    }
    return found;
}

/* Given the guard, which does not tell two names for one row of a table apart. */
static bool are_apart(const struct access *a, const struct access *b)
{
    return !may_alias(a->lvalue, b->lvalue) ||
           (a->address.base != b->address.base && !expr_reads_memory(a->address.base) &&
            !expr_reads_memory(b->address.base));
}

/* Whether what the body's statement `at` reads there was there before the first iteration. */
static bool reads_old_values(const struct region *region, int at)
{
    struct stmt *body = region->tree->body;
    FOR_EACH(struct access, read, region->accesses)
        FOR_EACH(struct access, store, region->accesses) {
            if (read->stmt != block_at(body, at) || !store->is_write || are_apart(read, store))
                continue;
            struct poly *stride, *rest;
            int64_t bytes;
            if (store->lvalue != read->lvalue || !store->address.offset ||
                store->assumptions->len ||
                !poly_split(store->address.offset, expr_var(region->tree->var), &stride, &rest) ||
                !poly_is_constant(stride, &bytes) || ABS(bytes) < store->lvalue->type->size ||
                !region_is_invariant(region, store->address.base) || !rest ||
                !region_is_invariant(region, poly_to_expr(rest, type_int64())))
                return false;
            for (int earlier = 0; earlier < at; earlier++)
                if (stmt_contains(block_at(body, earlier), store->stmt))
                    return false;
        }
    return true;
}

/* What the body's statement `at` assigns, in terms that hold before the loop; or NULL. */
static struct expr *early_value(const struct region *region, int at)
{
    struct stmt *body = region->tree->body;
    struct expr *value = block_at(body, at)->value;
    if (!reads_old_values(region, at))
        return NULL;
    g_autoptr(GPtrArray) vars = stmt_free_vars(block_at(body, at));
    FOR_EACH(struct var, var, vars) {
        if (!expr_mentions(value, var) || var == region->tree->var ||
            !(g_hash_table_contains(region->declared, var) ||
              g_hash_table_contains(region->assigned, var)))
            continue;
        int set = var_is_register(var) ? sole_setter(body, var) : -1;
        struct expr *part = set >= 0 && set < at ? early_value(region, set) : NULL;
        if (!part || part->weight > MAX_WEIGHT)
            return NULL;
        value = expr_substitute(value, var, part);
    }
    return value;
}

static bool is_read_before(struct stmt *body, int at, const struct var *var)
{
    while (at-- > 0)
        if (stmt_mentions(block_at(body, at), var))
            return true;
    return false;
}

static bool may_delay(struct stmt *loop, struct var *var)
{
    int at = sole_setter(loop->body, var);
    return at >= 0 && var_is_register(var) && var->type->kind != TYPE_POINTER &&
           is_read_before(loop->body, at, var) &&
           !expr_mentions(block_at(loop->body, at)->value, var);
}

/* Appends to `fills` what comes before the strip's loop. */
static bool delay(struct stmt *loop, struct var *var, struct stmt *fills, struct stmt **filling)
{
    struct stmt *body = loop->body;
    struct srcloc loc = loop->loc;
    if (!may_delay(loop, var))
        return false;
    int at = sole_setter(body, var);
    g_autoptr(Region) region = region_new(loop);
    struct expr *value = early_value(region, at);
    if (!value)
        return false;
    struct expr *buffer = expr_var(var_new(var->name, type_array(var->type, STRIP + 1)));
    struct expr *before = expr_index(buffer, expr_var(loop->var));
    struct expr *after = expr_index(buffer, expr_binary_int(OP_ADD, expr_var(loop->var), 1));
    block_append(fills, stmt_declare(loc, buffer->var));
    block_append(fills, stmt_assign(loc, expr_index(buffer, loop->lower), expr_var(var)));
    *filling = stmt_clone(
        stmt_for(loc, loop->var, loop->lower, loop->upper, 1, stmt_assign(loc, after, value)));
    block_append(fills, *filling);
    block_append(fills, stmt_assign(loc, expr_var(var), expr_index(buffer, loop->upper)));
    FOR_EACH(struct stmt, stmt, body->children)
        stmt_substitute(stmt, var, (int)stmt_at < at ? before : after);
    g_ptr_array_remove_index(body->children, at);
    return true;
}

static bool works_in_place(const struct region *region)
{
    FOR_EACH(struct access, read, region->accesses)
        FOR_EACH(struct access, store, region->accesses)
            if (!read->is_write && store->is_write && read->address.base == store->address.base)
                return true;
    return false;
}

bool version_with_delays(struct stmt *loop, struct version *version)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    bool may = false;
    FOR_EACH(struct var, var, vars)
        may = may || may_delay(loop, var);
    if (!may || stmt_contains_loop(loop->body) || stmt_contains_kind(loop->body, STMT_CALL) ||
        stmt_jumps_out(loop->body) || stmt_jumps_to(loop->body, loop->body))
        return false;
    g_autoptr(Region) region = region_new(loop);
    struct guard *guard = guard_new();
    if (!guard_require_apart(guard, region) || guard->checks->len)
        return false;

    struct stmt *strips = version_strips_of(loop, STRIP), *fills = stmt_block(loop->loc);
    struct stmt *inner = version_strip_loop(strips, loop), *filling = NULL;
    inner->body = version_at(strips, loop, inner, loop->body);
    for (bool again = true; again;) {
        again = false;
        FOR_EACH(struct var, var, vars)
            again |= delay(inner, var, fills, &filling);
    }
    if (!filling)
        return false;
    FOR_EACH(struct stmt, stmt, fills->children)
        block_insert(strips->body, strips->body->children->len - 1, stmt);
    guard_require(guard, expr_binary_int(OP_GE, strips->upper, VERSION_FEWEST_TRIPS));
    *version = (struct version){ guard_wrap(guard, strips, stmt_clone(loop)),
                                 inner,
                                 filling,
                                 "delayed values in a buffer",
                                 .may_scan = true,
                                 .is_known_to_clang = !works_in_place(region) };
    return true;
}
