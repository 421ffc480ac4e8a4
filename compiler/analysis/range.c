#include "compiler/analysis/range.h"

#include "compiler/analysis/polynomial.h"

#include <math.h>

static const struct range UNLIMITED = { INT64_MIN, INT64_MAX };

struct range range_of_type(const struct type *type)
{
    if (!type_is_integer(type) || type->size == 8)
        return UNLIMITED;
    return (struct range){ type_min(type), type_max(type) };
}

bool range_fits(struct range range, const struct type *type)
{
    return range.low != INT64_MIN && range.high != INT64_MAX && range.low >= type_min(type) &&
           range.high <= type_max(type);
}

struct range range_union(struct range a, struct range b)
{
    return (struct range){ MIN(a.low, b.low), MAX(a.high, b.high) };
}

struct range range_add(struct range a, struct range b)
{
    struct range sum;
    if (a.low == INT64_MIN || b.low == INT64_MIN || __builtin_add_overflow(a.low, b.low, &sum.low))
        sum.low = INT64_MIN;
    if (a.high == INT64_MAX || b.high == INT64_MAX ||
        __builtin_add_overflow(a.high, b.high, &sum.high))
        sum.high = INT64_MAX;
    return sum;
}

static int64_t saturating_product(int64_t a, int64_t b)
{
    int64_t product;
    bool endless = a == INT64_MIN || a == INT64_MAX || b == INT64_MIN || b == INT64_MAX;
    if (a != 0 && b != 0 && (endless || __builtin_mul_overflow(a, b, &product)))
        return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
    return a == 0 || b == 0 ? 0 : product;
}

struct range range_mul(struct range a, struct range b)
{
    int64_t p = saturating_product(a.low, b.low), q = saturating_product(a.low, b.high);
    int64_t r = saturating_product(a.high, b.low), s = saturating_product(a.high, b.high);
    return (struct range){ MIN(MIN(p, q), MIN(r, s)), MAX(MAX(p, q), MAX(r, s)) };
}

static struct range range_negated(struct range a)
{
    return range_mul(a, (struct range){ -1, -1 });
}

static struct var *constant_table(struct expr *lvalue)
{
    struct var *var = expr_root_var(lvalue);
    return var && var->initial && (var->is_const || var->storage == STORAGE_LOCAL) ? var : NULL;
}

static int compare_offset(const void *offset_bits, const void *entry)
{
    int64_t a = *(const int64_t *)offset_bits;
    int64_t b = ((const struct initial_value *)entry)->offset_bits;
    return (a > b) - (a < b);
}

static bool is_literal(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_STRING;
}

static struct expr *constant_table_entry(struct expr *lvalue)
{
    struct var *table = constant_table(lvalue);
    int64_t offset;
    if (!table || !table->initial->len ||
        (lvalue->kind == EXPR_MEMBER && lvalue->field->width_bits) ||
        !poly_is_constant(address_of_lvalue(lvalue, NULL).offset, &offset))
        return NULL;
    offset *= 8;
    const struct initial_value *entry =
        bsearch(&offset, table->initial->data, table->initial->len, sizeof *entry, compare_offset);
    /* A second copy of a literal may have another address. */
    return entry && !entry->width_bits && entry->value->type == lvalue->type &&
                   !expr_any(entry->value, is_literal, NULL)
               ? entry->value
               : NULL;
}

static struct expr *replace_table_entry(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind == EXPR_ADDRESS)
        return expr;
    return expr->kind == EXPR_INDEX || expr->kind == EXPR_MEMBER ? constant_table_entry(expr)
                                                                 : NULL;
}

struct expr *constant_entries_folded(struct expr *expr)
{
    return expr_map(expr, replace_table_entry, NULL);
}

/* All that a constant table holds, if every entry of the load's size is of the load's type. */
static struct range range_of_load(struct expr *lvalue)
{
    enum { MAX_ENTRIES = 4096 };
    struct range any = range_of_type(lvalue->type), held = { INT64_MAX, INT64_MIN };
    if (lvalue->kind == EXPR_MEMBER && lvalue->field->width_bits)
        return any;
    struct var *table = constant_table(lvalue);
    if (!table || table->initial->len > MAX_ENTRIES)
        return any;
    for (guint i = 0; i < table->initial->len; i++) {
        struct initial_value *entry = &g_array_index(table->initial, struct initial_value, i);
        if (entry->value->kind != EXPR_INT || entry->value->type != lvalue->type ||
            entry->width_bits)
            return any;
        held = range_union(held, (struct range){ entry->value->value, entry->value->value });
    }
    bool is_full = table->initial->len * lvalue->type->size == table->type->size;
    return is_full ? held : range_union(held, (struct range){ 0, 0 });
}

static int64_t all_bits_up_to(int64_t value)
{
    return value == 0 ? 0 : (int64_t)(UINT64_MAX >> __builtin_clzll(value));
}

static struct range range_of_quotient(enum op op, bool is_signed, struct range a, struct range b)
{
    if (b.low < 0 || (a.low < 0 && !is_signed && op != OP_MOD))
        return UNLIMITED;
    int64_t least = MAX(b.low, 1), most = MAX(b.high, 1);
    if (op == OP_MOD) {
        int64_t limit = most == INT64_MAX ? most : most - 1;
        return (struct range){ a.low < 0 && is_signed ? -limit : 0,
                               a.low >= 0 ? MIN(a.high, limit) : limit };
    }
    int64_t low = a.low < 0 ? a.low / least - (op == OP_FLOOR_DIV) : a.low / most;
    return (struct range){ a.low == INT64_MIN ? a.low : low,
                           a.high == INT64_MAX ? a.high : MAX(a.high, 0) / least };
}

static struct range range_of_shift(struct expr *expr, struct range a, struct range count)
{
    int64_t least = CLAMP(count.low, 0, 63), most = CLAMP(count.high, 0, 63);
    if (expr->op == OP_SHL)
        return most > 61 ? UNLIMITED : range_mul(a, (struct range){ 1LL << least, 1LL << most });
    if (a.low < 0 && !expr->type->is_signed)
        return least ? (struct range){ 0, (int64_t)(UINT64_MAX >> least) } : UNLIMITED;
    return (struct range){ a.low >> (a.low < 0 ? least : most),
                           a.high >> (a.high < 0 ? most : least) };
}

static struct range range_of_binary(struct expr *expr)
{
    if (op_is_comparison(expr->op) || expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR)
        return (struct range){ 0, 1 };
    struct range a = range_of_expr(expr->operands[0]), b = range_of_expr(expr->operands[1]);
    bool ordered = expr->type->is_signed || (a.low >= 0 && b.low >= 0);
    switch (expr->op) {
    case OP_ADD:
        return range_add(a, b);
    case OP_SUB:
        return range_add(a, range_negated(b));
    case OP_MUL:
        return range_mul(a, b);
    case OP_DIV:
    case OP_MOD:
    case OP_FLOOR_DIV:
        return range_of_quotient(expr->op, expr->type->is_signed, a, b);
    case OP_SHL:
    case OP_SHR:
        return range_of_shift(expr, a, b);
    case OP_AND:
        if (a.low < 0 && b.low < 0)
            return UNLIMITED;
        return (struct range){ 0, a.low < 0 ? b.high : b.low < 0 ? a.high : MIN(a.high, b.high) };
    case OP_OR:
    case OP_XOR:
        return a.low < 0 || b.low < 0 ? UNLIMITED
                                      : (struct range){ 0, all_bits_up_to(a.high | b.high) };
    case OP_MIN:
        if (!ordered && b.low >= 0)
            return (struct range){ 0, b.high };
        return ordered ? (struct range){ MIN(a.low, b.low), MIN(a.high, b.high) } : UNLIMITED;
    case OP_MAX:
        return ordered ? (struct range){ MAX(a.low, b.low), MAX(a.high, b.high) } : UNLIMITED;
    default:
        return UNLIMITED;
    }
}

/* As if the type had no limits. */
static struct range unwrapped_range(struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_INT:
        return (struct range){ expr->value, expr->value };
    case EXPR_VAR:
        if (expr->var->has_range)
            return (struct range){ expr->var->low, expr->var->high };
        return range_of_load(expr);
    case EXPR_INDEX:
    case EXPR_MEMBER:
        return range_of_load(expr);
    case EXPR_UNARY:
        if (expr->op == OP_NOT)
            return (struct range){ 0, 1 };
        return range_add(range_negated(range_of_expr(expr->operands[0])),
                         expr->op == OP_NEGATE ? (struct range){ 0, 0 } : (struct range){ -1, -1 });
    case EXPR_BINARY:
        return range_of_binary(expr);
    case EXPR_CAST:
        return range_of_expr(expr->operands[0]);
    case EXPR_SELECT:
        return range_union(range_of_expr(expr->operands[1]), range_of_expr(expr->operands[2]));
    default:
        return UNLIMITED;
    }
}

struct range range_of_expr(struct expr *expr)
{
    enum { MAX_WEIGHT = 400 };
    struct range any = range_of_type(expr->type);
    if (!type_is_integer(expr->type) || expr->weight > MAX_WEIGHT)
        return any;
    struct range range = unwrapped_range(expr);
    if (range.low >= any.low && range.high <= any.high &&
        (expr->type->size < 8 || expr->type->is_signed || range.high < INT64_MAX))
        return range;
    bool cannot_wrap =
        expr->kind == EXPR_CAST ? expr->value : expr->type->is_signed && expr->op != OP_SHL;
    if (cannot_wrap && range.low <= any.high && range.high >= any.low)
        return (struct range){ MAX(range.low, any.low), MIN(range.high, any.high) };
    return any;
}

double likely_value(struct expr *expr, double guess)
{
    if (expr->kind == EXPR_INT)
        return (double)expr->value;
    if (expr->kind == EXPR_VAR && expr->var->likely)
        return (double)expr->var->likely->value;
    if (expr->kind == EXPR_CAST && type_is_integer(expr->operands[0]->type))
        return likely_value(expr->operands[0], guess);
    if (expr->kind == EXPR_SELECT)
        return MAX(likely_value(expr->operands[1], guess), likely_value(expr->operands[2], guess));
    struct range range = range_of_expr(expr);
    if (expr->kind == EXPR_BINARY) {
        double a = likely_value(expr->operands[0], guess),
               b = likely_value(expr->operands[1], guess);
        switch (expr->op) {
        case OP_ADD:
            return a + b;
        case OP_SUB:
            return a - b;
        case OP_MUL:
            return a * b;
        case OP_DIV:
        case OP_FLOOR_DIV:
            return expr->operands[1]->kind == EXPR_INT || a > b ? a / MAX(b, 1) : guess;
        case OP_SHR:
            return ldexp(a, -(int)CLAMP(b, 0, 63));
        case OP_MIN:
            return MIN(a, b);
        case OP_MAX:
            return MAX(a, b);
        default:
            break;
        }
    }
    return CLAMP(guess, (double)range.low, (double)range.high);
}
