#include "compiler/lanes/versions.h"

#include "compiler/plan/cost.h"

static struct expr *trips_of(const struct stmt *loop)
{
    struct expr *trips = loop_trips_if_entered(loop);
    return expr_select(expr_binary(OP_LT, loop->lower, loop->upper), trips,
                       expr_int(type_int64(), 0));
}

struct stmt *version_strips_of(const struct stmt *loop, int length)
{
    struct expr *trips = trips_of(loop);
    struct stmt *strips = stmt_for(loop->loc, var_new("strip", type_int64()),
                                   expr_int(type_int64(), 0), trips, length, NULL);
    struct expr *left = expr_binary(OP_SUB, trips, expr_var(strips->var));
    struct expr *count = block_let(strips->body, "count", expr_binary_int(OP_MIN, left, length));
    count->var->likely = expr_int(count->type, (int64_t)MIN(cost_trips(loop), length));
    return strips;
}

struct stmt *version_strips(const struct stmt *loop)
{
    return version_strips_of(loop, VERSION_STRIP);
}

struct stmt *version_strip_loop(struct stmt *strips, const struct stmt *loop)
{
    struct stmt *inner = stmt_for(loop->loc, var_new("at", type_int64()), expr_int(type_int64(), 0),
                                  expr_var(block_at(strips->body, 0)->var), 1, NULL);
    inner->origin = loop->origin;
    block_append(strips->body, inner);
    return inner;
}

struct stmt *version_at(const struct stmt *strips, const struct stmt *loop,
                        const struct stmt *inner, const struct stmt *body)
{
    struct expr *trip = expr_binary(OP_ADD, expr_var(strips->var), expr_var(inner->var));
    struct expr *counter = expr_binary(OP_ADD, expr_cast(type_int64(), loop->lower),
                                       expr_binary_int(OP_MUL, trip, loop->step));
    struct stmt *copy = stmt_clone(body);
    stmt_substitute(copy, loop->var, expr_cast_exact(loop->var->type, counter));
    return copy;
}

struct expr *version_table(const char *name, struct type *type, const uint64_t *values)
{
    struct var *table = var_new(name, type_array(type, VERSION_STRIP + 1));
    table->storage = STORAGE_STATIC;
    table->is_const = table->address_taken = true;
    table->initial = g_array_new(false, false, sizeof(struct initial_value));
    for (int at = 0; at <= VERSION_STRIP; at++) {
        struct initial_value entry = { 8 * type->size * at, 0,
                                       expr_int(type, (int64_t)values[at]) };
        g_array_append_val(table->initial, entry);
    }
    return expr_var(table);
}

struct expr *version_buffer(struct stmt *block, const char *name, struct type *element)
{
    struct var *buffer = var_new(name, type_array(element, VERSION_STRIP));
    buffer->align = 64;
    block_insert(block, 0, stmt_declare(block->loc, buffer));
    return expr_var(buffer);
}
