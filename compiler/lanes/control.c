/* Statements. A uniform branch or loop stays what it is. A divergent one gets a mask, from which
 * lanes are taken as they leave; when none is left, a real jump skips the rest. */
#include "compiler/lanes/gang.h"
#include "compiler/lanes/price.h"
#include "compiler/plan/cost.h"

#include <math.h>

/* Code that weighs less is run for no lanes rather than skipped. */
enum { SKIPPED_WEIGHT = 60 };

void gang_emit(struct gang *gang, struct stmt *stmt)
{
    block_append(gang->out, stmt);
}

void gang_set(struct gang *gang, struct expr *target, struct expr *value)
{
    gang_emit(gang, stmt_assign(gang->loc, target, expr_cast(target->type, value)));
}

struct expr *gang_let(struct gang *gang, const char *name, struct expr *value)
{
    struct var *var = var_new(name, value->type);
    gang_emit(gang, stmt_declare(gang->loc, var));
    gang_set(gang, expr_var(var), value);
    return expr_var(var);
}

struct expr *gang_hold(struct gang *gang, struct expr *value)
{
    return value->count == 0 ? value : gang_let(gang, "lanes", value);
}

struct stmt *gang_divert(struct gang *gang, struct stmt *block)
{
    struct stmt *previous = gang->out;
    gang->out = block;
    return previous;
}

void gang_expect(struct gang *gang, struct stmt *stmt, double trips)
{
    g_hash_table_insert(gang->trips, stmt, arena_copy(&trips, sizeof trips));
}

void gang_note(struct gang *gang, const char *feature)
{
    if (!g_ptr_array_find_with_equal_func(gang->features, feature, g_str_equal, NULL))
        g_ptr_array_add(gang->features, (void *)feature);
}

static bool is_divergent(const struct gang *gang, const struct stmt *stmt)
{
    return g_hash_table_contains(gang->nest->divergent, stmt);
}

static struct expr *new_mask(struct gang *gang, struct expr *lanes)
{
    struct type *type = gang_mask_type(gang);
    return gang_let(gang, "running", lanes ? expr_cast(type, lanes) : vector_splat_int(type, -1));
}

static void skip_if_idle(struct gang *gang)
{
    if (!gang->maybe_idle)
        return;
    struct frame *frame = gang->frame;
    while (!frame->mask)
        frame = frame->outer;
    gang_emit(gang, stmt_if(gang->loc, expr_unary(OP_NOT, vector_any(frame->mask)),
                            stmt_leave(gang->loc, frame->copy), NULL));
    gang->maybe_idle = false;
}

/* What entering a frame replaces. */
struct outside {
    struct stmt *out;
    struct expr *mask;
    bool maybe_idle;
};

/* `copy` is a block, or a loop whose body is then written. */
static struct outside enter(struct gang *gang, struct frame *frame, struct stmt *source,
                            struct stmt *copy, struct expr *mask)
{
    struct outside outside = { gang->out, gang->mask, gang->maybe_idle };
    *frame = (struct frame){ gang->frame, source, copy, mask, false };
    gang->frame = frame;
    gang->out = copy->kind == STMT_BLOCK ? copy : copy->body;
    if (mask)
        gang->mask = mask;
    return outside;
}

static void leave(struct gang *gang, struct outside outside)
{
    struct frame *frame = gang->frame;
    gang->frame = frame->outer;
    gang->out = outside.out;
    gang->mask = outside.mask;
    gang->maybe_idle = outside.maybe_idle || frame->loses_lanes;
}

static void write_statement(struct gang *gang, struct stmt *stmt);

static void write_children(struct gang *gang, struct stmt *block)
{
    int rest = stmt_weight(block);
    FOR_EACH(struct stmt, child, block->children) {
        if (rest > SKIPPED_WEIGHT)
            skip_if_idle(gang);
        rest -= stmt_weight(child);
        write_statement(gang, child);
        if (child->kind == STMT_LEAVE)
            break;
    }
}

/* `lanes` are those that enter, if not all that are running. */
static void write_block(struct gang *gang, struct stmt *block, struct expr *lanes)
{
    if (block->children->len == 0)
        return;
    GPtrArray *rows = g_hash_table_lookup(gang->nest->rows, block);
    if (rows)
        rows_open(gang, rows, lanes);
    struct expr *mask = NULL;
    if (is_divergent(gang, block))
        mask = new_mask(gang, lanes ? lanes : gang->mask);
    struct stmt *copy = stmt_block(block->loc);
    gang_emit(gang, copy);
    struct frame frame;
    struct outside outside = enter(gang, &frame, block, copy, mask);
    gang->maybe_idle |= lanes != NULL;
    cells_visit(gang, block);
    write_children(gang, block);
    leave(gang, outside);
    if (lanes)
        stragglers_handle(gang, block, copy, mask);
    if (rows)
        rows_close(gang, rows);
}

static void write_if(struct gang *gang, struct stmt *stmt)
{
    if (nest_varies(gang->nest, stmt->value)) {
        struct expr *truth = gang_let(gang, "taken", gang_truth(gang, stmt->value));
        write_block(gang, stmt->body, mask_and(gang->mask, truth));
        if (price_is_rare(stmt->value) && block_last(gang->out)->kind == STMT_BLOCK)
            gang_expect(gang, block_last(gang->out), 0);
        write_block(gang, stmt->otherwise, mask_and(gang->mask, expr_unary(OP_COMPLEMENT, truth)));
        return;
    }
    if (stmt->value->kind == EXPR_INT) {
        write_block(gang, stmt->value->value ? stmt->body : stmt->otherwise, NULL);
        return;
    }
    struct stmt *copy = stmt_if(stmt->loc, gang_scalar(gang, stmt->value), NULL, NULL);
    gang_emit(gang, copy);
    struct frame frame;
    struct outside outside = enter(gang, &frame, stmt, copy, NULL);
    write_block(gang, stmt->body, NULL);
    gang->out = copy->otherwise;
    gang->maybe_idle = outside.maybe_idle;
    write_block(gang, stmt->otherwise, NULL);
    leave(gang, outside);
}

static void write_test(struct gang *gang, struct stmt *loop)
{
    if (nest_varies(gang->nest, loop->value)) {
        gang_set(gang, gang->mask, mask_and(gang->mask, gang_truth(gang, loop->value)));
        gang->maybe_idle = true;
    } else if (loop->value->kind != EXPR_INT || !loop->value->value) {
        skip_if_idle(gang);
        gang_emit(gang, stmt_if(loop->loc, expr_unary(OP_NOT, loop->value),
                                stmt_leave(loop->loc, gang->frame->copy), NULL));
    }
    skip_if_idle(gang);
}

double gang_slowest_lane(const struct gang *gang)
{
    return 1 + 0.15 * log2(gang->lanes);
}

static void write_loop(struct gang *gang, struct stmt *loop)
{
    skip_if_idle(gang);
    cells_open(gang, loop);
    bool is_uneven = is_divergent(gang, loop);
    struct expr *mask = is_uneven ? new_mask(gang, gang->mask) : NULL;
    struct stmt *copy =
        loop->kind == STMT_FOR
            ? stmt_for(loop->loc, loop->var, loop->lower, loop->upper, loop->step, NULL)
            : stmt_while(loop->loc, expr_int(type_int(), 1), NULL);
    gang_expect(gang, copy, cost_trips(loop) * (is_uneven ? gang_slowest_lane(gang) : 1));
    gang_emit(gang, copy);
    struct frame frame;
    struct outside outside = enter(gang, &frame, loop, copy, mask);
    if (loop->kind == STMT_WHILE && !loop->tests_last)
        write_test(gang, loop);
    write_block(gang, loop->body, NULL);
    if (loop->kind == STMT_WHILE && loop->tests_last)
        write_test(gang, loop);
    /* A test at the top that varies will find that no lane is left. */
    if (loop->kind == STMT_FOR || !nest_varies(gang->nest, loop->value) ||
        expr_reads_memory(loop->value) || expr_may_trap(loop->value))
        skip_if_idle(gang);
    leave(gang, outside);
    if (is_uneven)
        stragglers_handle(gang, loop, copy, mask);
    cells_close(gang, loop);
}

static void write_leave(struct gang *gang, struct stmt *stmt)
{
    struct frame *frame = gang->frame;
    if (!is_divergent(gang, stmt)) {
        while (frame->source != stmt->exit)
            frame = frame->outer;
        gang_emit(gang, stmt_leave(stmt->loc, frame->copy));
        return;
    }
    struct expr *staying = gang_let(gang, "staying", expr_unary(OP_COMPLEMENT, gang->mask));
    for (bool past_exit = false; !past_exit; frame = frame->outer) {
        if (frame->mask)
            gang_set(gang, frame->mask, mask_and(frame->mask, staying));
        past_exit = frame->source == stmt->exit;
        frame->loses_lanes |= !past_exit;
    }
    gang->maybe_idle = true;
}

/* Small integers stay as narrow as the data that the loop works on. */
static struct type *storage_type(const struct gang *gang, struct var *var)
{
    if (var->type->kind != TYPE_INT)
        return var->type;
    return type_for_range(range_of_expr(expr_var(var)), MAX(gang->nest->narrowest, 2), var->type);
}

static void write_declaration(struct gang *gang, struct var *var)
{
    struct expr *wide = NULL;
    if (!nest_varies(gang->nest, expr_var(var)))
        gang_emit(gang, stmt_declare(gang->loc, var));
    else if (var_is_register(var))
        wide = gang_let(gang, var->name, vector_zero(gang_type(gang, storage_type(gang, var))));
    else
        wide = gang_private_array(gang, var->name, var->type->size);
    g_hash_table_insert(gang->wide, var, wide);
}

/* The least or the greatest value among the running lanes. */
static struct expr *running_extreme(struct gang *gang, struct expr *primitive)
{
    bool is_least = primitive->text == g_intern_string(LANES_LEAST);
    struct expr *lanes = gang_value(gang, primitive->operands[0]);
    struct type *type = primitive->type;
    int64_t neutral = !is_least ? type_min(type) : type->is_signed ? type_max(type) : -1;
    return vector_reduce(is_least ? OP_MIN : OP_MAX,
                         vector_blend(gang->mask, lanes, vector_splat_int(lanes->type, neutral)));
}

/* An idle lane that went on with a recurrence would come to NaNs and denormals, for which an SPE
 * has to run the loop again. */
static bool must_rest(const struct gang *gang, struct var *var)
{
    if (!gang->nest->plan->target->scratchpad_bytes || var->type->kind != TYPE_FLOAT)
        return false;
    const struct frame *frame = gang->frame;
    while (frame && !stmt_is_loop(frame->source))
        frame = frame->outer;
    bool loses_lanes = frame && gang->mask && (frame->mask || stmt_jumps_out(frame->source));
    g_autoptr(GHashTable) own = loses_lanes ? stmt_declared_vars(frame->source) : NULL;
    return own && !g_hash_table_contains(own, var);
}

static void write_assignment(struct gang *gang, struct stmt *stmt)
{
    struct expr *target = stmt->target;
    bool spare = g_hash_table_contains(gang->nest->blended, stmt);
    if (nest_is_ordered(gang->nest, stmt)) {
        gang_ordered(gang, stmt);
    } else if (stmt->value->kind == EXPR_PRIMITIVE) {
        gang_set(gang, target, running_extreme(gang, stmt->value));
    } else if (!nest_varies(gang->nest, target)) {
        if (target->kind != EXPR_VAR || !type_is_scalar(target->type))
            skip_if_idle(gang);
        gang_set(gang, target, gang_scalar(gang, stmt->value));
    } else if (!expr_is_register(target)) {
        gang_store(gang, target, gang_value(gang, stmt->value), spare);
    } else if (!carries_assign(gang, stmt)) {
        struct expr *wide = g_hash_table_lookup(gang->wide, target->var);
        struct expr *value = target->type->kind == TYPE_INT
                                 ? gang_integer(gang, stmt->value, wide->type->element)
                                 : gang_value(gang, stmt->value);
        spare |= must_rest(gang, target->var);
        gang_set(gang, wide, spare ? vector_blend(gang->mask, value, wide) : value);
    }
}

static void write_statement(struct gang *gang, struct stmt *stmt)
{
    gang->loc = stmt->loc;
    switch (stmt->kind) {
    case STMT_BLOCK:
        write_block(gang, stmt, NULL);
        break;
    case STMT_DECLARE:
        write_declaration(gang, stmt->var);
        break;
    case STMT_ASSIGN:
        write_assignment(gang, stmt);
        break;
    case STMT_IF:
        write_if(gang, stmt);
        break;
    case STMT_LEAVE:
        write_leave(gang, stmt);
        break;
    default:
        write_loop(gang, stmt);
    }
}

void gang_body(struct gang *gang)
{
    write_block(gang, gang->nest->body, NULL);
}
