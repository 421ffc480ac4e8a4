#include "compiler/ir/type.h"

#include "compiler/ir/arena.h"

static GHashTable *interned;
static int pointer_size, next_id;

static guint type_hash(gconstpointer data)
{
    const struct type *type = data;
    guint element = type->element ? (guint)type->element->id : 0;
    return (element * 8191 + (guint)type->count) * 31 + type->kind * 2 + type->is_signed;
}

static gboolean type_same(gconstpointer left, gconstpointer right)
{
    const struct type *a = left, *b = right;
    return a->kind == b->kind && a->element == b->element && a->count == b->count &&
           a->is_signed == b->is_signed && a->size == b->size;
}

static struct type *intern(struct type shape)
{
    struct type *type = g_hash_table_lookup(interned, &shape);
    if (!type) {
        shape.id = ++next_id;
        type = arena_copy(&shape, sizeof shape);
        g_hash_table_add(interned, type);
    }
    return type;
}

void types_init(int pointer_bytes)
{
    if (!interned)
        interned = g_hash_table_new(type_hash, type_same);
    pointer_size = pointer_bytes;
}

static struct type *arithmetic(enum type_kind kind, int bytes, bool is_signed, const char *name)
{
    return intern((struct type){ .kind = kind,
                                 .size = bytes,
                                 .align = bytes & -bytes,
                                 .is_signed = is_signed,
                                 .name = name });
}

struct type *type_void(void)
{
    return arithmetic(TYPE_VOID, 1, false, "void"); /* GNU C steps a void pointer by bytes */
}

struct type *type_bool(void)
{
    return arithmetic(TYPE_BOOL, 1, false, "_Bool");
}

struct type *type_integer(int bytes, bool is_signed)
{
    static const char *const names[4][2] = { { "unsigned char", "signed char" },
                                             { "unsigned short", "short" },
                                             { "unsigned", "int" },
                                             { "unsigned long long", "long long" } };
    static struct type *known[4][2];
    int rank = g_bit_nth_lsf(bytes, -1);
    g_assert(rank >= 0 && rank < 4 && bytes == 1 << rank);
    if (!known[rank][is_signed])
        known[rank][is_signed] = arithmetic(TYPE_INT, bytes, is_signed, names[rank][is_signed]);
    return known[rank][is_signed];
}

struct type *type_int(void)
{
    return type_integer(4, true);
}

struct type *type_int64(void)
{
    return type_integer(8, true);
}

struct type *type_byte(void)
{
    return type_integer(1, false);
}

struct type *type_index(void)
{
    return type_integer(pointer_size, true);
}

struct type *type_address(void)
{
    return type_integer((int)type_index()->size, false);
}

struct type *type_float(int bytes)
{
    const char *name = bytes == 4 ? "float" : bytes == 8 ? "double" : "long double";
    return arithmetic(TYPE_FLOAT, bytes, true, name);
}

struct type *type_pointer(struct type *element)
{
    return intern((struct type){
        .kind = TYPE_POINTER, .size = pointer_size, .align = pointer_size, .element = element });
}

struct type *type_array(struct type *element, int64_t count)
{
    bool complete = count >= 0 && element->size >= 0;
    return intern((struct type){ .kind = TYPE_ARRAY,
                                 .size = complete ? count * element->size : -1,
                                 .align = element->align,
                                 .element = element,
                                 .count = count });
}

struct type *type_vector(struct type *element, int lanes)
{
    return intern((struct type){ .kind = TYPE_VECTOR,
                                 .size = lanes * element->size,
                                 .align = (int)MIN(lanes * element->size, 64),
                                 .is_signed = element->is_signed,
                                 .element = element,
                                 .count = lanes });
}

struct type *type_new(enum type_kind kind)
{
    struct type *type = NEW(struct type);
    *type = (struct type){ .kind = kind, .id = ++next_id, .size = -1, .align = 1 };
    return type;
}

bool type_is_integer(const struct type *type)
{
    return type->kind == TYPE_INT || type->kind == TYPE_BOOL;
}

bool type_is_scalar(const struct type *type)
{
    return type_is_integer(type) || type->kind == TYPE_FLOAT || type->kind == TYPE_POINTER;
}

static bool holds_kind(const struct type *type, enum type_kind kind)
{
    if (type->kind == TYPE_ARRAY)
        return holds_kind(type->element, kind);
    for (int i = 0; type->kind == TYPE_RECORD && i < type->count; i++)
        if (holds_kind(type->fields[i].type, kind))
            return true;
    return type->kind == kind;
}

bool type_holds_opaque(const struct type *type)
{
    return holds_kind(type, TYPE_OPAQUE);
}

bool type_holds_pointer(const struct type *type)
{
    return holds_kind(type, TYPE_POINTER) || type_holds_opaque(type);
}

struct type *type_innermost(struct type *type)
{
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    return type;
}

struct type *type_lane(const struct type *type)
{
    return type->kind == TYPE_VECTOR ? type->element : (struct type *)type;
}

int64_t type_min(const struct type *type)
{
    return type->is_signed ? -type_max(type) - 1 : 0;
}

int64_t type_max(const struct type *type)
{
    if (type->kind == TYPE_BOOL)
        return 1;
    if (type->size == 8)
        return INT64_MAX;
    return ((int64_t)1 << (8 * type->size - type->is_signed)) - 1;
}

bool type_includes(const struct type *wide, const struct type *narrow)
{
    if (wide == narrow || narrow->kind == TYPE_BOOL)
        return true;
    return wide->kind == TYPE_INT && wide->size > narrow->size &&
           (wide->is_signed || !narrow->is_signed);
}
