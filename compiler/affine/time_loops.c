#include "compiler/affine/time_loops.h"

#include "compiler/affine/affine.h"
#include "compiler/affine/codegen.h"
#include "compiler/analysis/guard.h"
#include "compiler/analysis/library.h"
#include "compiler/normalize/normalize.h"

enum { MAX_PERIOD = 3, MAX_BODY_WEIGHT = 1500 };

/* memcpy as a nest */

/* The distances between rows, planes and so on in an access, from the greatest down. */
static GPtrArray *strides_of(const struct access *access)
{
    g_autoptr(GPtrArray) strides = g_ptr_array_new();
    for (const struct scope *scope = access->scope; scope; scope = scope->outer) {
        struct poly *slope, *rest;
        if (scope->stmt->kind == STMT_FOR &&
            poly_split(access->address.offset, expr_var(scope->stmt->var), &slope, &rest) &&
            slope && slope->count)
            g_ptr_array_insert(strides, 0, slope);
    }
    bool is_dense = strides->len && poly_equal(strides->pdata[strides->len - 1],
                                               poly_constant(access->lvalue->type->size));
    return is_dense ? g_steal_pointer(&strides) : NULL;
}

/* Copies in the shape of `like`, an access to one of the two arrays. NULL if the size does not fit.
 */
static struct stmt *copy_like(const struct stmt *call, const struct access *like,
                              struct expr **fits)
{
    g_autoptr(GPtrArray) strides = strides_of(like);
    struct poly *bytes = poly_modular(library_byte_count(call)), *offset = poly_constant(0);
    struct stmt *nest = stmt_block(call->loc), *block = nest;
    for (guint i = 0; strides && i < strides->len; i++) {
        struct poly *stride = strides->pdata[i],
                    *count = stride->count == 1 ? poly_divide(bytes, stride) : NULL;
        struct expr *is_count = count ? condition_nonnegative(count) : NULL;
        if (!is_count)
            return NULL;
        *fits = condition_and(*fits, is_count);
        struct stmt *loop =
            block_loop(block, "copied",
                       (struct span){ index_constant(0), poly_to_expr(count, type_index()) }, 1);
        offset = poly_add(offset, poly_mul(stride, poly_atom(expr_var(loop->var))));
        bytes = stride;
        block = loop->body;
    }
    struct type *element = like->lvalue->type;
    struct poly *at = strides ? poly_divide(offset, poly_constant(element->size)) : NULL;
    /* Moving a long double is not copying its bytes. */
    if (!at || element->size > 8 || element->kind == TYPE_BOOL)
        return NULL;
    struct expr *places[2];
    for (int i = 0; i < 2; i++)
        places[i] = expr_index(expr_cast(type_pointer(element), call->arguments->pdata[i]),
                               poly_to_expr(at, type_index()));
    block_append(block, stmt_assign(call->loc, places[0], places[1]));
    return nest;
}

static struct stmt *copy_as_nest(const struct region *region, const struct stmt *call,
                                 struct expr **fits)
{
    if (call->target || !stmt_calls_library(call, "memcpy"))
        return NULL;
    FOR_EACH(struct access, access, region->accesses)
        for (int i = 0; access->stmt->kind == STMT_ASSIGN && i < 2; i++) {
            bool is_alike =
                access->address.base == address_of_pointer(call->arguments->pdata[i], NULL).base;
            struct stmt *nest = is_alike ? copy_like(call, access, fits) : NULL;
            if (nest)
                return nest;
        }
    return NULL;
}

/* Gives the condition for the nests to copy what the calls did. */
static struct expr *expand_copies(struct stmt *body)
{
    g_autoptr(Region) region = region_new(body);
    struct expr *fits = expr_int(type_int(), 1);
    for (guint at = 0; at < body->children->len; at++) {
        struct stmt *stmt = block_at(body, at);
        struct stmt *nest = stmt->kind == STMT_CALL ? copy_as_nest(region, stmt, &fits) : NULL;
        if (nest)
            body->children->pdata[at] = nest;
    }
    return fits;
}

/* Periods */

/* What the loop's variables hold after some steps, in terms of what they held before. */
struct rotation {
    GHashTable *values; /* from expressions to expressions */
    struct expr *counter, *step;
    bool saw_parity;
};

static struct expr *rotated(struct expr *expr, void *data)
{
    struct rotation *rotation = data;
    if (expr == rotation->counter)
        return rotation->step;
    bool is_parity = (expr->op == OP_MOD && expr_is_int(expr->operands[1], 2)) ||
                     (expr->op == OP_AND && expr_is_int(expr->operands[1], 1));
    if (!is_parity || !expr_any(expr, expr_is, rotation->counter))
        return g_hash_table_lookup(rotation->values, expr);
    struct expr *operand = expr_map(expr->operands[0], rotated, data);
    struct poly *value = poly_modular(operand);
    rotation->saw_parity = true;
    if (poly_common_factor(value, 2) != 2 || (expr->op == OP_MOD && poly_range(value).low < 0))
        return NULL;
    return expr_int(expr->type, poly_constant_part(value) & 1);
}

/* A number may have changed by the time that a pointer made from it is used. */
static bool is_number(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr_is_register(expr) && expr->type->kind != TYPE_POINTER;
}

static bool is_exchange(const struct stmt *stmt)
{
    return stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target) &&
           stmt->target->type->kind == TYPE_POINTER && !expr_reads_memory(stmt->value) &&
           !expr_any(stmt->value, is_number, NULL);
}

/* Appends one step without its exchanges. */
static void append_step(struct stmt *block, struct stmt *body, struct rotation *rotation)
{
    struct stmt *copy = stmt_clone(body);
    FOR_EACH(struct stmt, stmt, copy->children) {
        if (is_exchange(stmt)) {
            g_hash_table_insert(rotation->values, stmt->target,
                                expr_map(stmt->value, rotated, rotation));
        } else if (stmt->kind != STMT_DECLARE || stmt->var->type->kind != TYPE_POINTER) {
            stmt_map(stmt, rotated, rotation);
            block_append(block, stmt);
        }
    }
}

/* NULL unless every pointer is back in its place after so many steps. */
static struct stmt *unroll(struct stmt *loop, struct stmt *body, int period)
{
    struct type *type = loop->var->type;
    struct expr *span = expr_binary(OP_SUB, expr_cast(type_index(), loop->upper),
                                    expr_cast(type_index(), loop->lower));
    struct var *round = var_new(loop->var->name, type_index());
    round->has_range = true;
    round->high = INT32_MAX;
    struct stmt *rounds = stmt_for(loop->loc, round, index_constant(0),
                                   expr_binary_int(OP_DIV, span, period), 1, NULL);
    rounds->origin = loop->origin;
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    struct rotation rotation = { values, expr_var(loop->var), NULL, false };
    for (int step = 0; step < period; step++) {
        struct expr *steps = index_plus(expr_binary_int(OP_MUL, expr_var(round), period), step);
        rotation.step =
            expr_cast_exact(type, index_add(expr_cast(type_index(), loop->lower), steps));
        append_step(rounds->body, body, &rotation);
    }
    g_autoptr(GPtrArray) vars = stmt_free_vars(body);
    FOR_EACH(struct var, var, vars)
        if (var != loop->var && expr_map(expr_var(var), rotated, &rotation) != expr_var(var))
            return NULL;
    return rotation.saw_parity && period != 2 ? NULL : rounds;
}

static bool has_moving_store(struct stmt *stmt, void *counter)
{
    return stmt->target && !expr_is_register(stmt->target) && expr_mentions(stmt->target, counter);
}

/* Whether the steps' nests store in the same places every time. A model is dear, so this is asked
 * first. */
static bool repeats_its_sweeps(struct stmt *rounds)
{
    FOR_EACH_STMT(child, rounds->body)
        if (stmt_contains_loop(child) && stmt_any(child, has_moving_store, rounds->var))
            return false;
    return true;
}

struct stmt *time_loop_regular(struct stmt *loop, struct expr **holds, struct expr **resumed)
{
    if (loop->step != 1 || loop->var->type != type_int() ||
        stmt_weight(loop->body) > MAX_BODY_WEIGHT)
        return NULL;
    struct stmt *body = stmt_clone(loop->body), *rounds = NULL;
    *holds = expand_copies(body);
    if (!expr_is_int(*holds, 1)) {
        g_autoptr(Region) region = region_new(loop);
        if (!region_is_invariant(region, *holds))
            return NULL;
    }
    int period = 0;
    while (!rounds && period < MAX_PERIOD)
        rounds = unroll(loop, body, ++period);
    if (!rounds || !affine_accepts(rounds) || !repeats_its_sweeps(rounds) ||
        (period == 1 && affine_accepts(loop)))
        return NULL;
    struct expr *steps = expr_binary_int(OP_MUL, expr_binary_int(OP_MAX, rounds->upper, 0), period);
    *resumed = expr_cast(loop->var->type, index_add(expr_cast(type_index(), loop->lower), steps));
    struct stmt *block = stmt_block(loop->loc);
    block_append(block, rounds);
    normalize_again(block);
    return block;
}
