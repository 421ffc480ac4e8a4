#include "compiler/plan/copies.h"

#include "compiler/analysis/summary.h"

/* The stack of a thread of the user's may be small. */
enum { MAX_PRIVATE_BYTES = 1 << 20, MAX_PRIVATE_BYTES_IN_THREADS = 1 << 15 };

struct var *private_copy(const struct var *var)
{
    struct var *copy = var_copy(var);
    copy->storage = STORAGE_LOCAL;
    copy->has_range = copy->is_const = false;
    copy->constant = NULL;
    copy->initial = NULL;
    copy->unit = NULL;
    return copy;
}

struct expr *own_variable(struct pieces *pieces, struct var *var, struct expr *initial)
{
    struct var *own = private_copy(var);
    stmt_substitute(pieces->loop->body, var, expr_var(own));
    block_append(pieces->start, stmt_declare(pieces->start->loc, own));
    if (initial)
        block_append(pieces->start, stmt_assign(pieces->start->loc, expr_var(own), initial));
    return expr_var(own);
}

struct expr *zero_of(struct type *type)
{
    return expr_cast(type, expr_int(type_int(), 0));
}

/* Partial results may overflow where the whole does not, so they are joined modulo the width. */
struct stmt *join_partial(struct srcloc loc, enum op op, struct expr *shared, struct expr *own)
{
    struct type *type = op == OP_MIN || op == OP_MAX
                            ? own->type
                            : type_integer(MAX((int)own->type->size, 4), false);
    return stmt_assign(loc, shared, expr_binary(op, expr_cast(type, shared), expr_cast(type, own)));
}

static struct poly *bytes_of(const struct private_object *object)
{
    return bounds_extent(object->bytes);
}

static struct expr *first_element(struct expr *base, const struct private_object *object,
                                  struct type *element)
{
    struct expr *bytes = expr_advance(expr_cast(type_pointer(type_byte()), base),
                                      poly_to_expr(object->bytes.low, type_index()));
    return expr_cast(type_pointer(element), bytes);
}

enum { LINE_BYTES = 64, MAX_SLOT_BYTES_IN_ALL = 1 << 29 };

/* A slot starts with a link to the next free one. */
struct slot {
    struct expr *start;
    struct expr *bytes; /* that are given out so far */
};

static struct poly *room_for(const struct private_object *object)
{
    return object->var ? poly_constant(object->var->type->size) : bytes_of(object);
}

static struct expr *array_in_slot(struct pieces *pieces, const struct private_object *object,
                                  struct slot *slot)
{
    struct expr *offset = slot->bytes, *room = poly_to_expr(room_for(object), type_index());
    if (!object->var)
        offset = expr_binary(OP_SUB, offset, poly_to_expr(object->bytes.low, type_index()));
    room = expr_binary_int(OP_AND, expr_binary_int(OP_ADD, room, LINE_BYTES), -LINE_BYTES);
    slot->bytes = expr_binary(OP_ADD, slot->bytes, room);
    struct var *var = object->var ? object->var : object->base->var;
    struct expr *base = object->var ? expr_address(expr_var(var)) : object->base;
    struct expr *own = block_let(pieces->start, var->name,
                                 expr_cast(base->type, expr_advance(slot->start, offset)));
    own->var->is_hoisted = true;
    pointsto_adopt(own->var, base);
    stmt_substitute(pieces->loop->body, var, object->var ? expr_deref(own) : own);
    return own;
}

/* Returns the base of the piece's own array. */
static struct expr *own_array(struct pieces *pieces, const struct private_object *object)
{
    struct srcloc loc = pieces->start->loc;
    if (object->var) {
        struct expr *own = own_variable(pieces, object->var, NULL);
        if (object->op == OP_NONE)
            g_ptr_array_add(pieces->scratch, own->var);
        return expr_address(own);
    }
    struct var *buffer = var_new(object->base->var->name, type_array(type_byte(), -1));
    struct stmt *declaration = stmt_declare(loc, buffer);
    int64_t bytes;
    if (poly_is_constant(bytes_of(object), &bytes))
        buffer->type = type_array(type_byte(), MAX(bytes, 1));
    else
        declaration->value = poly_to_expr(bytes_of(object), type_index());
    buffer->align = 64;
    pointsto_stand_in(buffer, object->base);
    block_append(pieces->start, declaration);
    struct expr *start = expr_address(expr_index(
        expr_var(buffer), poly_to_expr(poly_scale(object->bytes.low, -1), type_index())));
    struct expr *own = block_let(pieces->start, buffer->name, expr_cast(object->base->type, start));
    pointsto_adopt(own->var, start);
    stmt_replace(pieces->loop->body, object->base, own);
    return own;
}

static void merge_array(struct pieces *pieces, const struct private_object *object,
                        struct expr *copy, struct stmt *merges)
{
    struct srcloc loc = merges->loc;
    struct type *element = object->element ? object->element : type_byte();
    struct expr *at = expr_var(var_new("at", type_index()));
    struct expr *own = expr_index(first_element(copy, object, element), at);
    struct expr *shared = expr_index(first_element(object->base, object, element), at);
    struct expr *count =
        expr_binary_int(OP_DIV, poly_to_expr(bytes_of(object), type_index()), element->size);
    struct stmt *sweep =
        stmt_for(loc, at->var, zero_of(type_index()), count, 1, stmt_assign(loc, shared, own));
    if (object->is_dead || (object->op == OP_NONE && object->var && object->var->sole_user &&
                            object->var->sole_user == pieces->loop->origin))
        return;
    if (object->op == OP_NONE) {
        struct expr *is_last =
            expr_binary(OP_EQ, expr_var(pieces->parallel->end), pieces->parallel->upper);
        block_append(pieces->finish, stmt_if(loc, is_last, sweep, NULL));
        return;
    }
    sweep->body->children->pdata[0] = stmt_assign(loc, own, zero_of(element));
    block_append(pieces->start, stmt_clone(sweep));
    sweep->body->children->pdata[0] =
        stmt_if(loc, own, join_partial(loc, object->op, shared, own), NULL);
    block_append(merges, sweep);
}

static struct poly *total_room(const struct independence *independence)
{
    struct poly *total = poly_constant(0);
    FOR_EACH(struct private_object, object, independence->private_objects)
        total = poly_add(total, room_for(object));
    return total;
}

int64_t copies_stack_room(const struct plan *plan)
{
    if (plan->target->scratchpad_bytes)
        return plan->target->scratchpad_bytes;
    return program_habits()->starts_threads ? MAX_PRIVATE_BYTES_IN_THREADS : MAX_PRIVATE_BYTES;
}

bool copies_are_large(const struct plan *plan, const struct independence *independence)
{
    enum { UNKNOWN_SIZE = 2048 };
    struct poly *total = total_room(independence);
    return total && !plan->target->scratchpad_bytes && !plan->options->check_claims &&
           poly_range(total).high > copies_stack_room(plan) &&
           poly_likely_value(total, UNKNOWN_SIZE) * (poly_is_constant(total, NULL) ? 1 : 2) >
               (double)copies_stack_room(plan);
}

bool copies_require_room(const struct plan *plan, const struct independence *independence)
{
    FOR_EACH(struct private_object, object, independence->private_objects)
        if ((object->var && object->var->type->size <= 0) ||
            !guard_require(independence->guard,
                           condition_nonnegative(poly_plus(bytes_of(object), -1))))
            return false;
    int64_t limit = copies_are_large(plan, independence)
                        ? MAX_SLOT_BYTES_IN_ALL / MAX(plan->target->cores, 1)
                        : copies_stack_room(plan);
    return guard_require(
        independence->guard,
        condition_nonnegative(poly_plus(poly_scale(total_room(independence), -1), limit)));
}

static struct expr *link_of(struct expr *slot)
{
    return expr_deref(expr_cast(type_pointer(slot->type), slot));
}

/* Moves a slot from the head of the free list, or to it. */
static void relink(struct stmt *block, struct expr *lock, struct expr *head, struct expr *slot,
                   bool takes)
{
    struct srcloc loc = block->loc;
    if (lock)
        block_append(block, stmt_evaluate(loc, NULL, PRIMITIVE(type_void(), "weft_lock", lock)));
    block_append(block, stmt_assign(loc, takes ? slot : link_of(slot), head));
    block_append(block, stmt_assign(loc, head, takes ? link_of(slot) : slot));
    if (lock)
        block_append(block, stmt_evaluate(loc, NULL, PRIMITIVE(type_void(), "weft_unlock", lock)));
}

/* Makes a slot for each thread, around the parallel statement. */
static void provide_slots(struct pieces *pieces, struct slot slot, struct stmt *plain)
{
    struct srcloc loc = pieces->whole->loc;
    struct stmt *whole = pieces->whole, *fast = stmt_block(loc), *take = stmt_block(loc);
    struct type *pointer = slot.start->type;
    struct expr *threads =
        expr_cast(type_int64(), expr_primitive(type_int(), "weft_threads", 0, NULL));
    struct expr *bytes = block_let(
        whole, "bytes", expr_binary(OP_MUL, threads, expr_cast(type_int64(), slot.bytes)));
    struct expr *block = block_let(whole, "slots", expr_int(pointer, 0));
    struct expr *taken = PRIMITIVE(pointer, "weft_scratch_take", expr_cast(type_index(), bytes));
    block_append(whole, stmt_if(loc, expr_binary_int(OP_LE, bytes, type_max(type_index())),
                                stmt_evaluate(loc, block, taken), NULL));
    block_append(whole, stmt_if(loc, block, fast, plain));

    struct expr *lock = block_let(fast, "lock", expr_int(type_int64(), 0));
    lock->var->address_taken = true;
    lock->var->align = 8;
    struct expr *head = block_let(fast, "free_slots", expr_int(pointer, 0));
    struct stmt *fill = stmt_for(loc, var_new("slot", type_int64()), zero_of(type_int64()),
                                 block_let(fast, "threads", threads), 1, NULL);
    struct expr *offset =
        expr_binary(OP_MUL, expr_cast(type_index(), expr_var(fill->var)), slot.bytes);
    relink(fill->body, NULL, head, expr_advance(block, offset), false);
    block_append(fast, fill);
    block_append(fast, pieces->parallel);
    block_append(fast,
                 stmt_evaluate(loc, NULL, PRIMITIVE(type_void(), "weft_scratch_give", block)));

    block_insert(pieces->start, 0, stmt_declare(loc, slot.start->var));
    block_insert(pieces->start, 1, take);
    relink(take, expr_address(lock), head, slot.start, true);
    relink(pieces->start, expr_address(lock), head, slot.start, false);
}

void copies_make(struct pieces *pieces, const struct independence *independence,
                 struct stmt *merges, struct stmt *plain)
{
    struct slot slot = { expr_var(var_new("slot", type_pointer(type_byte()))),
                         expr_int(type_index(), LINE_BYTES) };
    FOR_EACH(struct private_object, object, independence->private_objects)
        merge_array(pieces, object,
                    plain ? array_in_slot(pieces, object, &slot) : own_array(pieces, object),
                    merges);
    block_append(pieces->start, pieces->work);
    block_append(pieces->start, pieces->finish);
    if (merges->children->len)
        block_append(pieces->start, stmt_ordered(merges->loc, merges, true));
    if (plain)
        provide_slots(pieces, slot, plain);
    else
        block_append(pieces->whole, pieces->parallel);
}
