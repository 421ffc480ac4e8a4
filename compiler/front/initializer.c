/* Initializers. libclang shows one as it was written, so designators and elided braces are resolved
 * here, into a list of the scalars and whole records that get a value. */
#include "compiler/front/lower.h"

#include <string.h>

enum {
    MOST_STATIC_PARTS = 1 << 16,
    MOST_LOCAL_PARTS = 1 << 10,
    MOST_ZEROED_SINGLY = 32, /* scalars; a larger object is cleared as a whole */
    MOST_NESTING = 32,
};

struct part {
    struct expr *place;
    int64_t offset_bits, size_bits;
    CXCursor initializer;
    struct expr *value; /* in place of the initializer, for a character of a string */
};

/* An aggregate, and which of its members comes next. */
struct level {
    struct part whole;
    int64_t next;
};

struct reading {
    struct lowering *l;
    GArray *parts;
    guint most_parts;
    int64_t end_bits; /* no part goes past this */
};

static struct part whole_object(struct expr *object)
{
    return (struct part){ .place = object, .size_bits = object->type->size * 8 };
}

static bool is_aggregate(const struct type *type)
{
    return type->kind == TYPE_ARRAY || (type->kind == TYPE_RECORD && !type->is_complex);
}

static struct part member_of(struct part whole, int64_t index)
{
    const struct type *type = whole.place->type;
    struct part member;
    if (type->kind == TYPE_ARRAY) {
        member = whole_object(expr_index(whole.place, expr_int(type_index(), index)));
        member.offset_bits = whole.offset_bits + index * member.size_bits;
        return member;
    }
    const struct field *field = &type->fields[index];
    member = whole_object(expr_member(whole.place, field));
    member.offset_bits = whole.offset_bits + field->offset_bits;
    if (field->width_bits)
        member.size_bits = field->width_bits;
    return member;
}

static bool overlaps_any(const GArray *parts, struct part part)
{
    for (guint i = 0; i < parts->len; i++) {
        const struct part *other = &g_array_index(parts, struct part, i);
        if (other->offset_bits < part.offset_bits + part.size_bits &&
            part.offset_bits < other->offset_bits + other->size_bits)
            return true;
    }
    return false;
}

/* We do not follow an initializer that overrides an earlier one. */
static void require_untouched(struct reading *reading, struct part part)
{
    if (part.offset_bits < reading->end_bits &&
        (reading->parts->len > MOST_LOCAL_PARTS || overlaps_any(reading->parts, part)))
        lower_fail(reading->l);
}

static void add_part(struct reading *reading, struct part part)
{
    if (reading->parts->len == reading->most_parts || part.place->type->kind == TYPE_OPAQUE)
        lower_fail(reading->l);
    g_array_append_val(reading->parts, part);
    reading->end_bits = MAX(reading->end_bits, part.offset_bits + part.size_bits);
}

/* One character of a literal as clang prints it: octal escapes have three digits, and `""` ends a
 * hexadecimal one. */
static uint32_t read_character(const char **text)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    const char *at = *text;
    if (*at != '\\') {
        *text = at + 1;
        return (unsigned char)*at;
    }
    char kind = at[1];
    bool is_octal = g_ascii_isdigit(kind);
    if (!is_octal && !strchr("xuU", kind)) {
        *text = at + 2;
        return strchr(letters, kind) ? controls[strchr(letters, kind) - letters] : kind;
    }
    uint32_t code = 0;
    at += is_octal ? 1 : 2;
    for (int digits = is_octal ? 3 : kind == 'u' ? 4 : 8; digits && g_ascii_isxdigit(*at); digits--)
        code = code * (is_octal ? 8 : 16) + g_ascii_xdigit_value(*at++);
    *text = at;
    return code;
}

static void read_string(struct reading *reading, struct part array, CXCursor literal)
{
    const char *text = strchr(cursor_name(literal), '"') + 1;
    struct type *type = array.place->type;
    for (int64_t i = 0; i < type->count; i++) {
        if (g_str_has_prefix(text, "\"\""))
            text += 2;
        if (*text == '"')
            break;
        uint32_t code = read_character(&text);
        if (type->element->size == 2 && code > UINT16_MAX)
            lower_fail(reading->l);
        struct part character = member_of(array, i);
        character.value = expr_cast(type->element, expr_int(type_int64(), code));
        add_part(reading, character);
    }
}

static bool is_string_for(const struct type *type, CXCursor initializer)
{
    return type->kind == TYPE_ARRAY && type->element->kind == TYPE_INT &&
           cursor_unwrap(initializer).kind == CXCursor_StringLiteral;
}

/* Whether the initializer is for the whole object, and not just for its first member. */
static bool fills(const struct type *type, CXCursor initializer)
{
    return initializer.kind == CXCursor_InitListExpr || !is_aggregate(type) ||
           is_string_for(type, initializer) ||
           (type->kind == TYPE_RECORD && types_convert(cursor_type(initializer)) == type);
}

struct path {
    struct level levels[MOST_NESTING];
    int depth;
};

static struct level *innermost(struct path *path)
{
    return &path->levels[path->depth - 1];
}

static struct part next_member(struct reading *reading, struct path *path)
{
    struct level *level = innermost(path);
    const struct type *type = level->whole.place->type;
    if (!is_aggregate(type) || level->next < 0 || level->next >= type->count)
        lower_fail(reading->l);
    return member_of(level->whole, level->next);
}

static void descend(struct reading *reading, struct path *path)
{
    struct part member = next_member(reading, path);
    if (path->depth == MOST_NESTING)
        lower_fail(reading->l);
    path->levels[path->depth++] = (struct level){ member, 0 };
}

static void advance(struct path *path)
{
    for (;; path->depth--) {
        struct level *level = innermost(path);
        const struct type *type = level->whole.place->type;
        level->next = type->is_union ? type->count : level->next + 1;
        if (level->next < type->count || path->depth == 1)
            return;
    }
}

static bool is_designated(CXCursor item)
{
    return item.kind == CXCursor_UnexposedExpr && cursor_type(item).kind == CXType_Void;
}

/* Follows .a[2].b = value, and returns the value. */
static CXCursor designate(struct reading *reading, struct path *path, CXCursor item)
{
    struct lowering *l = reading->l;
    struct cursors steps = cursor_children(item);
    bool must_descend = false;
    path->depth = 1;
    for (int i = 0; i < steps.count - 1; i++) {
        const char *name = NULL;
        if (steps.at[i].kind == CXCursor_MemberRef &&
            !(name = types_field_name(clang_getCursorReferenced(steps.at[i]))))
            continue;
        for (bool arrived = false; !arrived; must_descend = true) {
            if (must_descend)
                descend(reading, path);
            struct level *level = innermost(path);
            if (level->whole.place->type->is_union)
                require_untouched(reading, level->whole);
            if (name) {
                level->next = types_find_field(level->whole.place->type, name);
                arrived = g_str_equal(next_member(reading, path).place->field->name, name);
                continue;
            }
            /* A range, [1 ... 3], looks like two subscripts. */
            int after = source_next_token(l->source, cursor_end(steps.at[i]));
            if (l->source->unit->text[after] != ']' || !cursor_integer(steps.at[i], &level->next))
                lower_fail(l);
            arrived = true;
        }
    }
    return cursors_last(steps);
}

static void read_initializer(struct reading *reading, struct part part, CXCursor initializer)
{
    struct type *type = part.place->type;
    require_untouched(reading, part);
    if (is_string_for(type, initializer)) {
        read_string(reading, part, cursor_unwrap(initializer));
        return;
    }
    if (initializer.kind != CXCursor_InitListExpr) {
        part.initializer = initializer;
        add_part(reading, part);
        return;
    }
    struct cursors items = cursor_children(initializer);
    if (items.count == 1 && (!is_aggregate(type) || is_string_for(type, items.at[0]))) {
        read_initializer(reading, part, items.at[0]);
        return;
    }
    struct path path = { { { part, 0 } }, 1 };
    for (int i = 0; i < items.count; i++) {
        CXCursor item = items.at[i];
        if (is_designated(item))
            item = designate(reading, &path, item);
        while (!fills(next_member(reading, &path).place->type, item))
            descend(reading, &path);
        read_initializer(reading, next_member(reading, &path), item);
        advance(&path);
    }
}

static int compare_offsets(const void *first, const void *second)
{
    const struct part *a = first, *b = second;
    return (a->offset_bits > b->offset_bits) - (a->offset_bits < b->offset_bits);
}

/* In the order of their offsets, which is the order in which clang evaluates them. */
static GArray *read_parts(struct lowering *l, struct expr *object, CXCursor initializer, guint most)
{
    struct reading reading = { l, g_array_new(false, false, sizeof(struct part)), most, 0 };
    read_initializer(&reading, whole_object(object), initializer);
    g_array_sort(reading.parts, compare_offsets);
    return reading.parts;
}

/* Lists the scalars of an object; false if they are many or it is not made of scalars alone. */
static bool list_scalars(struct part part, GArray *scalars)
{
    const struct type *type = part.place->type;
    if (type_is_scalar(type)) {
        g_array_append_val(scalars, part);
        return scalars->len <= MOST_ZEROED_SINGLY;
    }
    if (!is_aggregate(type) || type->is_union || type->count > MOST_ZEROED_SINGLY)
        return false;
    for (int64_t i = 0; i < type->count; i++)
        if (!list_scalars(member_of(part, i), scalars))
            return false;
    return true;
}

static int64_t total_bits(const GArray *parts)
{
    int64_t bits = 0;
    for (guint i = 0; i < parts->len; i++)
        bits += g_array_index(parts, struct part, i).size_bits;
    return bits;
}

/* Programs compare and hash records that `= { 0 }` cleared, padding and all. */
static void zero_the_rest(struct lowering *l, struct part whole, const GArray *given)
{
    if (total_bits(given) == whole.size_bits)
        return;
    g_autoptr(GArray) scalars = g_array_new(false, false, sizeof(struct part));
    bool is_listed = list_scalars(whole, scalars);
    if (is_listed && total_bits(scalars) == total_bits(given))
        return;
    struct expr *zero = expr_int(type_int(), 0);
    if (is_listed && total_bits(scalars) == whole.size_bits) {
        for (guint i = 0; i < scalars->len; i++)
            if (!overlaps_any(given, g_array_index(scalars, struct part, i)))
                lower_store(l, g_array_index(scalars, struct part, i).place, zero);
        return;
    }
    struct type *bytes = type_pointer(type_void());
    GPtrArray *arguments = g_ptr_array_new();
    g_ptr_array_add(arguments, expr_cast(bytes, lower_address(whole.place)));
    g_ptr_array_add(arguments, zero);
    g_ptr_array_add(arguments,
                    expr_int(type_integer((int)bytes->size, false), whole.place->type->size));
    lower_builtin_call(l, "__builtin_memset", bytes, arguments, false);
}

void lower_initializer(struct lowering *l, struct expr *object, CXCursor initializer)
{
    if (object->type->size < 0)
        lower_fail(l);
    GArray *parts = read_parts(l, object, initializer, MOST_LOCAL_PARTS);
    zero_the_rest(l, whole_object(object), parts);
    for (guint i = 0; i < parts->len; i++) {
        struct part part = g_array_index(parts, struct part, i);
        lower_store(l, part.place, part.value ? part.value : lower_value(l, part.initializer));
    }
    g_array_unref(parts);
}

static void reject_read(struct expr *read G_GNUC_UNUSED, bool certain G_GNUC_UNUSED, void *l)
{
    lower_fail(l);
}

static struct expr *constant_of(struct lowering *l, struct part part)
{
    struct type *type = part.place->type;
    int64_t number;
    if (part.value)
        return part.value;
    if (!type_is_scalar(type))
        lower_fail(l);
    struct type *given = types_convert_value(cursor_type(part.initializer));
    if (type_is_integer(given) && cursor_integer(part.initializer, &number))
        return expr_cast(type, expr_int(given, number));
    struct expr *value = lower_convert(l, type, lower_value(l, part.initializer));
    expr_visit_reads(value, reject_read, l);
    if (lower_mark(l))
        lower_fail(l);
    return value;
}

/* What a bit-field holds once `value` is stored in it. */
static struct expr *narrowed(struct lowering *l, struct expr *value, int width_bits)
{
    if (value->kind != EXPR_INT)
        lower_fail(l);
    uint64_t shifted = (uint64_t)value->value << (64 - width_bits);
    return expr_int(value->type, value->type->is_signed ? (int64_t)shifted >> (64 - width_bits)
                                                        : (int64_t)(shifted >> (64 - width_bits)));
}

static void read_initial_values(struct lowering *l, CXCursor initializer, void *data)
{
    struct var *var = data;
    l->at.scope = NULL;
    GArray *parts = read_parts(l, expr_var(var), initializer, MOST_STATIC_PARTS);
    GArray *initial = g_array_sized_new(false, false, sizeof(struct initial_value), parts->len);
    for (guint i = 0; i < parts->len; i++) {
        struct part part = g_array_index(parts, struct part, i);
        int width_bits = part.place->kind == EXPR_MEMBER ? part.place->field->width_bits : 0;
        struct initial_value value = { part.offset_bits, width_bits, constant_of(l, part) };
        if (width_bits)
            value.value = narrowed(l, value.value, width_bits);
        g_array_append_val(initial, value);
    }
    g_array_unref(parts);
    var->initial = initial;
}

bool lower_initial_values(struct lowering *l, struct var *var, CXCursor initializer)
{
    var->initial = NULL;
    return lower_attempt(l, read_initial_values, initializer, var);
}

void lower_static_initializer(struct lowering *l, struct var *var, CXCursor declaration)
{
    CXCursor initializer = clang_Cursor_getVarDeclInitializer(declaration);
    if (clang_Cursor_isNull(initializer)) {
        if (!var->initial && !var->mentions)
            var->initial = g_array_new(false, false, sizeof(struct initial_value));
        return;
    }
    if (!lower_initial_values(l, var, initializer)) {
        var->mentions = g_ptr_array_new();
        lower_mentions(l, initializer, var->mentions);
    }
}
