#include "compiler/front/types.h"

#include <inttypes.h>
#include <string.h>

#define ANONYMOUS_PREFIX "weft_anonymous_"

static GHashTable *by_shape;       /* text to struct type, for the whole program */
static GHashTable *by_declaration; /* a record's cursor to struct type, for one parse */
static GHashTable *shape_digests;  /* a record's cursor to text, for one parse */
static bool has_complex_records;

void types_forget_unit(void)
{
    if (by_shape) {
        g_hash_table_unref(by_declaration);
        g_hash_table_unref(shape_digests);
    } else {
        by_shape = g_hash_table_new(g_str_hash, g_str_equal);
    }
    by_declaration = cursor_table_new();
    shape_digests = cursor_table_new();
}

/* The type of this shape; one that is new has its size and alignment, and the rest is to fill. */
static struct type *intern(const char *shape, enum type_kind kind, const CXType *layout,
                           bool *is_new)
{
    struct type *type = g_hash_table_lookup(by_shape, shape);
    *is_new = !type;
    if (type)
        return type;
    type = type_new(kind);
    type->size = layout ? MAX(clang_Type_getSizeOf(*layout), -1) : -1;
    type->align = layout ? (int)MAX(clang_Type_getAlignOf(*layout), 1) : 1;
    g_hash_table_insert(by_shape, (char *)arena_printf("%s", shape), type);
    return type;
}

bool types_is_array(CXType type)
{
    return type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray ||
           type.kind == CXType_VariableArray;
}

CXType types_inner(CXType type)
{
    return clang_getCanonicalType(types_is_array(type) ? clang_getArrayElementType(type)
                                                       : clang_getPointeeType(type));
}

int types_variable_levels(CXType type)
{
    int levels = 0;
    for (; type.kind != CXType_Invalid; type = types_inner(type))
        levels += type.kind == CXType_VariableArray;
    return levels;
}

const char *types_field_name(CXCursor field)
{
    const char *name = cursor_name(field);
    return *name && !strchr(name, '(') ? name : NULL;
}

int types_find_field(const struct type *record, const char *name)
{
    for (int i = 0; record->kind == TYPE_RECORD && i < record->count; i++) {
        const struct field *field = &record->fields[i];
        if (g_str_equal(field->name, name) || (g_str_has_prefix(field->name, ANONYMOUS_PREFIX) &&
                                               types_find_field(field->type, name) >= 0))
            return i;
    }
    return -1;
}

/* A bit-field without a name is padding. */
static enum CXVisitorResult collect_field(CXCursor field, void *fields)
{
    if (!clang_Cursor_isBitField(field) || types_field_name(field))
        g_array_append_val(fields, field);
    return CXVisit_Continue;
}

static GArray *fields_of(CXType record)
{
    GArray *fields = g_array_new(false, false, sizeof(CXCursor));
    clang_Type_visitFields(record, collect_field, fields);
    return fields;
}

static const char *record_tag(CXType record)
{
    CXCursor declaration = clang_getTypeDeclaration(record);
    return clang_Cursor_isAnonymous(declaration) ? "" : cursor_name(declaration);
}

static const char *record_shape(CXType record);

static void append_shape(GString *shape, CXType type)
{
    bool behind_pointer = false;
    for (; type.kind == CXType_Pointer || types_is_array(type); type = types_inner(type)) {
        behind_pointer |= type.kind == CXType_Pointer;
        g_string_append_printf(shape, "%d[%lld]", type.kind, clang_getArraySize(type));
    }
    if (type.kind == CXType_Record)
        g_string_append(shape, behind_pointer ? record_tag(type) : record_shape(type));
    else if (type.kind == CXType_FunctionProto || type.kind == CXType_FunctionNoProto)
        g_string_append(shape, "()");
    else
        g_string_append_printf(shape, "#%d", types_convert(type)->id);
}

static const char *record_shape(CXType record)
{
    CXCursor declaration = clang_getTypeDeclaration(record);
    const char *digest = cursor_table_get(shape_digests, declaration);
    if (digest)
        return digest;
    g_autoptr(GString) shape = g_string_new(NULL);
    g_string_printf(shape, "%d %s %lld %lld", declaration.kind, record_tag(record),
                    clang_Type_getSizeOf(record), clang_Type_getAlignOf(record));
    g_autoptr(GArray) fields = fields_of(record);
    for (guint i = 0; i < fields->len; i++) {
        CXCursor field = g_array_index(fields, CXCursor, i);
        const char *name = types_field_name(field);
        g_string_append_printf(shape, ";%s %lld %d ", name ? name : "",
                               clang_Cursor_getOffsetOfField(field),
                               clang_getFieldDeclBitWidth(field));
        append_shape(shape, cursor_type(field));
    }
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, shape->str, -1);
    digest = arena_printf("%s", sum);
    cursor_table_set(shape_digests, declaration, (char *)digest);
    return digest;
}

static void fill_record(struct type *type, CXType record)
{
    g_autoptr(GArray) fields = fields_of(record);
    type->name = *record_tag(record) ? record_tag(record) : "anonymous";
    type->is_union = clang_getTypeDeclaration(record).kind == CXCursor_UnionDecl;
    type->fields = arena_alloc(fields->len * sizeof *type->fields);
    for (guint i = 0; i < fields->len; i++) {
        CXCursor field = g_array_index(fields, CXCursor, i);
        const char *name = types_field_name(field);
        type->fields[i] = (struct field){
            .name = name ? name : arena_printf(ANONYMOUS_PREFIX "%u", i),
            .type = types_convert(cursor_type(field)),
            .offset_bits = clang_Cursor_getOffsetOfField(field),
            .width_bits = MAX(clang_getFieldDeclBitWidth(field), 0),
        };
    }
    type->count = fields->len;
}

static struct type *convert_record(CXType record)
{
    CXCursor declaration = clang_getTypeDeclaration(record);
    struct type *type = cursor_table_get(by_declaration, declaration);
    if (type)
        return type;
    bool is_new;
    type = intern(record_shape(record), TYPE_RECORD, &record, &is_new);
    cursor_table_set(by_declaration, declaration, type);
    if (is_new)
        fill_record(type, record);
    return type;
}

struct type *types_function(struct type *result, int count, struct type **parameters,
                            bool is_variadic, bool has_prototype)
{
    g_autoptr(GString) shape = g_string_new(NULL);
    g_string_printf(shape, "function %d %d %d", is_variadic, has_prototype, result->id);
    for (int i = 0; i < count; i++)
        g_string_append_printf(shape, " %d", parameters[i]->id);
    bool is_new;
    struct type *type = intern(shape->str, TYPE_FUNCTION, NULL, &is_new);
    if (is_new) {
        type->element = result;
        type->count = count;
        type->parameters = parameters;
        type->is_variadic = is_variadic;
        type->has_prototype = has_prototype;
    }
    return type;
}

static struct type *convert_function(CXType function)
{
    bool has_prototype = function.kind == CXType_FunctionProto;
    int count = has_prototype ? clang_getNumArgTypes(function) : 0;
    struct type **parameters = arena_alloc(count * sizeof *parameters);
    for (int i = 0; i < count; i++)
        parameters[i] = types_convert_value(clang_getArgType(function, i));
    return types_function(types_convert(clang_getResultType(function)), count, parameters,
                          has_prototype && clang_isFunctionTypeVariadic(function), has_prototype);
}

static struct type *convert_opaque(CXType type)
{
    g_autofree char *shape = g_strdup_printf("opaque %lld %lld", clang_Type_getSizeOf(type),
                                             clang_Type_getAlignOf(type));
    bool is_new;
    return intern(shape, TYPE_OPAQUE, &type, &is_new);
}

void types_set_complex_records(bool are_records)
{
    has_complex_records = are_records;
}

struct type *types_complex(struct type *element)
{
    if (!has_complex_records || element->kind != TYPE_FLOAT || element->size > 8)
        return NULL;
    bool is_new;
    struct type *type = intern(element->name, TYPE_RECORD, NULL, &is_new);
    if (is_new) {
        struct field fields[] = { { "re", element, 0, 0 },
                                  { "im", element, 8 * element->size, 0 } };
        type->name = "number";
        type->size = 2 * element->size;
        type->align = element->align;
        type->fields = arena_copy(fields, sizeof fields);
        type->count = G_N_ELEMENTS(fields);
        type->is_complex = true;
    }
    return type;
}

static struct type *flat_element(CXType type)
{
    while (type.kind == CXType_VariableArray)
        type = types_inner(type);
    return types_convert(type);
}

struct type *types_convert(CXType type)
{
    type = clang_getCanonicalType(type);
    switch (type.kind) {
    case CXType_Void:
        return type_void();
    case CXType_Bool:
        return type_bool();
    case CXType_Char_U:
    case CXType_UChar:
    case CXType_UShort:
    case CXType_UInt:
    case CXType_ULong:
    case CXType_ULongLong:
        return type_integer((int)clang_Type_getSizeOf(type), false);
    case CXType_Char_S:
    case CXType_SChar:
    case CXType_Short:
    case CXType_Int:
    case CXType_Long:
    case CXType_LongLong:
        return type_integer((int)clang_Type_getSizeOf(type), true);
    case CXType_Float:
    case CXType_Double:
    case CXType_LongDouble:
        return type_float((int)clang_Type_getSizeOf(type));
    case CXType_Enum: {
        CXType underlying = clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type));
        return underlying.kind == CXType_Invalid ? type_int() : types_convert(underlying);
    }
    case CXType_Pointer:
        return type_pointer(flat_element(types_inner(type)));
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
    case CXType_VariableArray:
        return type_array(flat_element(types_inner(type)), clang_getArraySize(type));
    case CXType_Record:
        return convert_record(type);
    case CXType_FunctionProto:
    case CXType_FunctionNoProto:
        return convert_function(type);
    case CXType_Complex: {
        struct type *record = types_complex(types_convert(clang_getElementType(type)));
        return record ? record : convert_opaque(type);
    }
    default:
        return convert_opaque(type);
    }
}

struct type *types_convert_value(CXType type)
{
    struct type *converted = types_convert(type);
    if (converted->kind == TYPE_ARRAY)
        return type_pointer(converted->element);
    return converted->kind == TYPE_FUNCTION ? type_pointer(converted) : converted;
}
