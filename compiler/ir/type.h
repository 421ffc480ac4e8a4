/* Types, without qualifiers or typedef names. All but records, functions and opaque types are
 * interned, so they compare by address. No type has a variable size: the front end turns a
 * variable-length array into a flat array of its innermost fixed-size element. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum type_kind {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_INT, /* up to 64 bits; an enum is its underlying type */
    TYPE_FLOAT,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_RECORD,
    TYPE_FUNCTION,
    TYPE_VECTOR, /* made by the planner only */
    TYPE_OPAQUE, /* known by size and alignment alone, such as _Complex or __int128 */
};

struct field {
    const char *name;
    struct type *type;
    int64_t offset_bits;
    int width_bits; /* 0 unless a bit-field */
};

struct type {
    enum type_kind kind;
    int id;
    int64_t size; /* bytes; -1 when incomplete */
    int align;
    bool is_signed;
    const char *name;     /* an arithmetic type's C spelling, a record's tag */
    struct type *element; /* of a pointer, array or vector; a function's result */
    int64_t count;        /* array elements (-1 unknown), vector lanes, fields or parameters */
    struct field *fields;
    struct type **parameters;
    bool is_union, is_variadic, has_prototype;
    bool is_complex; /* a record that stands for a _Complex type */
};

/* Sets the target's data model. Call it before anything else in the IR. */
void types_init(int pointer_bytes);

struct type *type_void(void);
struct type *type_bool(void);
struct type *type_integer(int bytes, bool is_signed);
struct type *type_int(void);
struct type *type_int64(void);
struct type *type_byte(void);
/* The signed type as wide as a pointer: the type of every subscript. */
struct type *type_index(void);
/* The unsigned one. */
struct type *type_address(void);
/* 4 is float, 8 is double, and anything larger is long double. */
struct type *type_float(int bytes);
struct type *type_pointer(struct type *element);
struct type *type_array(struct type *element, int64_t count);
struct type *type_vector(struct type *element, int lanes);
/* A record, function or opaque type for the caller to fill in. */
struct type *type_new(enum type_kind kind);

bool type_is_integer(const struct type *type); /* _Bool included */
bool type_is_scalar(const struct type *type);  /* integer, floating or pointer */
/* In any element or field. An opaque type may hold a pointer. */
bool type_holds_opaque(const struct type *type);
bool type_holds_pointer(const struct type *type);
/* The element of an array of any rank; else the type itself. */
struct type *type_innermost(struct type *type);
/* The element of a vector; else the type itself. */
struct type *type_lane(const struct type *type);
/* The limits of an integer type; the largest unsigned 64-bit value is given as INT64_MAX. */
int64_t type_min(const struct type *type);
int64_t type_max(const struct type *type);
/* Whether every value of the integer type `narrow` is a value of `wide`. */
bool type_includes(const struct type *wide, const struct type *narrow);
