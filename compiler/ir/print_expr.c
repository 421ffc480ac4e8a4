/* Expressions as C, with the parentheses that they need. In exact text every subexpression has its
 * IR type, whatever C's promotions would have made of it. */
#include "compiler/ir/print_internal.h"

#include <inttypes.h>
#include <string.h>

enum binding {
    BINDS_SELECT,
    BINDS_LOGICAL_OR,
    BINDS_LOGICAL_AND,
    BINDS_OR,
    BINDS_XOR,
    BINDS_AND,
    BINDS_EQUALITY,
    BINDS_RELATION,
    BINDS_SHIFT,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_PREFIX,
    BINDS_POSTFIX,
};

struct phrase {
    const char *text;
    enum binding binding;
};

static const struct phrase operators[] = {
    [OP_NEGATE] = { "-", BINDS_PREFIX },
    [OP_COMPLEMENT] = { "~", BINDS_PREFIX },
    [OP_NOT] = { "!", BINDS_PREFIX },
    [OP_ADD] = { "+", BINDS_SUM },
    [OP_SUB] = { "-", BINDS_SUM },
    [OP_MUL] = { "*", BINDS_PRODUCT },
    [OP_DIV] = { "/", BINDS_PRODUCT },
    [OP_MOD] = { "%", BINDS_PRODUCT },
    [OP_SHL] = { "<<", BINDS_SHIFT },
    [OP_SHR] = { ">>", BINDS_SHIFT },
    [OP_AND] = { "&", BINDS_AND },
    [OP_OR] = { "|", BINDS_OR },
    [OP_XOR] = { "^", BINDS_XOR },
    [OP_LT] = { "<", BINDS_RELATION },
    [OP_LE] = { "<=", BINDS_RELATION },
    [OP_GT] = { ">", BINDS_RELATION },
    [OP_GE] = { ">=", BINDS_RELATION },
    [OP_EQ] = { "==", BINDS_EQUALITY },
    [OP_NE] = { "!=", BINDS_EQUALITY },
    [OP_LOGICAL_AND] = { "&&", BINDS_LOGICAL_AND },
    [OP_LOGICAL_OR] = { "||", BINDS_LOGICAL_OR },
};

#define PHRASE(binding, ...) ((struct phrase){ arena_printf(__VA_ARGS__), binding })

static struct phrase value(struct printer *printer, struct expr *expr);
static struct phrase place(struct printer *printer, struct expr *lvalue, bool only_read);

static const char *at_least(enum binding binding, struct phrase phrase)
{
    return phrase.binding >= binding ? phrase.text : arena_printf("(%s)", phrase.text);
}

static struct phrase cast(struct printer *printer, struct type *type, struct phrase operand)
{
    if (printer->style == PRINT_BRIEF)
        return operand;
    return PHRASE(BINDS_PREFIX, "(%s)%s", printer_type(printer, type),
                  at_least(BINDS_PREFIX, operand));
}

static bool is_promoted(const struct type *type)
{
    return type_is_integer(type) && type->size < type_int()->size;
}

static struct phrase integer(struct printer *printer, struct type *type, int64_t number)
{
    bool wide = type->size == 8;
    bool is_unsigned = !type->is_signed && !is_promoted(type);
    const char *suffix = is_unsigned ? (wide ? "ULL" : "U") : (wide ? "LL" : "");
    if (wide && printer->options.opencl)
        suffix = is_unsigned ? "UL" : "L";
    if (printer->style != PRINT_EXACT)
        suffix = "";
    struct phrase phrase;
    if (is_unsigned)
        phrase = PHRASE(BINDS_POSTFIX, "%" PRIu64 "%s", wide ? (uint64_t)number : (uint32_t)number,
                        suffix);
    else if (number == (wide ? INT64_MIN : INT32_MIN))
        phrase = PHRASE(BINDS_SUM, "%" PRId64 "%s - 1", number + 1, suffix);
    else
        phrase = PHRASE(number < 0 ? BINDS_PREFIX : BINDS_POSTFIX, "%" PRId64 "%s", number, suffix);
    return type_is_integer(type) && !is_promoted(type) ? phrase : cast(printer, type, phrase);
}

/* For a place where C converts the value anyway. */
static struct phrase converted(struct printer *printer, struct expr *expr)
{
    if (expr->kind == EXPR_INT && type_is_integer(expr->type) && expr->value > INT32_MIN &&
        expr->value <= INT32_MAX && (expr->type->is_signed || expr->value >= 0))
        return integer(printer, type_int(), expr->value);
    return value(printer, expr);
}

static struct phrase subscript(struct printer *printer, struct expr *expr)
{
    if (expr->kind == EXPR_CAST && type_is_integer(expr->operands[0]->type) &&
        type_includes(expr->type, expr->operands[0]->type))
        expr = expr->operands[0];
    return converted(printer, expr);
}

static bool is_dereference(const struct expr *expr)
{
    return expr->kind == EXPR_INDEX && expr->operands[0]->type->kind == TYPE_POINTER &&
           expr_is_int(expr->operands[1], 0);
}

/* What stands before the brackets of `index`. */
static struct phrase indexed(struct printer *printer, struct expr *index, bool only_read)
{
    struct expr *base = index->operands[0];
    if (base->kind == EXPR_STRING)
        return cast(printer, type_pointer(index->type),
                    (struct phrase){ base->text, BINDS_POSTFIX });
    return base->type->kind == TYPE_ARRAY ? place(printer, base, only_read) : value(printer, base);
}

static struct phrase member(struct printer *printer, struct expr *expr, bool only_read)
{
    struct expr *record = expr->operands[0];
    printer_type(printer, record->type); /* names the fields */
    bool arrow = is_dereference(record);
    struct phrase base =
        arrow ? value(printer, record->operands[0]) : place(printer, record, only_read);
    return PHRASE(BINDS_POSTFIX, "%s%s%s", at_least(BINDS_POSTFIX, base), arrow ? "->" : ".",
                  print_field_name(printer, expr->field));
}

static struct phrase place(struct printer *printer, struct expr *lvalue, bool only_read)
{
    switch (lvalue->kind) {
    case EXPR_VAR: {
        /* A table that a planner has made exists only as its copies. */
        bool is_made = lvalue->var->storage == STORAGE_STATIC && !lvalue->var->unit;
        const char *copy = only_read || is_made ? print_constant_copy(printer, lvalue->var) : NULL;
        const char *name = copy ? copy : print_var(printer, lvalue->var);
        bool is_formula = printer->options.spellings && strpbrk(name, " (");
        struct phrase phrase = { name, is_formula ? BINDS_SELECT : BINDS_POSTFIX };
        return printer->options.spellings ? cast(printer, lvalue->type, phrase) : phrase;
    }
    case EXPR_STRING:
        if (printer->style != PRINT_EXACT)
            return (struct phrase){ lvalue->text, BINDS_POSTFIX };
        return PHRASE(BINDS_PREFIX, "*(%s)%s", printer_type(printer, type_pointer(lvalue->type)),
                      lvalue->text);
    case EXPR_MEMBER:
        return member(printer, lvalue, only_read);
    case EXPR_INDEX: {
        struct phrase base = indexed(printer, lvalue, only_read);
        /* A pointer to an array of unknown length takes no subscript. */
        if (is_dereference(lvalue) && (lvalue->type->kind != TYPE_ARRAY || lvalue->type->count < 0))
            return PHRASE(BINDS_PREFIX, "*%s", at_least(BINDS_PREFIX, base));
        return PHRASE(BINDS_POSTFIX, "%s[%s]", at_least(BINDS_POSTFIX, base),
                      subscript(printer, lvalue->operands[1]).text);
    }
    default:
        return value(printer, lvalue);
    }
}

static struct phrase address(struct printer *printer, struct expr *lvalue)
{
    if (lvalue->kind == EXPR_INDEX && lvalue->operands[0]->type->kind != TYPE_VECTOR) {
        struct expr *base = lvalue->operands[0];
        bool is_first = expr_is_int(lvalue->operands[1], 0);
        if (is_first && (base->kind == EXPR_STRING || printer->style != PRINT_EXACT))
            return indexed(printer, lvalue, false);
        if (base->type->kind == TYPE_POINTER)
            return PHRASE(BINDS_SUM, "%s + %s", at_least(BINDS_SUM, value(printer, base)),
                          at_least(BINDS_PRODUCT, subscript(printer, lvalue->operands[1])));
    }
    return PHRASE(BINDS_PREFIX, "&%s", at_least(BINDS_PREFIX, place(printer, lvalue, false)));
}

/* Gives the result of an operator its IR type, where C's differs. */
static struct phrase narrowed(struct printer *printer, struct expr *expr, struct phrase phrase)
{
    bool is_mask = expr->type->kind == TYPE_VECTOR && op_is_comparison(expr->op);
    return is_mask || is_promoted(expr->type) ? cast(printer, expr->type, phrase) : phrase;
}

static struct phrase call(struct printer *printer, const char *name, struct expr *expr)
{
    return PHRASE(BINDS_POSTFIX, "%s(%s)", name,
                  print_arguments(printer, expr->count, expr->operands));
}

static struct phrase binary(struct printer *printer, struct expr *expr)
{
    struct expr *left = expr->operands[0], *right = expr->operands[1];
    if (expr->op == OP_MIN || expr->op == OP_MAX || expr->op == OP_FLOOR_DIV) {
        if (expr->type->kind != TYPE_VECTOR)
            return call(printer, print_helper(printer, expr->op, expr->type), expr);
        g_assert(expr->op != OP_FLOOR_DIV);
        return call(printer,
                    expr->op == OP_MIN ? "__builtin_elementwise_min" : "__builtin_elementwise_max",
                    expr);
    }
    struct phrase op = operators[expr->op];
    struct phrase first = value(printer, left);
    /* Promoted to int, a product of unsigned shorts could overflow. */
    if (is_promoted(left->type) && !left->type->is_signed &&
        (expr->op == OP_MUL || expr->op == OP_SHL))
        first = cast(printer, type_integer(4, false), first);
    struct phrase second =
        left->type->kind == TYPE_VECTOR ? value(printer, right) : converted(printer, right);
    /* Few readers know how these rank against the other operators. */
    bool obscure = op.binding == BINDS_SHIFT || (op.binding >= BINDS_OR && op.binding <= BINDS_AND);
    enum binding left_needs = obscure && first.binding != op.binding ? BINDS_PRODUCT : op.binding;
    return narrowed(printer, expr,
                    PHRASE(op.binding, "%s %s %s", at_least(left_needs, first), op.text,
                           at_least(obscure ? BINDS_PRODUCT : op.binding + 1, second)));
}

static struct phrase unary(struct printer *printer, struct expr *expr)
{
    const char *operand = at_least(BINDS_PREFIX, value(printer, expr->operands[0]));
    return narrowed(printer, expr,
                    PHRASE(BINDS_PREFIX, *operand == '-' ? "%s(%s)" : "%s%s",
                           operators[expr->op].text, operand));
}

static struct phrase conversion(struct printer *printer, struct expr *expr)
{
    struct expr *operand = expr->operands[0];
    if (expr->type->kind == TYPE_VECTOR && operand->type->kind == TYPE_VECTOR)
        return PHRASE(BINDS_POSTFIX, "__builtin_convertvector(%s, %s)",
                      value(printer, operand).text, printer_type(printer, expr->type));
    return cast(printer, expr->type, value(printer, operand));
}

static struct phrase selection(struct printer *printer, struct expr *expr)
{
    const char *parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = at_least(BINDS_LOGICAL_OR, value(printer, expr->operands[i]));
    return narrowed(printer, expr,
                    PHRASE(BINDS_SELECT, "%s ? %s : %s", parts[0], parts[1], parts[2]));
}

static struct phrase value(struct printer *printer, struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_INT:
        return integer(printer, expr->type, expr->value);
    case EXPR_FLOAT:
        return (struct phrase){ expr->text, strchr(expr->text, ' ')     ? BINDS_SELECT
                                            : strchr("-(", *expr->text) ? BINDS_PREFIX
                                                                        : BINDS_POSTFIX };
    case EXPR_MEMBER:
        if (expr->field->width_bits)
            return cast(printer, expr->type, place(printer, expr, true));
        return place(printer, expr, true);
    case EXPR_STRING:
    case EXPR_VAR:
    case EXPR_INDEX:
        return place(printer, expr, true);
    case EXPR_FUNCTION:
        return (struct phrase){ print_function(printer, expr->function), BINDS_POSTFIX };
    case EXPR_ADDRESS:
        return address(printer, expr->operands[0]);
    case EXPR_UNARY:
        return unary(printer, expr);
    case EXPR_BINARY:
        return binary(printer, expr);
    case EXPR_CAST:
        return conversion(printer, expr);
    case EXPR_SELECT:
        return selection(printer, expr);
    case EXPR_CALL:
        return call(printer, print_pure_function(printer, expr->function), expr);
    case EXPR_PRIMITIVE:
        return call(printer, expr->text, expr);
    }
    g_assert_not_reached();
}

const char *printer_expr(struct printer *printer, struct expr *expr)
{
    return value(printer, expr).text;
}

const char *printer_lvalue(struct printer *printer, struct expr *lvalue)
{
    return place(printer, lvalue, false).text;
}

const char *print_callee(struct printer *printer, struct expr *callee)
{
    return at_least(BINDS_POSTFIX, value(printer, callee));
}

const char *print_bound(struct printer *printer, struct expr *expr)
{
    return at_least(BINDS_SHIFT, converted(printer, expr));
}

const char *print_arguments(struct printer *printer, int count, struct expr *const *arguments)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < count; i++) {
        bool is_literal = arguments[i]->kind == EXPR_STRING; /* a macro may paste it */
        g_string_append_printf(list, "%s%s", i ? ", " : "",
                               is_literal ? arguments[i]->text
                                          : printer_expr(printer, arguments[i]));
    }
    return arena_printf("%s", list->str);
}
