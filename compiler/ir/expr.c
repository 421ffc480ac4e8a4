/* Interning, and the constructors of everything but arithmetic. */
#include "compiler/ir/intern.h"
#include "compiler/ir/program.h"

#include <string.h>

enum { MAX_WEIGHT = 1 << 24 };

static guint expr_hash(gconstpointer data)
{
    const struct expr *expr = data;
    uint64_t hash = (uint64_t)expr->value * 0x9e3779b97f4a7c15U + expr->type->id;
    hash = hash * 131 + expr->kind * 32 + expr->op;
    for (int i = 0; i < expr->count; i++)
        hash = hash * 1000003 + expr->operands[i]->id;
    return (guint)(hash ^ hash >> 32);
}

static gboolean expr_same(gconstpointer left, gconstpointer right)
{
    const struct expr *a = left, *b = right;
    return a->kind == b->kind && a->op == b->op && a->type == b->type && a->value == b->value &&
           a->count == b->count &&
           memcmp(a->operands, b->operands, a->count * sizeof(struct expr *)) == 0;
}

struct expr *expr_intern(enum expr_kind kind, enum op op, struct type *type, int64_t payload,
                         int count, struct expr *const *operands)
{
    static GHashTable *interned;
    if (!interned)
        interned = g_hash_table_new(expr_hash, expr_same);
    size_t bytes = sizeof(struct expr) + count * sizeof(struct expr *);
    struct expr *shape = g_alloca(bytes);
    *shape = (struct expr){
        .kind = kind, .op = op, .weight = 1, .type = type, .value = payload, .count = count
    };
    for (int i = 0; i < count; i++) {
        shape->operands[i] = operands[i];
        shape->weight = MIN(shape->weight + operands[i]->weight, MAX_WEIGHT);
    }
    struct expr *expr = g_hash_table_lookup(interned, shape);
    if (!expr) {
        shape->id = (int)g_hash_table_size(interned) + 1;
        expr = arena_copy(shape, bytes);
        g_hash_table_add(interned, expr);
    }
    return expr;
}

static struct expr *node(enum expr_kind kind, struct type *type, const void *payload, int count,
                         struct expr *const *operands)
{
    return expr_intern(kind, OP_NONE, type, (intptr_t)payload, count, operands);
}

struct expr *expr_float(struct type *type, const char *spelling)
{
    return node(EXPR_FLOAT, type, g_intern_string(spelling), 0, NULL);
}

struct expr *expr_string(struct type *array, const char *spelling)
{
    return node(EXPR_STRING, array, g_intern_string(spelling), 0, NULL);
}

struct expr *expr_var(struct var *var)
{
    return node(EXPR_VAR, var->type, var, 0, NULL);
}

struct expr *expr_function(struct function *function)
{
    return node(EXPR_FUNCTION, type_pointer(function->type), function, 0, NULL);
}

struct expr *expr_index(struct expr *base, struct expr *subscript)
{
    subscript = expr_cast(type_index(), subscript);
    if (base->kind == EXPR_ADDRESS) {
        struct expr *first = base->operands[0];
        if (expr_is_int(subscript, 0))
            return first;
        if (first->kind == EXPR_INDEX)
            return expr_index(first->operands[0],
                              expr_binary(OP_ADD, first->operands[1], subscript));
    }
    return node(EXPR_INDEX, base->type->element, NULL, 2, (struct expr *[]){ base, subscript });
}

struct expr *expr_deref(struct expr *pointer)
{
    return expr_index(pointer, expr_int(type_index(), 0));
}

struct expr *expr_member(struct expr *record, const struct field *field)
{
    return node(EXPR_MEMBER, field->type, field, 1, &record);
}

struct expr *expr_address(struct expr *lvalue)
{
    if (lvalue->kind == EXPR_INDEX && lvalue->operands[0]->type->kind == TYPE_POINTER &&
        expr_is_int(lvalue->operands[1], 0))
        return lvalue->operands[0];
    return node(EXPR_ADDRESS, type_pointer(lvalue->type), NULL, 1, &lvalue);
}

struct expr *expr_advance(struct expr *pointer, struct expr *elements)
{
    return expr_address(expr_index(pointer, elements));
}

struct expr *expr_advance_bytes(struct expr *pointer, struct expr *bytes)
{
    struct expr *moved = expr_advance(expr_cast(type_pointer(type_byte()), pointer), bytes);
    return expr_cast(pointer->type, moved);
}

struct expr *expr_call(struct function *function, int count, struct expr *const *arguments)
{
    return node(EXPR_CALL, function->type->element, function, count, arguments);
}

struct expr *expr_primitive(struct type *type, const char *name, int count,
                            struct expr *const *arguments)
{
    return node(EXPR_PRIMITIVE, type, g_intern_string(name), count, arguments);
}

struct expr *expr_rebuild(struct expr *expr, struct expr *const *operands)
{
    if (expr->count == 0 ||
        memcmp(expr->operands, operands, expr->count * sizeof(struct expr *)) == 0)
        return expr;
    switch (expr->kind) {
    case EXPR_INDEX:
        return expr_index(operands[0], operands[1]);
    case EXPR_ADDRESS:
        return expr_address(operands[0]);
    case EXPR_UNARY:
        return expr_unary(expr->op, operands[0]);
    case EXPR_BINARY:
        return expr_binary(expr->op, operands[0], operands[1]);
    case EXPR_CAST:
        return (expr->value ? expr_cast_exact : expr_cast)(expr->type, operands[0]);
    case EXPR_SELECT:
        return expr_select(operands[0], operands[1], operands[2]);
    default:
        return expr_intern(expr->kind, expr->op, expr->type, expr->value, expr->count, operands);
    }
}

struct expr *expr_map(struct expr *expr, expr_replacer *replace, void *data)
{
    struct expr *replaced = replace(expr, data);
    if (replaced)
        return replaced;
    struct expr **operands = g_newa(struct expr *, expr->count + 1);
    for (int i = 0; i < expr->count; i++)
        operands[i] = expr_map(expr->operands[i], replace, data);
    return expr_rebuild(expr, operands);
}

static struct expr *replace_pair(struct expr *expr, void *data)
{
    struct expr **pair = data;
    return expr == pair[0] ? pair[1] : NULL;
}

struct expr *expr_look_up(struct expr *expr, void *table)
{
    return g_hash_table_lookup(table, expr);
}

struct expr *expr_replace(struct expr *expr, struct expr *part, struct expr *value)
{
    return expr_map(expr, replace_pair, (struct expr *[]){ part, value });
}

struct expr *expr_substitute(struct expr *expr, struct var *var, struct expr *value)
{
    return expr_replace(expr, expr_var(var), value);
}

bool expr_any(struct expr *expr, expr_test *test, void *data)
{
    if (test(expr, data))
        return true;
    for (int i = 0; i < expr->count; i++)
        if (expr_any(expr->operands[i], test, data))
            return true;
    return false;
}

bool expr_is(struct expr *expr, void *other)
{
    return expr == other;
}

bool expr_is_var(struct expr *expr, void *var)
{
    return expr->kind == EXPR_VAR && expr->var == var;
}

bool expr_is_var_in(struct expr *expr, void *vars)
{
    return expr->kind == EXPR_VAR && g_hash_table_contains(vars, expr->var);
}

bool expr_is_any_var(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_VAR;
}

bool expr_is_float(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->type->kind == TYPE_FLOAT;
}

bool expr_is_function(struct expr *expr, void *function)
{
    return expr->kind == EXPR_FUNCTION && expr->function == function;
}

bool expr_is_primitive(struct expr *expr, void *name)
{
    return expr->kind == EXPR_PRIMITIVE && (!name || g_str_equal(expr->text, name));
}

bool expr_is_misaligned_member(const struct expr *expr)
{
    return expr->kind == EXPR_MEMBER &&
           (expr->operands[0]->type->align < expr->type->align ||
            expr->field->offset_bits / 8 % MAX(expr->type->align, 1) != 0);
}

struct expr *expr_uncast(struct expr *expr)
{
    return expr->kind == EXPR_CAST ? expr_uncast(expr->operands[0]) : expr;
}

struct expr *expr_without_fields(struct expr *lvalue)
{
    return lvalue->kind == EXPR_MEMBER ? expr_without_fields(lvalue->operands[0]) : lvalue;
}

struct expr *expr_uncast_pointer(struct expr *expr)
{
    while (expr->kind == EXPR_CAST && expr->operands[0]->type->kind == TYPE_POINTER)
        expr = expr->operands[0];
    return expr;
}

bool expr_mentions(struct expr *expr, const struct var *var)
{
    if (expr->kind == EXPR_VAR)
        return expr->var == var;
    for (int i = 0; i < expr->count; i++)
        if (expr_mentions(expr->operands[i], var))
            return true;
    return false;
}

bool expr_is_int(const struct expr *expr, int64_t value)
{
    return expr->kind == EXPR_INT && expr->value == value;
}

bool expr_is_lvalue(const struct expr *expr)
{
    return expr->kind == EXPR_VAR || expr->kind == EXPR_INDEX || expr->kind == EXPR_MEMBER ||
           expr->kind == EXPR_STRING;
}

bool expr_is_register(const struct expr *expr)
{
    return expr->kind == EXPR_VAR && var_is_register(expr->var);
}

bool op_is_comparison(enum op op)
{
    return op >= OP_LT && op <= OP_NE;
}

/* The array or record that an lvalue is a part of; NULL for a whole variable or behind a pointer.
 */
static struct expr *enclosing_lvalue(const struct expr *lvalue)
{
    bool is_part = lvalue->kind == EXPR_MEMBER ||
                   (lvalue->kind == EXPR_INDEX && lvalue->operands[0]->type->kind != TYPE_POINTER);
    return is_part ? lvalue->operands[0] : NULL;
}

struct var *expr_root_var(const struct expr *lvalue)
{
    while (enclosing_lvalue(lvalue))
        lvalue = enclosing_lvalue(lvalue);
    return lvalue->kind == EXPR_VAR ? lvalue->var : NULL;
}

static void visit_reads(struct expr *expr, bool certain, read_visitor *visit, void *data);

static void visit_address_reads(struct expr *lvalue, bool certain, read_visitor *visit, void *data)
{
    if (!expr_is_lvalue(lvalue)) {
        visit_reads(lvalue, certain, visit, data);
        return;
    }
    if (enclosing_lvalue(lvalue))
        visit_address_reads(lvalue->operands[0], certain, visit, data);
    else if (lvalue->kind == EXPR_INDEX)
        visit_reads(lvalue->operands[0], certain, visit, data);
    if (lvalue->kind == EXPR_INDEX)
        visit_reads(lvalue->operands[1], certain, visit, data);
}

static void visit_reads(struct expr *expr, bool certain, read_visitor *visit, void *data)
{
    if (expr_is_lvalue(expr)) {
        visit_address_reads(expr, certain, visit, data);
        visit(expr, certain, data);
    } else if (expr->kind == EXPR_ADDRESS) {
        visit_address_reads(expr->operands[0], certain, visit, data);
    } else {
        bool is_lazy =
            expr->kind == EXPR_SELECT || expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR;
        for (int i = 0; i < expr->count; i++)
            visit_reads(expr->operands[i], certain && (i == 0 || !is_lazy), visit, data);
    }
}

void expr_visit_reads(struct expr *expr, read_visitor *visit, void *data)
{
    visit_reads(expr, true, visit, data);
}

void expr_visit_address_reads(struct expr *lvalue, read_visitor *visit, void *data)
{
    visit_address_reads(lvalue, true, visit, data);
}

static void note_memory(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *found)
{
    if (!expr_is_register(lvalue))
        *(bool *)found = true;
}

bool expr_reads_memory(struct expr *expr)
{
    bool found = false;
    expr_visit_reads(expr, note_memory, &found);
    return found;
}

static bool is_unsafe_division(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (!type_is_integer(expr->type) ||
        (expr->op != OP_DIV && expr->op != OP_MOD && expr->op != OP_FLOOR_DIV))
        return false;
    struct expr *divisor = expr->operands[1];
    if (divisor->op == OP_MAX)
        divisor = divisor->operands[1];
    return divisor->kind != EXPR_INT || divisor->value <= 0;
}

bool expr_may_trap(struct expr *expr)
{
    return expr_any(expr, is_unsafe_division, NULL);
}
