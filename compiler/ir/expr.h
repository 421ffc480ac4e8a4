/* Expressions. They have no side effects, never change, and are interned: equal expressions have
 * one address. Every conversion is an explicit cast, so the operands of a binary operator have one
 * type (a shift's count aside), and arithmetic follows C's rules for that type: signed overflow
 * does not happen. Constructors fold constants and simple identities. */
#pragma once

#include "compiler/ir/type.h"

struct var;
struct function;

enum expr_kind {
    EXPR_INT,       /* value; of a pointer type too */
    EXPR_FLOAT,     /* text: an exact C spelling */
    EXPR_STRING,    /* text: the literal's spelling; an lvalue of array type */
    EXPR_VAR,       /* var; an lvalue */
    EXPR_FUNCTION,  /* function; its address */
    EXPR_INDEX,     /* operands[0][operands[1]], of an array lvalue or a pointer; *p is p[0] */
    EXPR_MEMBER,    /* operands[0].field, of an lvalue; p->f is p[0].f */
    EXPR_ADDRESS,   /* &operands[0]; p + k is &p[k], and an array decays to &a[0] */
    EXPR_UNARY,     /* op */
    EXPR_BINARY,    /* op; pointers only compare */
    EXPR_CAST,      /* between vectors: converts each lane */
    EXPR_SELECT,    /* operands[0] ? operands[1] : operands[2], evaluating only one side */
    EXPR_CALL,      /* function(operands...), of a library function that touches no memory */
    EXPR_PRIMITIVE, /* text(operands...), from the runtime's headers; made by the planner only */
};

enum op {
    OP_NONE,
    OP_NEGATE,
    OP_COMPLEMENT,
    OP_NOT,
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_DIV,
    OP_MOD,
    OP_SHL,
    OP_SHR,
    OP_AND,
    OP_OR,
    OP_XOR,
    /* Integers only; the front end makes none of these three. */
    OP_MIN,
    OP_MAX,
    OP_FLOOR_DIV, /* by a positive divisor */
    /* These give an int, 0 or 1; on vectors, signed lanes of the operands' width, 0 or -1. */
    OP_LT,
    OP_LE,
    OP_GT,
    OP_GE,
    OP_EQ,
    OP_NE,
    /* These take any two scalars, and evaluate the second only if need be. */
    OP_LOGICAL_AND,
    OP_LOGICAL_OR,
};

struct expr {
    enum expr_kind kind;
    enum op op;
    int id;     /* order of creation: sort by it, never by address */
    int weight; /* nodes when written out as a tree, saturating */
    struct type *type;
    union {
        int64_t value; /* sign- or zero-extended from the type */
        const char *text;
        struct var *var;
        struct function *function;
        const struct field *field;
    };
    int count;
    struct expr *operands[];
};

struct expr *expr_int(struct type *type, int64_t value);
struct expr *expr_float(struct type *type, const char *spelling);
struct expr *expr_string(struct type *array, const char *spelling);
struct expr *expr_var(struct var *var);
struct expr *expr_function(struct function *function);
/* Casts the subscript to type_index(). */
struct expr *expr_index(struct expr *base, struct expr *subscript);
struct expr *expr_deref(struct expr *pointer);
struct expr *expr_member(struct expr *record, const struct field *field);
struct expr *expr_address(struct expr *lvalue);
/* pointer + elements */
struct expr *expr_advance(struct expr *pointer, struct expr *elements);
/* pointer + bytes, with the pointer's type */
struct expr *expr_advance_bytes(struct expr *pointer, struct expr *bytes);
struct expr *expr_unary(enum op op, struct expr *operand);
struct expr *expr_binary(enum op op, struct expr *left, struct expr *right);
/* The right operand is a constant of the left one's integer type. */
struct expr *expr_binary_int(enum op op, struct expr *left, int64_t right);
struct expr *expr_cast(struct type *type, struct expr *operand);
/* For an integer that is known to fit the type. The node's `value` is 1. */
struct expr *expr_cast_exact(struct type *type, struct expr *operand);
struct expr *expr_select(struct expr *condition, struct expr *then, struct expr *otherwise);
struct expr *expr_call(struct function *function, int count, struct expr *const *arguments);
struct expr *expr_primitive(struct type *type, const char *name, int count,
                            struct expr *const *arguments);

#define PRIMITIVE(type, name, ...)                                                                 \
    expr_primitive(type, name, sizeof((struct expr *[]){ __VA_ARGS__ }) / sizeof(struct expr *),   \
                   (struct expr *[]){ __VA_ARGS__ })

/* The same kind of node over other operands. */
struct expr *expr_rebuild(struct expr *expr, struct expr *const *operands);

/* Top down: where `replace` gives an expression, that is the result; on NULL the operands are
 * mapped. */
typedef struct expr *expr_replacer(struct expr *expr, void *data);
struct expr *expr_map(struct expr *expr, expr_replacer *replace, void *data);
/* For expr_map: what a GHashTable has for the node. */
expr_replacer expr_look_up;
struct expr *expr_replace(struct expr *expr, struct expr *part, struct expr *value);
struct expr *expr_substitute(struct expr *expr, struct var *var, struct expr *value);

/* Whether `test` holds for any node. */
typedef bool expr_test(struct expr *expr, void *data);
bool expr_any(struct expr *expr, expr_test *test, void *data);
/* Tests for expr_any: the node is this one, this variable, or a variable in this GHashTable. */
expr_test expr_is, expr_is_var, expr_is_var_in;
/* The node is any variable; it has a floating-point type. */
expr_test expr_is_any_var, expr_is_float;
/* The node is this function, or the primitive of this name (with NULL, of any). */
expr_test expr_is_function, expr_is_primitive;
bool expr_mentions(struct expr *expr, const struct var *var);

bool expr_is_int(const struct expr *expr, int64_t value);
bool expr_is_lvalue(const struct expr *expr);
bool expr_is_register(const struct expr *expr); /* a variable for which var_is_register holds */
/* A field that packing may leave at an address unfit for its type. */
bool expr_is_misaligned_member(const struct expr *expr);
/* What lies under all casts. */
struct expr *expr_uncast(struct expr *expr);
/* For a[i].x.y, the a[i]. */
struct expr *expr_without_fields(struct expr *lvalue);
/* The pointer under any casts of it; else the expression itself. */
struct expr *expr_uncast_pointer(struct expr *expr);
/* Whether it reads anything but register variables. */
bool expr_reads_memory(struct expr *expr);
/* Whether it holds an integer division that may trap. */
bool expr_may_trap(struct expr *expr);
bool op_is_comparison(enum op op);
enum op op_negated(enum op comparison);  /* a < b becomes a >= b */
enum op op_mirrored(enum op comparison); /* a < b becomes b > a */
/* The variable whose own storage an lvalue names (a, a[i], s.f[2]); NULL through a pointer. */
struct var *expr_root_var(const struct expr *lvalue);

/* Calls `visit` on each lvalue whose value evaluating `expr` may read, variables included.
 * `certain` is false under a select, && or ||. */
typedef void read_visitor(struct expr *lvalue, bool certain, void *data);
void expr_visit_reads(struct expr *expr, read_visitor *visit, void *data);
/* The same for finding where an lvalue is, without reading it. */
void expr_visit_address_reads(struct expr *lvalue, read_visitor *visit, void *data);
