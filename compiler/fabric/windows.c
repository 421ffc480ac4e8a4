/* A stage's code. Memory that it streams through stays where it is, and moves in bursts. What it
 * comes back to, or jumps about in, gets a window: a copy in block RAM, made for the whole loop if
 * that fits and else for each iteration. */
#include "compiler/analysis/iterations.h"
#include "compiler/fabric/pipeline.h"

/* The part of the block RAM that one window may take. */
enum { WINDOW_SHARE = 8 };
/* Of any scalar that a kernel has. */
enum { WIDEST_BYTES = 8 };

struct window {
    const struct buffer *buffer;
    struct var *array;
    struct expr *origin; /* the index in the buffer of its first element */
};

/* How a stage uses one buffer. */
struct use {
    const struct buffer *buffer;
    const struct region *region;
    struct type *element; /* of a window */
    GPtrArray *accesses;
    bool is_written;
    double executions, clocks; /* in an iteration, without a window */
};

static struct use use_of(const struct pipeline *pipeline, const struct region *region,
                         const struct buffer *buffer)
{
    /* Accesses of mixed types need not start or end on an element of any of them. */
    struct type *element = buffer->is_uniform ? buffer->pointer->type->element : type_byte();
    struct use use = { buffer, region, element, .accesses = g_ptr_array_new() };
    FOR_EACH(struct access, access, region->accesses) {
        if (access->address.base != expr_var(buffer->pointer))
            continue;
        g_ptr_array_add(use.accesses, access);
        use.is_written |= access->is_write;
        struct traffic traffic = access_traffic(region, access);
        use.executions += traffic.executions;
        use.clocks += traffic.executions + pipeline->device->latency_clocks * traffic.jumps;
    }
    return use;
}

/* What an earlier stage sends is new in each iteration, though this stage never sets it. */
static bool is_received(struct expr *atom, void *own)
{
    FOR_EACH(struct var, var, (GPtrArray *)own)
        if (expr_mentions(atom, var))
            return true;
    return false;
}

/* The elements that the accesses may touch, in one iteration or in all. Gives their number, or 0 if
 * that is not a constant. */
static int64_t find_extent(const struct pipeline *pipeline, const struct use *use, bool is_whole,
                           struct poly **origin)
{
    const struct buffer *buffer = use->buffer;
    int64_t size = use->element->size, count = 0;
    struct bounds all = { NULL, NULL };
    FOR_EACH(struct access, access, use->accesses) {
        if (!buffer->is_uniform)
            break;
        struct bounds bounds = region_bounds_within(
            use->region, access->scope, is_whole ? NULL : outermost_scope(access),
            poly_from_expr(access->lvalue->operands[1], NULL), NULL);
        all = access_at ? bounds_union(all, bounds) : bounds;
    }
    *origin = all.low;
    bool is_constant = poly_is_constant(bounds_extent(all), &count) &&
                       !(is_whole && poly_any_atom(all.low, is_received, pipeline->own));
    int64_t object_bytes = buffer->object ? buffer->object->type->size : 0;
    if (is_whole && object_bytes > 0 && object_bytes % size == 0 &&
        (!is_constant || count > object_bytes / size)) {
        *origin = poly_constant(0);
        return object_bytes / size;
    }
    return is_constant && !expr_reads_memory(poly_to_expr(all.low, type_index())) ? count : 0;
}

static bool is_not_counter(struct expr *atom, void *counter)
{
    return atom != expr_var(counter) && expr_mentions(atom, counter);
}

/* A window goes back whole, so no other copy of the stage may be writing inside it. */
static bool windows_are_apart(const struct pipeline *pipeline, const struct poly *origin,
                              int64_t count)
{
    const struct stmt *loop = pipeline->loop;
    struct poly *stride, *rest;
    int64_t elements;
    return !poly_any_atom(origin, is_not_counter, loop->var) &&
           !poly_any_atom(origin, is_received, pipeline->own) &&
           poly_split(origin, expr_var(loop->var), &stride, &rest) &&
           poly_is_constant(stride, &elements) && ABS(elements) * loop->step >= count;
}

static struct expr *into_window(struct expr *expr, void *data)
{
    const struct window *window = data;
    if (expr->kind != EXPR_INDEX)
        return NULL;
    struct address address = address_of_lvalue(expr, NULL);
    if (address.base != expr_var(window->buffer->pointer))
        return NULL;
    struct poly *offset = poly_sub(address.offset, poly_scale(poly_from_expr(window->origin, NULL),
                                                              window->array->type->element->size));
    struct expr *start =
        expr_address(expr_index(expr_var(window->array), expr_int(type_index(), 0)));
    /* Its subscript may read the buffer too. */
    return expr_map(element_at(start, expr->type, offset), into_window, data);
}

/* The bounds are not tight, and may lie outside what the fabric can reach. */
static struct stmt *transfer(struct srcloc loc, const struct window *window, bool is_put)
{
    const struct buffer *buffer = window->buffer;
    int64_t size = window->array->type->element->size;
    struct expr *at = expr_var(var_new("at", type_index())), *origin = window->origin;
    at->var->likely = expr_int(type_index(), window->array->type->count);
    struct expr *first = expr_binary_int(
        OP_FLOOR_DIV, expr_binary_int(OP_ADD, expr_var(buffer->first), size - 1), size);
    struct expr *limit = expr_binary_int(OP_FLOOR_DIV, expr_var(buffer->limit), size);
    struct expr *lower = expr_binary_int(OP_MAX, expr_binary(OP_SUB, first, origin), 0);
    struct expr *upper =
        expr_binary_int(OP_MIN, expr_binary(OP_SUB, limit, origin), window->array->type->count);
    struct expr *near = expr_index(expr_var(window->array), at);
    struct expr *start = expr_cast(type_pointer(near->type), expr_var(buffer->pointer));
    struct expr *far = expr_index(start, expr_binary(OP_ADD, origin, at));
    return stmt_for(loc, at->var, lower, upper, 1,
                    is_put ? stmt_assign(loc, far, near) : stmt_assign(loc, near, far));
}

struct choice {
    bool is_whole;
    struct poly *origin;
    int64_t count; /* 0 for no window */
    double clocks; /* for an iteration */
};

static void consider(const struct pipeline *pipeline, const struct stage *stage,
                     const struct use *use, bool is_whole, struct choice *best)
{
    const struct device *device = pipeline->device;
    struct poly *origin;
    int64_t count = find_extent(pipeline, use, is_whole, &origin);
    int64_t room = device->block_ram_bytes / WINDOW_SHARE;
    if (count <= 0 || count > room / use->element->size)
        return;
    if (use->is_written && !stage->is_sequential &&
        (is_whole || !windows_are_apart(pipeline, origin, count)))
        return;
    double transfers = (1 + use->is_written) * ((double)count + device->latency_clocks);
    if (is_whole)
        transfers *= (stage->is_sequential ? 1 : device->modules) / pipeline->planned_trips;
    double clocks = transfers + use->executions / device->costs.ram_ports;
    if (clocks < best->clocks)
        *best = (struct choice){ is_whole, origin, count, clocks };
}

static void add_window(struct stage *stage, const struct use *use, struct choice choice)
{
    const struct var *pointer = use->buffer->pointer;
    bool is_whole = choice.is_whole;
    struct window window = { use->buffer,
                             var_new(arena_printf("%s_window", pointer->name),
                                     type_array(use->element, choice.count)),
                             poly_to_expr(choice.origin, type_index()) };
    window.array->address_taken = true;
    window.array->align = use->buffer->is_uniform ? 0 : WIDEST_BYTES;
    struct srcloc loc = ((struct access *)use->accesses->pdata[0])->stmt->loc;
    block_append(stage->before, stmt_declare(loc, window.array));
    stmt_map(stage->body, into_window, &window);
    block_insert(is_whole ? stage->before : stage->body,
                 is_whole ? stage->before->children->len : 0, transfer(loc, &window, false));
    if (use->is_written)
        block_append(is_whole ? stage->after : stage->body, transfer(loc, &window, true));
}

static GHashTable *own_uses(const struct pipeline *pipeline, const struct region *region)
{
    GHashTable *uses = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct var, var, pipeline->own) {
        bool is_set = g_hash_table_contains(region->assigned, var);
        FOR_EACH(struct access, access, region->accesses)
            is_set |= access->is_write && access->address.object == var;
        if (stmt_mentions(region->tree, var))
            g_hash_table_insert(uses, var, GINT_TO_POINTER(is_set));
    }
    return uses;
}

void stage_build(const struct pipeline *pipeline, struct stage *stage)
{
    const struct stmt *source = pipeline->loop;
    struct stmt *part = stmt_block(source->loc);
    for (guint at = stage->from; at < stage->to; at++)
        if (block_at(source->body, at)->kind != STMT_DECLARE)
            block_append(part, block_at(source->body, at));
    stage->before = stmt_block(source->loc);
    stage->body = stmt_clone(part);
    stage->after = stmt_block(source->loc);

    /* The counter's bounds, in terms that a kernel has. */
    struct expr *lower =
        source->lower->kind == EXPR_INT ? source->lower : expr_var(pipeline->lower);
    struct expr *span = expr_cast(lower->type, expr_var(pipeline->trips));
    struct expr *upper =
        source->upper->kind == EXPR_INT
            ? source->upper
            : expr_binary(OP_ADD, lower, expr_binary_int(OP_MUL, span, source->step));
    struct stmt *loop = stmt_for(source->loc, source->var, lower, upper, source->step, stage->body);
    g_autoptr(Region) region = region_new(loop);
    stage->uses = own_uses(pipeline, region);
    FOR_EACH(struct buffer, buffer, pipeline->buffers) {
        struct use use = use_of(pipeline, region, buffer);
        struct choice choice = { .clocks = use.clocks };
        bool may_copy = use.accesses->len && !buffer->is_aliased;
        if (may_copy)
            consider(pipeline, stage, &use, true, &choice);
        if (may_copy && stmt_contains_loop(part))
            consider(pipeline, stage, &use, false, &choice);
        if (choice.count)
            add_window(stage, &use, choice);
        g_ptr_array_unref(use.accesses);
    }
    stage_estimate(pipeline, stage, loop);
}
