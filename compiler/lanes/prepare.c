#include "compiler/analysis/library.h"
#include "compiler/lanes/nest.h"
#include "compiler/plan/cost.h"

enum { MAX_UNROLLED_WEIGHT = 900, MAX_COPIED_BYTES = 256, MAX_SPELLED_BYTES = 4096 };

int64_t loop_constant_trips(const struct stmt *loop)
{
    int64_t distance;
    if (loop->kind != STMT_FOR || loop->lower->kind != EXPR_INT || loop->upper->kind != EXPR_INT ||
        (!loop->var->type->is_signed && (loop->lower->value < 0 || loop->upper->value < 0)) ||
        __builtin_sub_overflow(loop->upper->value, loop->lower->value, &distance))
        return -1;
    return distance > 0 ? (distance - 1) / loop->step + 1 : 0;
}

struct poly *loop_distance(const struct stmt *loop)
{
    struct poly *distance =
        poly_sub(poly_from_expr(loop->upper, NULL), poly_from_expr(loop->lower, NULL));
    return loop->var->type->is_signed || poly_range(distance).low >= 0 ? distance : NULL;
}

void loop_count_from_zero(struct stmt *loop)
{
    struct var *trip = var_new("trip", loop->var->type);
    loop->upper = poly_to_expr(loop_distance(loop), trip->type);
    stmt_substitute(loop->body, loop->var, expr_binary(OP_ADD, loop->lower, expr_var(trip)));
    loop->var = trip;
    loop->lower = expr_int(trip->type, 0);
}

void prepare_windows(struct stmt *tree, const struct var *counter)
{
    struct poly *distance =
        tree->kind == STMT_FOR && expr_mentions(tree->lower, counter) ? loop_distance(tree) : NULL;
    if (distance && !poly_mentions(distance, counter))
        loop_count_from_zero(tree);
    FOR_EACH_STMT(child, tree)
        prepare_windows(child, counter);
}

struct stmt *loop_with_copied_body(const struct stmt *loop)
{
    struct stmt *copy = stmt_for(loop->loc, loop->var, loop->lower, loop->upper, loop->step,
                                 stmt_clone(loop->body));
    stmt_redirect_jumps(copy, loop, copy);
    return copy;
}

struct stmt *loop_only_child(const struct stmt *loop)
{
    const struct stmt *at = loop->body;
    while (at->kind == STMT_BLOCK && at->children->len == 1)
        at = block_at(at, 0);
    return at->kind == STMT_FOR ? (struct stmt *)at : NULL;
}

static struct stmt *body_at_trip(const struct stmt *loop, int64_t trip)
{
    struct stmt *copy = stmt_clone(loop->body);
    stmt_substitute(copy, loop->var, expr_binary_int(OP_ADD, loop->lower, trip * loop->step));
    return copy;
}

static bool is_bounded_by(struct stmt *stmt, void *counter)
{
    return stmt->kind == STMT_FOR &&
           (expr_mentions(stmt->lower, counter) || expr_mentions(stmt->upper, counter));
}

static bool is_uncounted_loop(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_is_loop(stmt) && loop_constant_trips(stmt) < 0;
}

void prepare_triangles(struct stmt *tree, int most)
{
    FOR_EACH_STMT(child, tree)
        prepare_triangles(child, most);
    int64_t trips = loop_constant_trips(tree);
    if (trips < 2 || trips > most || tree->claim != CLAIM_NONE || stmt_jumps_out(tree->body) ||
        trips * stmt_weight(tree->body) > 2 * MAX_UNROLLED_WEIGHT ||
        !stmt_any(tree->body, is_bounded_by, tree->var))
        return;
    struct stmt *copies = stmt_block(tree->loc);
    for (int64_t trip = 0; trip < trips; trip++)
        block_append(copies, body_at_trip(tree, trip));
    if (!stmt_any(copies, is_uncounted_loop, NULL))
        *tree = *copies;
}

/* An outer loop is tried even where its inner loops stay, because their bounds may be its counter.
 */
void prepare_unroll(struct stmt *tree, int most)
{
    FOR_EACH_STMT(child, tree)
        prepare_unroll(child, most);
    /* Beside library calls, unrolling saves little and makes much code. */
    enum { FEW_CALLS = 4 };
    int64_t trips = loop_constant_trips(tree), distance;
    if (trips < 0 && tree->kind == STMT_FOR && tree->step == 1 &&
        poly_is_constant(loop_distance(tree), &distance))
        trips = distance;
    if (trips > FEW_CALLS && stmt_any_expr(tree->body, expr_is_slow_call, NULL))
        return;
    if (trips < 0 || trips > most || tree->claim != CLAIM_NONE ||
        trips * stmt_weight(tree->body) > MAX_UNROLLED_WEIGHT)
        return;
    struct stmt *copies = stmt_block(tree->loc);
    for (int64_t trip = 0; trip < trips; trip++) {
        struct stmt *copy = body_at_trip(tree, trip);
        prepare_unroll(copy, most);
        block_append(copies, copy);
        if (stmt_contains_loop(copy) || stmt_weight(copies) > 2 * MAX_UNROLLED_WEIGHT)
            return;
    }
    *tree = *copies;
}

/* The store that a block ends in, unless a jump may pass it. */
static struct stmt *last_store(struct stmt *block)
{
    struct stmt *last = block;
    while (last->kind == STMT_BLOCK && last->children->len && !stmt_jumps_to(last, last))
        last = block_last(last);
    bool is_store = last->kind == STMT_ASSIGN && !expr_is_register(last->target);
    return is_store && type_is_scalar(last->target->type) ? last : NULL;
}

static bool is_all_of(const struct stmt *block, const struct stmt *stmt)
{
    return block == stmt ||
           (block->children && block->children->len == 1 && is_all_of(block_at(block, 0), stmt));
}

void prepare_merge_stores(struct stmt *tree)
{
    FOR_EACH_STMT(child, tree)
        prepare_merge_stores(child);
    struct stmt *then = tree->kind == STMT_IF ? last_store(tree->body) : NULL;
    struct stmt *otherwise = then ? last_store(tree->otherwise) : NULL;
    if (!otherwise || then->target != otherwise->target || stmt_jumps_to(tree, tree))
        return;
    struct expr *target = then->target;
    if (is_all_of(tree->body, then) && is_all_of(tree->otherwise, otherwise)) {
        *tree = *stmt_assign(tree->loc, target,
                             expr_select(tree->value, then->value, otherwise->value));
        return;
    }
    struct var *stored = var_new("stored", target->type);
    then->target = otherwise->target = expr_var(stored);
    struct stmt *branch = stmt_detach(tree);
    block_append(tree, stmt_declare(tree->loc, stored));
    block_append(tree, branch);
    block_append(tree, stmt_assign(tree->loc, target, expr_var(stored)));
}

static bool has_plain_parts(const struct type *type)
{
    if (type->kind == TYPE_ARRAY)
        return type->count > 0 && has_plain_parts(type->element);
    if (type->kind != TYPE_RECORD)
        return type_is_scalar(type);
    for (int i = 0; i < type->count; i++)
        if (type->is_union || type->fields[i].width_bits || !has_plain_parts(type->fields[i].type))
            return false;
    return true;
}

/* Reads go to `loads` and writes to `stores`, because a write may change where the source is. */
static void copy_parts(struct stmt *loads, struct stmt *stores, struct expr *target,
                       struct expr *source)
{
    const struct type *type = target->type;
    if (type_is_scalar(type))
        block_append(stores, stmt_assign(stores->loc, target, block_let(loads, "part", source)));
    for (int i = 0; type->kind == TYPE_ARRAY && i < type->count; i++) {
        struct expr *at = expr_int(type_index(), i);
        copy_parts(loads, stores, expr_index(target, at), expr_index(source, at));
    }
    for (int i = 0; type->kind == TYPE_RECORD && i < type->count; i++)
        copy_parts(loads, stores, expr_member(target, &type->fields[i]),
                   expr_member(source, &type->fields[i]));
}

static void note_load(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *found)
{
    *(bool *)found |= lvalue->kind != EXPR_VAR;
}

static void split_record_copy(struct stmt *stmt)
{
    struct type *type = stmt->target->type;
    bool target_may_move = false;
    expr_visit_address_reads(stmt->target, note_load, &target_may_move);
    if (type->size > MAX_COPIED_BYTES || stmt->value->type != type || target_may_move ||
        !expr_is_lvalue(stmt->value) || !has_plain_parts(type))
        return;
    struct stmt *copy = stmt_detach(stmt), *stores = stmt_block(copy->loc);
    copy_parts(stmt, stores, copy->target, copy->value);
    block_append(stmt, stores);
}

/* The scalar that a pointer leads to, whatever it was cast to; NULL for a record or void. */
static struct type *element_behind(struct expr *pointer)
{
    pointer = expr_uncast_pointer(pointer);
    struct type *type = type_innermost(pointer->type->element);
    return type_is_scalar(type) && type->kind != TYPE_BOOL && type->size <= 8 ? type : NULL;
}

/* A short memcpy, or a memset to zero, becomes a loop over the elements. */
static void spell_out_call(struct stmt *stmt)
{
    struct expr *bytes = library_byte_count(stmt);
    if (!bytes || bytes->kind != EXPR_INT || bytes->value <= 0 ||
        bytes->value > MAX_SPELLED_BYTES || stmt->target)
        return;
    struct expr *to = stmt->arguments->pdata[0], *from = stmt->arguments->pdata[1];
    bool copies = library_is_one_of(stmt->value->function, "memcpy");
    if (!copies && !(library_is_one_of(stmt->value->function, "memset") && expr_is_int(from, 0)))
        return;
    struct type *element = element_behind(to), *source = copies ? element_behind(from) : NULL;
    /* Bytes can be picked out of the body's own words, but not put into them. */
    bool splits_words = source && element && element->size == 1 && source->kind == TYPE_INT &&
                        address_of_pointer(to, NULL).object &&
                        address_of_pointer(from, NULL).object;
    if (source && (!element || (source->size > element->size && !splits_words)))
        element = source;
    if (!element || bytes->value % element->size)
        return;
    struct expr *at = expr_var(var_new("at", type_index()));
    struct type *pointer = type_pointer(type_integer((int)element->size, false));
    struct stmt *move = stmt_assign(stmt->loc, expr_index(expr_cast(pointer, to), at),
                                    copies ? expr_index(expr_cast(pointer, from), at) : from);
    *stmt = *stmt_for(stmt->loc, at->var, expr_int(at->type, 0),
                      expr_int(at->type, bytes->value / element->size), 1, move);
}

struct expr *expr_abs_operand(struct expr *expr)
{
    if (expr->op != OP_MAX || !expr->type->is_signed)
        return NULL;
    struct expr *x = expr->operands[0];
    return expr->operands[1] == expr_unary(OP_NEGATE, x) ? x : NULL;
}

/* The x of abs(x), x < 0 ? -x : x or a > b ? a - b : b - a. */
static struct expr *magnitude_operand(struct expr *expr)
{
    if (expr->type->kind != TYPE_INT || !expr->type->is_signed)
        return NULL;
    if (expr->kind == EXPR_CALL) {
        return library_is_one_of(expr->function, "abs labs llabs") ? expr->operands[0] : NULL;
    }
    struct expr *test = expr->kind == EXPR_SELECT ? expr->operands[0] : NULL;
    if (!test || test->op < OP_LT || test->op > OP_GE || test->operands[0]->type != expr->type)
        return NULL;
    struct poly *excess =
        poly_sub(poly_from_expr(test->operands[0], NULL), poly_from_expr(test->operands[1], NULL));
    bool is_greater = test->op == OP_GT || test->op == OP_GE;
    struct expr *above = expr->operands[is_greater ? 1 : 2];
    struct expr *below = expr->operands[is_greater ? 2 : 1];
    bool matches = excess && poly_equal(excess, poly_from_expr(above, NULL)) &&
                   poly_equal(poly_scale(excess, -1), poly_from_expr(below, NULL));
    return matches ? above : NULL;
}

static struct expr *spell_magnitude(struct expr *expr, void *data)
{
    struct expr *x = magnitude_operand(expr);
    if (!x)
        return NULL;
    x = expr_map(x, spell_magnitude, data);
    return expr_binary(OP_MAX, x, expr_unary(OP_NEGATE, x));
}

void prepare_statements(struct stmt *tree)
{
    if (tree->kind == STMT_ASSIGN && !type_is_scalar(tree->target->type))
        split_record_copy(tree);
    if (tree->kind == STMT_CALL)
        spell_out_call(tree);
    stmt_map_own(tree, spell_magnitude, NULL);
    FOR_EACH_STMT(child, tree)
        prepare_statements(child);
}

static struct expr *pick_from_word(struct expr *expr, void *own)
{
    if (expr->kind == EXPR_ADDRESS)
        return expr;
    if (expr->kind != EXPR_INDEX || expr->type->kind != TYPE_INT)
        return NULL;
    struct address address = address_of_lvalue(expr, NULL);
    struct type *word = address.object ? type_innermost(address.object->type) : NULL;
    int64_t at;
    if (!word || !g_hash_table_contains(own, address.object) || word->kind != TYPE_INT ||
        word->size <= expr->type->size || !poly_is_constant(address.offset, &at) || at < 0 ||
        at % expr->type->size)
        return NULL;
    struct expr *whole = expr_index(expr_cast(type_pointer(word), address.base),
                                    expr_int(type_index(), at / word->size));
    struct type *bits = type_integer((int)MAX(word->size, 4), false);
    return expr_cast(expr->type,
                     expr_binary_int(OP_SHR, expr_cast(bits, whole), 8 * (at % word->size)));
}

static bool pick_in_value(struct stmt *stmt, void *own)
{
    if (stmt->kind == STMT_ASSIGN)
        stmt->value = expr_map(stmt->value, pick_from_word, own);
    return false;
}

void prepare_narrow_reads(struct stmt *body)
{
    g_autoptr(GHashTable) own = stmt_declared_vars(body);
    stmt_any(body, pick_in_value, own);
}
