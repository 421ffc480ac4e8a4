/*     #pragma scm begin(a, 64, 0)         a_scm = weft_scm_begin(64 * sizeof *a);
 *     #pragma scm load(a, k, n)           origin = k; count = n; weft_scm_transfer(...);
 *     ... a[i] ...                   =>   ... a_scm[weft_scm_within(i - origin, count)] ...
 *     #pragma scm end(a)                  weft_scm_end(a_scm);
 */
#include "compiler/scratchpad/directives.h"

#include "compiler/front/scm_pragmas.h"
#include "compiler/ir/print.h"
#include "compiler/scratchpad/pages.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_RANK = 8, FIRST_NUMBER = 2 };

struct buffer {
    struct plan *plan;
    struct srcloc loc;
    struct expr *array; /* what its references subscript */
    const char *name;
    int rank;
    int levels; /* subscripts in the IR, which merges the dimensions of variable length */
    struct type *element;
    int64_t sizes[MAX_RANK], strides[MAX_RANK], bytes;
    int64_t lengths[MAX_RANK];      /* of the array; 0 where not known */
    struct expr *pitches[MAX_RANK]; /* bytes, in the array */

    struct expr *data;
    struct expr *origins[MAX_RANK], *counts[MAX_RANK]; /* of the block that it holds */
    bool is_loaded, is_stored;
    struct srcloc use; /* of the statement at hand */
};

#define REFUSE(buffer, loc, ...)                                                                   \
    (plan_refuse((buffer)->plan, loc, arena_printf(__VA_ARGS__)), false)

/* The call in a statement that stands for a directive; with a keyword of "", for any. */
static struct stmt *directive_in(const struct stmt *stmt, const char *keyword)
{
    struct stmt *last = stmt->kind == STMT_BLOCK ? block_last(stmt) : NULL;
    return last && stmt_calls_name_starting(last, SCM_DIRECTIVE_PREFIX) &&
                   g_str_has_suffix(last->value->function->name, keyword)
               ? last
               : NULL;
}

static struct expr *number(const struct stmt *call, int at)
{
    return call->arguments->pdata[FIRST_NUMBER + at];
}

static int number_count(const struct stmt *call)
{
    return (int)call->arguments->len - FIRST_NUMBER;
}

static struct expr *array_named_by(const struct stmt *call)
{
    struct expr *value = expr_uncast_pointer(call->arguments->pdata[1]);
    struct expr *first = value->kind == EXPR_ADDRESS ? value->operands[0] : NULL;
    return first && first->kind == EXPR_INDEX && expr_is_int(first->operands[1], 0)
               ? first->operands[0]
               : value;
}

static struct stmt *directive_for(const struct buffer *buffer, const struct stmt *stmt,
                                  const char *keyword)
{
    struct stmt *call = directive_in(stmt, keyword);
    return call && array_named_by(call) == buffer->array ? call : NULL;
}

static struct expr *text_pointer(const char *spelling)
{
    return expr_address(expr_deref(expr_string(type_array(type_byte(), -1), spelling)));
}

static void call_runtime(const struct buffer *buffer, struct stmt *block, struct expr *target,
                         const char *name, struct expr *const *arguments)
{
    struct function *callee = NULL;
    FOR_EACH(struct function, function, buffer->plan->program->functions)
        callee = g_str_equal(function->name, name) ? function : callee;
    if (!callee) {
        struct type *type = type_new(TYPE_FUNCTION);
        type->element = target ? type_pointer(type_void()) : type_void();
        callee = function_new(name, type);
        callee->symbol = name;
        g_ptr_array_add(buffer->plan->program->functions, callee);
    }
    struct stmt *call = stmt_new(STMT_CALL, block->loc);
    call->target = target;
    call->value = expr_function(callee);
    call->arguments = g_ptr_array_new();
    for (; *arguments; arguments++)
        g_ptr_array_add(call->arguments, *arguments);
    block_append(block, call);
}

#define CALL_RUNTIME(buffer, block, target, name, ...)                                             \
    call_runtime(buffer, block, target, name, (struct expr *[]){ __VA_ARGS__, NULL })

/* Gives `value`, after a test that it is in [0, limit). */
static struct expr *within(const struct buffer *buffer, struct expr *value, struct expr *limit,
                           const char *problem)
{
    return PRIMITIVE(
        type_int(), "weft_scm_within", value, limit,
        text_pointer(print_string_literal(buffer->use.file)), int_constant(buffer->use.line),
        text_pointer(print_string_literal(arena_printf("%s %s", buffer->name, problem))));
}

/* The place along a dimension of the buffer that an index of the array has. */
static struct expr *place_of(const struct buffer *buffer, int dimension, struct expr *index)
{
    struct expr *place =
        expr_binary(OP_SUB, expr_cast(type_int(), index), buffer->origins[dimension]);
    return buffer->strides[dimension] == 1 ? place
                                           : PRIMITIVE(type_int(), "weft_scm_steps", place,
                                                       int_constant(buffer->strides[dimension]));
}

static struct expr *buffer_element(const struct buffer *buffer, struct expr *const *places)
{
    struct expr *at = int_constant(0);
    for (int i = 0; i < buffer->rank; i++)
        at = expr_binary(OP_ADD, expr_binary_int(OP_MUL, at, buffer->sizes[i]), places[i]);
    return expr_index(expr_cast(type_pointer(buffer->element), buffer->data), at);
}

static bool read_shape(struct buffer *buffer, const struct stmt *begin)
{
    struct type *type = buffer->array->type;
    buffer->rank = number_count(begin) / 3;
    if (buffer->rank > MAX_RANK || !expr_is_lvalue(buffer->array) ||
        (type->kind != TYPE_ARRAY && type->kind != TYPE_POINTER))
        return REFUSE(buffer, buffer->loc, "%s is not an array or a pointer of up to %d dimensions",
                      buffer->name, MAX_RANK);
    int merged = 0;
    for (int i = 0; i < buffer->rank; i++) {
        struct expr *size = number(begin, i), *stride = number(begin, buffer->rank + i);
        if (size->kind != EXPR_INT || size->value <= 0 || stride->kind != EXPR_INT ||
            stride->value < 0)
            return REFUSE(buffer, buffer->loc,
                          "scm begin needs constants: sizes above 0, and strides of 0 or more");
        buffer->sizes[i] = size->value;
        buffer->strides[i] = MAX(stride->value, 1);
        buffer->pitches[i] = number(begin, 2 * buffer->rank + i);
        merged += buffer->pitches[i]->kind != EXPR_INT;
    }
    for (int i = merged; i < buffer->rank; i++, type = type->element) {
        if (i > merged && type->kind != TYPE_ARRAY)
            return REFUSE(buffer, buffer->loc, "the rows of %s are not parts of one array",
                          buffer->name);
        if (type->kind == TYPE_ARRAY && (i > merged || merged == 0))
            buffer->lengths[i] = MAX(type->count, 0);
    }
    buffer->levels = buffer->rank - merged;
    buffer->element = type;
    if (buffer->levels == 0 || type->size <= 0)
        return REFUSE(buffer, buffer->loc, "the elements of %s have no constant size",
                      buffer->name);
    buffer->bytes = type->size;
    for (int i = 0; i < buffer->rank; i++) {
        if (buffer->sizes[i] > INT32_MAX / buffer->bytes ||
            (buffer->sizes[i] - 1) * buffer->strides[i] > INT32_MAX / type->size)
            return REFUSE(buffer, buffer->loc, "the block of %s spans 2 GB or more", buffer->name);
        buffer->bytes *= buffer->sizes[i];
    }
    return true;
}

static bool lies_in(const struct buffer *buffer, const struct expr *lvalue)
{
    while (lvalue != buffer->array &&
           (lvalue->kind == EXPR_MEMBER ||
            (lvalue->kind == EXPR_INDEX && (lvalue->operands[0]->type->kind == TYPE_ARRAY ||
                                            lvalue->operands[0] == buffer->array))))
        lvalue = lvalue->operands[0];
    return lvalue == buffer->array;
}

static struct expr *redirect(struct expr *expr, void *data)
{
    struct buffer *buffer = data;
    if (expr == buffer->array ||
        (expr->kind == EXPR_ADDRESS && lies_in(buffer, expr->operands[0]))) {
        plan_refuse(buffer->plan, buffer->use,
                    arena_printf("%s is in the SCM since line %d, so only its elements may be used",
                                 buffer->name, buffer->loc.line));
        return expr;
    }
    struct expr *indexes[MAX_RANK], *part = expr;
    int first = buffer->rank - buffer->levels;
    for (int i = buffer->rank - 1; i >= first; i--, part = part->operands[0]) {
        if (part->kind != EXPR_INDEX)
            return NULL;
        indexes[i] = part->operands[1];
    }
    if (part != buffer->array)
        return NULL;
    directives_split_subscript(indexes[first], buffer->pitches, first, indexes);
    for (int i = 0; i < buffer->rank; i++)
        indexes[i] = within(buffer, place_of(buffer, i, expr_map(indexes[i], redirect, buffer)),
                            buffer->counts[i], "is used outside the block that is in the SCM");
    return buffer_element(buffer, indexes);
}

/* The indexes and sizes of a load or a store. */
struct block_of_array {
    struct expr *indexes[MAX_RANK], *counts[MAX_RANK];
};

static bool check_constants(struct buffer *buffer, const struct stmt *call, int dimension)
{
    struct expr *index = number(call, dimension), *count = number(call, buffer->rank + dimension);
    if (count->kind == EXPR_INT && (count->value < 0 || count->value > buffer->sizes[dimension]))
        return REFUSE(buffer, call->loc,
                      "a size of %" PRId64 " does not fit the %" PRId64 " that line %d gives %s",
                      count->value, buffer->sizes[dimension], buffer->loc.line, buffer->name);
    int64_t length = buffer->lengths[dimension];
    int64_t reach = count->kind == EXPR_INT ? (count->value - 1) * buffer->strides[dimension] : 0;
    if (length > 0 && index->kind == EXPR_INT &&
        (index->value < 0 || index->value + reach >= length))
        return REFUSE(buffer, call->loc, "the block lies outside %s", buffer->name);
    return true;
}

/* Evaluates them into variables of `block`. */
static bool read_block(struct buffer *buffer, const struct stmt *call, struct stmt *block,
                       struct block_of_array *result)
{
    if (number_count(call) != 2 * buffer->rank)
        return REFUSE(buffer, call->loc, "line %d gives %s %d dimensions", buffer->loc.line,
                      buffer->name, buffer->rank);
    buffer->use = call->loc;
    for (int i = 0; i < buffer->rank; i++) {
        if (!check_constants(buffer, call, i))
            return false;
        struct expr *index = expr_map(number(call, i), redirect, buffer);
        struct expr *count = expr_map(number(call, buffer->rank + i), redirect, buffer);
        if (count->kind != EXPR_INT)
            count = block_let(block, "count",
                              within(buffer, count, int_constant(buffer->sizes[i] + 1),
                                     "has a block that is larger than its buffer"));
        if (buffer->lengths[i] > 0) {
            struct expr *reach =
                expr_binary_int(OP_MUL, expr_binary_int(OP_SUB, count, 1), buffer->strides[i]);
            index =
                within(buffer, index, expr_binary(OP_SUB, int_constant(buffer->lengths[i]), reach),
                       "has a block that lies outside it");
        }
        result->indexes[i] = block_let(block, "index", index);
        result->counts[i] = count;
    }
    return true;
}

static void hold(const struct buffer *buffer, struct stmt *block, const struct block_of_array *held)
{
    for (int i = 0; i < buffer->rank; i++) {
        block_append(block, stmt_assign(block->loc, buffer->origins[i], held->indexes[i]));
        block_append(block, stmt_assign(block->loc, buffer->counts[i], held->counts[i]));
    }
}

/* The runtime moves rows of a run of bytes; further dimensions take loops. */
static void transfer(const struct buffer *buffer, struct stmt *block,
                     const struct block_of_array *moved, bool is_store)
{
    int last = buffer->rank - 1, across = buffer->strides[last] == 1 ? last - 1 : last;
    struct expr *places[MAX_RANK], *offset = int_constant(0);
    for (int i = 0; i < buffer->rank; i++) {
        struct expr *index = moved->indexes[i];
        struct expr *room = expr_binary(OP_SUB, buffer->counts[i], moved->counts[i]);
        places[i] =
            !is_store ? int_constant(0)
                      : within(buffer, place_of(buffer, i, index), expr_binary_int(OP_ADD, room, 1),
                               "is stored from outside the block that is in the SCM");
        if (i < across) {
            struct var *at = var_new("part", type_int());
            struct stmt *loop =
                stmt_for(block->loc, at, int_constant(0), moved->counts[i], 1, NULL);
            block_append(block, loop);
            block = loop->body;
            places[i] = expr_binary(OP_ADD, places[i], expr_var(at));
            index = expr_binary(OP_ADD, index,
                                expr_binary_int(OP_MUL, expr_var(at), buffer->strides[i]));
        }
        offset = expr_binary(OP_ADD, offset, expr_binary(OP_MUL, index, buffer->pitches[i]));
    }
    int64_t size = buffer->element->size;
    struct expr *zero = int_constant(0), *start = expr_address(expr_deref(buffer->array));
    const char *label =
        arena_printf("%s \"\\0\" %s \"\\0directive\"", print_string_literal(block->loc.file),
                     print_string_literal(buffer->name));
    CALL_RUNTIME(
        buffer, block, NULL, "weft_scm_transfer", int_constant(is_store),
        expr_address(buffer_element(buffer, places)), expr_advance_bytes(start, offset),
        across == last ? int_constant(size) : expr_binary_int(OP_MUL, moved->counts[last], size),
        across < 0 ? int_constant(1) : moved->counts[across],
        int_constant(across == last ? size : size * buffer->sizes[last]),
        across < 0 ? zero
                   : expr_binary_int(OP_MUL, buffer->pitches[across], buffer->strides[across]),
        text_pointer(label), int_constant(block->loc.line));
}

static bool uses_buffer(struct expr *expr, void *buffer)
{
    return expr == ((struct buffer *)buffer)->data;
}

static bool is_set_by(struct expr *expr, void *stmt)
{
    const struct stmt *setter = stmt;
    return expr->kind == EXPR_VAR && (stmt_assigns(stmt, expr->var) || setter->var == expr->var);
}

static bool is_transfer(struct stmt *stmt, void *buffer)
{
    return stmt_calls_name_starting(stmt, "weft_scm_transfer") &&
           stmt_any_own(stmt, uses_buffer, buffer);
}

/* An array that is never loaded has, from the first statement that uses it since the last store,
 * the block that the next store names. */
static bool hold_ahead(struct buffer *buffer, struct stmt *parent, guint from, guint at)
{
    const struct stmt *call = directive_in(block_at(parent, at), "");
    guint first = at;
    for (guint i = at; i > from && !stmt_any(block_at(parent, i - 1), is_transfer, buffer); i--)
        first = stmt_any_expr(block_at(parent, i - 1), uses_buffer, buffer) ? i - 1 : first;
    for (guint i = first; i < at; i++)
        FOR_EACH(struct expr, argument, call->arguments)
            if (argument_at >= FIRST_NUMBER && expr_any(argument, is_set_by, block_at(parent, i)))
                return REFUSE(buffer, call->loc,
                              "%s is never loaded, so this block must be known before line %d",
                              buffer->name, block_at(parent, first)->loc.line);
    struct stmt *block = stmt_block(call->loc);
    struct block_of_array held;
    if (!read_block(buffer, call, block, &held))
        return false;
    hold(buffer, block, &held);
    block_insert(parent, first, block);
    return true;
}

static bool lower_transfer(struct buffer *buffer, struct stmt *block)
{
    struct stmt *call = g_ptr_array_remove_index(block->children, block->children->len - 1);
    bool is_store = stmt_calls_name_starting(call, SCM_DIRECTIVE_PREFIX "store");
    struct block_of_array moved;
    buffer->use = block->loc = call->loc;
    const struct var *object = buffer->array->type->kind == TYPE_ARRAY
                                   ? address_of_lvalue(buffer->array, NULL).object
                                   : NULL;
    if (is_store && object && object->is_const)
        return REFUSE(buffer, call->loc, "%s is const, so it cannot be stored", buffer->name);
    if (number_count(call) == 0) {
        if (!buffer->is_loaded)
            return REFUSE(buffer, call->loc, "%s is never loaded, so scm store must name its block",
                          buffer->name);
        memcpy(moved.indexes, buffer->origins, sizeof moved.indexes);
        memcpy(moved.counts, buffer->counts, sizeof moved.counts);
    } else if (!read_block(buffer, call, block, &moved)) {
        return false;
    }
    if (!is_store)
        hold(buffer, block, &moved);
    transfer(buffer, block, &moved, is_store);
    return true;
}

/* Lowers the buffer's transfers, and redirects its references, in `parent` from its child `from`
 * up to the child `end`. */
static bool lower_uses(struct buffer *buffer, struct stmt *parent, guint from, struct stmt *end)
{
    struct stmt *child;
    for (guint at = from; (child = stmt_child(parent, at)) && child != end; at++) {
        const struct stmt *call = directive_for(buffer, child, "");
        if (!call) {
            buffer->use = child->loc;
            stmt_map_own(child, redirect, buffer);
            if (!lower_uses(buffer, child, 0, NULL))
                return false;
            continue;
        }
        if (directive_in(child, "begin") || directive_in(child, "end"))
            return REFUSE(buffer, call->loc,
                          "%s has a buffer since line %d, which must end in that line's block",
                          buffer->name, buffer->loc.line);
        if (!buffer->is_loaded && number_count(call) > 0 && !hold_ahead(buffer, parent, from, at++))
            return false;
        if (!lower_transfer(buffer, child))
            return false;
    }
    return true;
}

static bool note_transfer(struct stmt *stmt, void *data)
{
    struct buffer *buffer = data;
    buffer->is_loaded |= directive_for(buffer, stmt, "load") != NULL;
    buffer->is_stored |= directive_for(buffer, stmt, "store") != NULL;
    return false;
}

static struct expr *declare_before(struct stmt *block, guint *at, struct var *var)
{
    block_insert(block, *at, stmt_declare(block_at(block, *at)->loc, var));
    ++*at;
    return expr_var(var);
}

/* Gives the index of the statement that opens it. With no transfers it holds the array's start. */
static guint open_buffer(struct buffer *buffer, struct stmt *block, guint at)
{
    struct stmt *opening = block_at(block, at);
    g_ptr_array_remove_index(opening->children, opening->children->len - 1);
    struct var *root = expr_root_var(buffer->array);
    const char *name = arena_printf("%s_scm", root ? root->name : "array");
    buffer->data = declare_before(block, &at, var_new(name, type_pointer(type_void())));
    for (int i = 0; i < buffer->rank; i++) {
        buffer->origins[i] = declare_before(block, &at, var_new("origin", type_int()));
        buffer->counts[i] = declare_before(block, &at, var_new("held", type_int()));
        int64_t count = buffer->is_loaded || buffer->is_stored ? 0 : buffer->sizes[i];
        block_append(opening, stmt_assign(buffer->loc, buffer->origins[i], int_constant(0)));
        block_append(opening, stmt_assign(buffer->loc, buffer->counts[i], int_constant(count)));
    }
    CALL_RUNTIME(buffer, opening, buffer->data, "weft_scm_begin", int_constant(buffer->bytes),
                 text_pointer(print_string_literal(buffer->loc.file)),
                 int_constant(buffer->loc.line));
    return at;
}

static struct stmt *find_end(struct buffer *buffer, struct stmt *block, guint at)
{
    struct stmt *child, *jump = NULL;
    while ((child = stmt_child(block, ++at)) && !directive_for(buffer, child, "end")) {
        jump = !jump && stmt_jumps_out(child) ? child : jump;
        stmt_any(child, note_transfer, buffer);
    }
    if (!child)
        plan_refuse(buffer->plan, buffer->loc,
                    arena_printf("scm begin(%s) has no scm end in its block", buffer->name));
    else if (jump)
        plan_refuse(buffer->plan, jump->loc,
                    arena_printf("this may jump past scm end(%s)", buffer->name));
    return jump ? NULL : child;
}

/* Gives the index of the statement that now opens the buffer, or -1. */
static int lower_buffer(struct plan *plan, struct stmt *block, guint at)
{
    const struct stmt *begin = directive_in(block_at(block, at), "begin");
    struct buffer buffer = { .plan = plan, .loc = begin->loc, .array = array_named_by(begin) };
    buffer.name = expr_text(buffer.array);
    struct stmt *end = read_shape(&buffer, begin) ? find_end(&buffer, block, at) : NULL;
    if (!end)
        return -1;
    at = open_buffer(&buffer, block, at);
    if (!lower_uses(&buffer, block, at + 1, end))
        return -1;
    g_ptr_array_set_size(end->children, 0);
    CALL_RUNTIME(&buffer, end, NULL, "weft_scm_end", buffer.data, int_constant(buffer.bytes));
    plan_report_array(plan, buffer.loc,
                      json_pack("{ss ss ss sI}", "array", buffer.name, "placement", "directive",
                                "reason", "#pragma scm begin gives it a buffer", "scm_bytes",
                                (json_int_t)buffer.bytes));
    return (int)at;
}

static bool lower_tree(struct plan *plan, struct stmt *tree)
{
    struct stmt *child;
    for (guint at = 0; (child = stmt_child(tree, at)); at++) {
        const struct stmt *call = directive_in(child, "");
        if (call && !directive_in(child, "begin")) {
            plan_refuse(plan, call->loc,
                        arena_printf("%s has no buffer here: scm begin must come first",
                                     expr_text(array_named_by(call))));
            return false;
        }
        if (call && plan->manages_scratchpad) {
            plan_refuse(plan, call->loc, "scm begin has no SCM: the program locks the ways itself");
            return false;
        }
        int opening = call ? lower_buffer(plan, tree, at) : (int)at;
        if (opening < 0 || !lower_tree(plan, stmt_child(tree, (guint)opening)))
            return false;
        at = (guint)opening;
    }
    return true;
}

int directives_opened_by(const struct stmt *stmt)
{
    return stmt_calls_name_starting(stmt, "weft_scm_begin") -
           stmt_calls_name_starting(stmt, "weft_scm_end");
}

struct room {
    struct plan *plan;
    const struct machine *machine;
    int64_t bytes, left;
};

static bool overfills(struct stmt *stmt, void *data)
{
    struct room *room = data;
    int opened = directives_opened_by(stmt);
    if (opened == 0)
        return false;
    int64_t bytes = ((struct expr *)stmt->arguments->pdata[opened < 0])->value;
    bytes = (int64_t)pages_round_up(room->machine, (double)bytes);
    room->left -= opened * bytes;
    if (room->left >= 0)
        return false;
    plan_refuse(room->plan, stmt->loc,
                arena_printf("scm begin needs %" PRId64 " bytes in whole pages, and %" PRId64
                             " of the SCM's %" PRId64 " are free",
                             bytes, room->left + bytes, room->bytes));
    return true;
}

void directives_lower(struct plan *plan)
{
    g_autoptr(GError) error = NULL;
    const struct machine *machine = machine_load(plan->target, &error);
    if (!machine) {
        plan_refuse(plan, (struct srcloc){ arena_printf("%s.conf", plan->target->name), 1, 1 },
                    error->message);
        return;
    }
    FOR_EACH(struct function, function, plan->program->functions)
        plan->manages_scratchpad |=
            !function->body && g_str_equal(function->name, "scima_lock_ways");
    int ways = plan->options->scm_ways ? plan->options->scm_ways : machine->ways - 1;
    int64_t bytes = ways * machine->way_bytes;
    FOR_EACH(struct function, function, plan->program->functions)
        if (function->body && lower_tree(plan, function->body))
            stmt_any(function->body, overfills, &(struct room){ plan, machine, bytes, bytes });
}

static bool finds_opening(struct stmt *stmt, void *found)
{
    *(struct stmt **)found = stmt;
    return directives_opened_by(stmt) > 0;
}

struct stmt *directives_first_in(struct stmt *tree)
{
    struct stmt *found;
    return stmt_any(tree, finds_opening, &found) ? found : NULL;
}

bool directives_live_in(const struct stmt *block)
{
    FOR_EACH_STMT(child, block)
        if (child->kind == STMT_BLOCK && child->children->len > 0 &&
            directives_opened_by(block_last(child)) > 0)
            return true;
    return false;
}
