#include "compiler/lanes/versions.h"

#include "compiler/ir/vector.h"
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

static struct type *marks_type(void)
{
    return type_vector(type_integer(1, true), VECTOR_MAX_LANES);
}

static struct expr *group_at(struct expr *marks, struct expr *first)
{
    return expr_address(expr_index(marks, first));
}

struct stmt *version_visit_marks(struct expr *marks, struct var *at, struct stmt *code)
{
    struct srcloc loc = code->loc;
    struct expr *first = expr_var(var_new("first", at->type));
    struct stmt *groups = stmt_for(loc, first->var, expr_int(at->type, 0),
                                   expr_int(at->type, VERSION_STRIP), VECTOR_MAX_LANES, NULL);
    struct expr *group = vector_load(marks_type(), group_at(marks, first));
    struct expr *left =
        block_let(groups->body, "left", PRIMITIVE(type_integer(8, false), "weft_mask_bits", group));
    struct stmt *loop = stmt_while(loc, left, stmt_declare(loc, at));
    struct expr *lowest = expr_cast(at->type, PRIMITIVE(type_int(), "weft_lowest_bit", left));
    block_append(loop->body, stmt_assign(loc, expr_var(at), expr_binary(OP_ADD, first, lowest)));
    block_append(
        loop->body,
        stmt_assign(loc, left, expr_binary(OP_AND, left, expr_binary_int(OP_SUB, left, 1))));
    block_append(loop->body, code);
    block_append(groups->body, loop);
    return groups;
}

struct expr *version_marks(struct stmt *code, struct stmt *strips)
{
    struct expr *marks = version_buffer(code, "marks", marks_type()->element);
    for (int first = 0; first < VERSION_STRIP; first += VECTOR_MAX_LANES) {
        struct expr *group = group_at(marks, expr_int(type_index(), first));
        block_append(strips->body, stmt_evaluate(code->loc, NULL,
                                                 vector_store(group, vector_zero(marks_type()))));
    }
    return marks;
}

struct stmt *version_mark(struct expr *marks, const struct stmt *inner)
{
    return stmt_assign(inner->loc, expr_index(marks, expr_var(inner->var)),
                       expr_int(type_int(), -1));
}

struct expr *version_count_marks(struct expr *marks)
{
    struct expr *hits = expr_int(type_int(), 0);
    for (int first = 0; first < VERSION_STRIP; first += VECTOR_MAX_LANES) {
        struct expr *group = group_at(marks, expr_int(type_index(), first));
        hits = expr_binary(
            OP_ADD, hits,
            PRIMITIVE(type_int(), "weft_count_lanes", vector_load(marks_type(), group)));
    }
    return hits;
}
