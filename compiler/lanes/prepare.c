#include "compiler/analysis/library.h"
#include "compiler/lanes/nest.h"
#include "compiler/plan/cost.h"

enum { MAX_UNROLLED_WEIGHT = 900, MAX_COPIED_BYTES = 256, MAX_SPELLED_BYTES = 4096 };

const char LANES_LEAST[] = "least", LANES_MOST[] = "most";

int64_t loop_constant_trips(const struct stmt *loop)
{
    int64_t distance;
    if (loop->kind != STMT_FOR || loop->lower->kind != EXPR_INT || loop->upper->kind != EXPR_INT ||
        (!loop->var->type->is_signed && (loop->lower->value < 0 || loop->upper->value < 0)) ||
        __builtin_sub_overflow(loop->upper->value, loop->lower->value, &distance))
        return -1;
    return distance > 0 ? (distance - 1) / loop->step + 1 : 0;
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

/* An outer loop is tried even where its inner loops stay, because their bounds may be its counter.
 */
void prepare_unroll(struct stmt *tree, int most)
{
    FOR_EACH_STMT(child, tree)
        prepare_unroll(child, most);
    int64_t trips = loop_constant_trips(tree);
    if (trips < 0 || trips > most || tree->claim != CLAIM_NONE ||
        trips * stmt_weight(tree->body) > MAX_UNROLLED_WEIGHT)
        return;
    struct stmt *copies = stmt_block(tree->loc);
    for (int64_t trip = 0; trip < trips; trip++) {
        struct stmt *copy = stmt_clone(tree->body);
        stmt_substitute(copy, tree->var, expr_binary_int(OP_ADD, tree->lower, trip * tree->step));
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

/* for (j = i - r; j < i + r; j++) counts its trips instead, which all lanes share. */
static bool count_trips(struct nest *nest, struct stmt *loop)
{
    struct type *type = loop->var->type;
    struct poly *distance =
        poly_sub(poly_from_expr(loop->upper, NULL), poly_from_expr(loop->lower, NULL));
    if (!distance || nest_poly_varies(nest, distance))
        return false;
    if (!type->is_signed && poly_range(distance).low < 0)
        return false;
    struct var *trip = var_new("trip", type);
    stmt_substitute(loop->body, loop->var, expr_binary(OP_ADD, loop->lower, expr_var(trip)));
    loop->var = trip;
    loop->lower = expr_int(type, 0);
    loop->upper = poly_to_expr(distance, type);
    return true;
}

/* One counter covers the ranges of all lanes, and each lane takes part within its own. */
static void share_counter(struct nest *nest, struct stmt *block)
{
    struct stmt *loop = stmt_detach(block);
    struct expr *counter = expr_var(loop->var), *inside = expr_int(type_int(), 1);
    /* The new bounds must be priced as the old ones were. */
    struct expr *trips =
        expr_int(counter->type, (int64_t)MIN(cost_trips(loop) * (double)loop->step, INT32_MAX));
    int64_t start = nest_varies(nest, loop->lower) ? 0 : (int64_t)likely_value(loop->lower, 0);
    if (nest_varies(nest, loop->lower)) {
        struct expr *first = block_let(block, "first", loop->lower);
        loop->lower = block_let(block, "least", PRIMITIVE(first->type, LANES_LEAST, first));
        inside = expr_binary(OP_GE, counter, first);
    }
    if (nest_varies(nest, loop->upper)) {
        struct expr *end = block_let(block, "end", loop->upper);
        loop->upper = block_let(block, "most", PRIMITIVE(end->type, LANES_MOST, end));
        loop->upper->var->likely = expr_int(trips->type, start + trips->value);
        if (loop->lower->kind == EXPR_VAR && inside->kind != EXPR_INT)
            loop->lower->var->likely = expr_int(trips->type, 0);
        inside = expr_binary(OP_LOGICAL_AND, inside, expr_binary(OP_LT, counter, end));
    }
    struct stmt *body = loop->body;
    loop->body = stmt_block(loop->loc);
    block_append(loop->body, stmt_if(loop->loc, inside, body, NULL));
    block_append(block, loop);
}

/* Each lane has a counter of its own. */
static void count_apart(struct stmt *block)
{
    struct stmt *loop = stmt_detach(block), *body = loop->body;
    struct expr *counter = block_let(block, loop->var->name, loop->lower);
    struct expr *end = block_let(block, "end", loop->upper);
    stmt_substitute(body, loop->var, counter);
    struct stmt *repeat = stmt_while(loop->loc, expr_binary(OP_LT, counter, end), NULL);
    stmt_redirect_jumps(body, loop, repeat);
    block_append(repeat->body, body);
    block_append(repeat->body,
                 stmt_assign(loop->loc, counter, expr_binary_int(OP_ADD, counter, loop->step)));
    block_append(block, repeat);
}

/* Whether neighbouring lanes have neighbouring values. */
static bool follows_counter(const struct nest *nest, struct expr *expr)
{
    if (!nest_varies(nest, expr))
        return true;
    if (expr->kind == EXPR_VAR)
        return nest_is_counter(nest, expr->var);
    if (expr->kind != EXPR_CAST && expr->kind != EXPR_SELECT && expr->op != OP_ADD &&
        expr->op != OP_SUB && expr->op != OP_MIN && expr->op != OP_MAX)
        return false;
    for (int i = expr->kind == EXPR_SELECT; i < expr->count; i++)
        if (!follows_counter(nest, expr->operands[i]))
            return false;
    return true;
}

static bool rewrite_bounds(struct stmt *stmt, void *data)
{
    struct nest *nest = data;
    if (stmt->kind != STMT_FOR)
        return false;
    bool lower_varies = nest_varies(nest, stmt->lower);
    if (!lower_varies && !nest_varies(nest, stmt->upper))
        return false;
    if (lower_varies && count_trips(nest, stmt))
        return true;
    if (!lower_varies || (stmt->step == 1 && follows_counter(nest, stmt->lower)))
        share_counter(nest, stmt);
    else
        count_apart(stmt);
    return true;
}

bool prepare_bounds(struct nest *nest)
{
    return stmt_any(nest->body, rewrite_bounds, nest);
}

struct type *type_for_range(struct range range, int bytes, struct type *widest)
{
    for (; bytes < widest->size; bytes *= 2) {
        /* Signed lanes have more instructions, but bytes are mostly unsigned. */
        struct type *first = type_integer(bytes, bytes > 1);
        struct type *second = type_integer(bytes, bytes == 1);
        if (!widest->is_signed && range.low < 0)
            break;
        if (range_fits(range, first))
            return first;
        if (range_fits(range, second))
            return second;
    }
    return widest;
}

/* Ranges come from running the body on intervals. A variable's range only grows until it is
 * declared again, so it covers whichever way branches and jumps go. */
struct intervals {
    GHashTable *held;   /* variable -> struct range: all that it ever holds */
    GHashTable *fresh;  /* variables not assigned since their declaration */
    GPtrArray *changes; /* the variables whose ranges grew, in order */
    int budget;
};

static void set_range(struct var *var, struct range range)
{
    var->has_range = true;
    var->low = range.low;
    var->high = range.high;
}

static void admit(struct intervals *intervals, struct var *var, struct range range)
{
    struct range *held = g_hash_table_lookup(intervals->held, var);
    if (!held)
        return;
    if (g_hash_table_remove(intervals->fresh, var)) {
        set_range(var, range);
    } else if (range.low < var->low || range.high > var->high) {
        set_range(var, range_union(range, (struct range){ var->low, var->high }));
    } else {
        return;
    }
    g_ptr_array_add(intervals->changes, var);
    *held = range_union(*held, range);
}

static void run_on_intervals(struct intervals *intervals, struct stmt *stmt);

static void run_loop_on_intervals(struct intervals *intervals, struct stmt *loop)
{
    enum { MAX_FOLLOWED_TRIPS = 64 };
    g_autoptr(GHashTable) own = stmt_declared_vars(loop);
    int64_t trips = loop_constant_trips(loop);
    bool is_short = trips > 0 && trips <= MAX_FOLLOWED_TRIPS;
    for (int64_t trip = 0; trip != trips || !is_short; trip++) {
        guint mark = intervals->changes->len;
        run_on_intervals(intervals, loop->body);
        bool settled = true, gives_up = intervals->budget < 0 || (!is_short && trip > 0);
        for (guint i = mark, end = intervals->changes->len; i < end; i++) {
            struct var *var = intervals->changes->pdata[i];
            if (g_hash_table_contains(own, var))
                continue;
            settled = false;
            if (gives_up)
                admit(intervals, var, range_of_type(var->type));
        }
        if (settled)
            return;
    }
}

static void track(struct intervals *intervals, struct var *var)
{
    if (var->type->kind != TYPE_INT || !var_is_register(var))
        return;
    if (!var->has_range && !g_hash_table_contains(intervals->held, var)) {
        struct range nothing = { INT64_MAX, INT64_MIN };
        g_hash_table_insert(intervals->held, var, arena_copy(&nothing, sizeof nothing));
    }
    if (g_hash_table_contains(intervals->held, var)) {
        set_range(var, (struct range){ 0, 0 });
        g_hash_table_add(intervals->fresh, var);
    }
}

static void track_counter(struct intervals *intervals, struct stmt *loop)
{
    struct range lower = range_of_expr(loop->lower), upper = range_of_expr(loop->upper);
    struct range range = { lower.low, upper.high - (upper.high != INT64_MAX) };
    bool is_ordered = loop->var->type->is_signed || (lower.low >= 0 && upper.low >= 0);
    track(intervals, loop->var);
    admit(intervals, loop->var,
          is_ordered && range.low <= range.high ? range : range_of_type(loop->var->type));
}

static void run_on_intervals(struct intervals *intervals, struct stmt *stmt)
{
    intervals->budget--;
    if (stmt->kind == STMT_DECLARE)
        track(intervals, stmt->var);
    if (stmt->kind == STMT_FOR)
        track_counter(intervals, stmt);
    if (stmt->target && stmt->target->kind == EXPR_VAR)
        admit(intervals, stmt->target->var, range_of_expr(stmt->value));
    if (stmt_is_loop(stmt)) {
        run_loop_on_intervals(intervals, stmt);
        return;
    }
    FOR_EACH_STMT(child, stmt)
        run_on_intervals(intervals, child);
}

static bool note_long_variable(struct stmt *stmt, void *data)
{
    struct nest *nest = data;
    struct expr *var = stmt->kind == STMT_DECLARE ? expr_var(stmt->var) : NULL;
    if (var && var->type->kind == TYPE_INT && nest_varies(nest, var) &&
        type_for_range(range_of_expr(var), 4, var->type)->size == 8)
        nest->widest = 8;
    return false;
}

void prepare_ranges(struct nest *nest)
{
    enum { BUDGET = 4000 };
    g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) fresh = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    struct intervals intervals = { held, fresh, changes, BUDGET };
    track_counter(&intervals, nest->loop);
    if (nest->inner)
        track_counter(&intervals, nest->inner);
    run_on_intervals(&intervals, nest->body);
    FOR_EACH(struct var, var, changes)
        set_range(var, *(struct range *)g_hash_table_lookup(held, var));
    stmt_any(nest->body, note_long_variable, nest);
}
