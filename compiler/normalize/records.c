/* After inlining, `struct point p; move(&p);` names only p.x and p.y, which become variables. */
#include "compiler/analysis/library.h"
#include "compiler/normalize/passes.h"

enum { MAX_FIELDS = 24, MAX_PADDING_BYTES = 24 };

static bool note_address(struct expr *expr, void *taken)
{
    struct var *var = expr->kind == EXPR_ADDRESS ? expr_root_var(expr->operands[0]) : NULL;
    if (var)
        g_hash_table_add(taken, var);
    return false;
}

static bool is_splittable(const struct type *type)
{
    if (type->kind != TYPE_RECORD || type->is_union || type->count > MAX_FIELDS)
        return false;
    for (int i = 0; i < type->count; i++)
        if (type->fields[i].width_bits || type->fields[i].type->size <= 0)
            return false;
    return true;
}

static bool copies_by_field(const struct type *type)
{
    int64_t bytes = 0;
    for (int i = 0; i < type->count; i++) {
        const struct type *field = type->fields[i].type;
        bool is_plain = type_is_scalar(field) && field->size <= 8;
        if (!is_plain && !(is_splittable(field) && copies_by_field(field)))
            return false;
        bytes += field->size;
    }
    return type->size - bytes <= MAX_PADDING_BYTES;
}

/* The program may look at a record's padding, so that has variables too. */
struct gap {
    int64_t offset;
    struct type *type;
};

static GArray *gaps_of(const struct type *record)
{
    GArray *gaps = g_array_new(false, false, sizeof(struct gap));
    for (int i = 0; copies_by_field(record) && i < record->count; i++) {
        int64_t at = record->fields[i].offset_bits / 8 + record->fields[i].type->size;
        int64_t end = i + 1 < record->count ? record->fields[i + 1].offset_bits / 8 : record->size;
        while (at < end) {
            int bytes = at % 2 || end - at < 2 ? 1 : at % 4 || end - at < 4 ? 2 : 4;
            g_array_append_val(gaps, ((struct gap){ at, type_integer(bytes, false) }));
            at += bytes;
        }
    }
    return gaps;
}

/* `records` maps each record to be split to the array of its fields' variables, and then its gaps'.
 */
static bool is_split(GHashTable *records, const struct expr *expr)
{
    return expr->kind == EXPR_VAR && g_hash_table_contains(records, expr->var);
}

static struct expr *keep_whole_uses(struct expr *expr, void *records)
{
    if (expr->kind == EXPR_MEMBER && expr->operands[0]->kind == EXPR_VAR)
        return expr;
    if (expr->kind == EXPR_VAR)
        g_hash_table_remove(records, expr->var);
    return NULL;
}

static bool is_record_copy(const struct stmt *stmt)
{
    return stmt->kind == STMT_ASSIGN && is_splittable(stmt->target->type) &&
           stmt->value->type == stmt->target->type && expr_is_lvalue(stmt->value) &&
           copies_by_field(stmt->target->type);
}

/* The variable that a statement sets to zero bytes, as an initializer does; or NULL. */
static struct expr *cleared_record(const struct stmt *stmt)
{
    if (stmt->kind != STMT_CALL || stmt->target || stmt->value->kind != EXPR_FUNCTION ||
        !library_callee(stmt) || !library_is_one_of(stmt->value->function, "memset") ||
        stmt->arguments->len != 3 || !expr_is_int(stmt->arguments->pdata[1], 0))
        return NULL;
    struct expr *pointer = expr_uncast_pointer(stmt->arguments->pdata[0]);
    struct expr *record = pointer->kind == EXPR_ADDRESS ? pointer->operands[0] : NULL;
    return record && record->kind == EXPR_VAR && is_splittable(record->type) &&
                   copies_by_field(record->type) &&
                   expr_is_int(stmt->arguments->pdata[2], record->type->size)
               ? record
               : NULL;
}

static bool note_addresses(struct stmt *stmt, void *taken)
{
    return !cleared_record(stmt) && stmt_any_own(stmt, note_address, taken);
}

static bool rule_out(struct stmt *stmt, void *records)
{
    if (cleared_record(stmt))
        return false;
    if (!is_record_copy(stmt)) {
        stmt_map_own(stmt, keep_whole_uses, records);
        return false;
    }
    struct expr *sides[] = { stmt->target, stmt->value };
    for (int i = 0; i < 2; i++) {
        if (sides[i]->kind != EXPR_VAR)
            expr_map(sides[i], keep_whole_uses, records);
        else if (sides[1 - i] != sides[i] && expr_mentions(sides[1 - i], sides[i]->var))
            g_hash_table_remove(records, sides[i]->var); /* node = *node.next */
    }
    return false;
}

static struct expr *replace_field(struct expr *expr, void *records)
{
    if (expr->kind != EXPR_MEMBER || !is_split(records, expr->operands[0]))
        return NULL;
    struct var *record = expr->operands[0]->var;
    struct var **fields = g_hash_table_lookup(records, record);
    return expr_var(fields[expr->field - record->type->fields]);
}

static void declare_fields(struct stmt *block, GHashTable *records)
{
    struct var *record = stmt_detach(block)->var;
    g_autoptr(GArray) gaps = gaps_of(record->type);
    struct var **fields = arena_alloc((record->type->count + gaps->len) * sizeof *fields);
    for (int i = 0; i < record->type->count; i++) {
        const struct field *field = &record->type->fields[i];
        const char *name = arena_printf("%s_%s", record->name, field->name ? field->name : "part");
        fields[i] = var_new(name, field->type);
        fields[i]->loc = record->loc;
        /* For the points-to sets it is still a part of the record. */
        if (type_is_scalar(field->type))
            pointsto_adopt(fields[i], expr_member(expr_var(record), field));
        else
            fields[i]->source = record->source ? record->source : record;
        block_append(block, stmt_declare(block->loc, fields[i]));
    }
    for (guint i = 0; i < gaps->len; i++) {
        struct expr *zero = expr_int(g_array_index(gaps, struct gap, i).type, 0);
        fields[record->type->count + i] = block_let(block, "padding", zero)->var;
    }
    g_hash_table_insert(records, record, fields);
}

static struct expr *gap_in(GHashTable *records, struct expr *record, const GArray *gaps, guint at)
{
    struct gap gap = g_array_index(gaps, struct gap, at);
    if (is_split(records, record))
        return expr_var(
            ((struct var **)g_hash_table_lookup(records, record->var))[record->type->count + at]);
    return expr_deref(expr_advance_bytes(expr_cast(type_pointer(gap.type), expr_address(record)),
                                         expr_int(type_index(), gap.offset)));
}

/* A record among the fields keeps a call of its own, until it is split in turn. */
static void clear_fields(struct stmt *block, struct expr *record, GHashTable *records)
{
    struct stmt *call = stmt_detach(block);
    for (int i = 0; i < record->type->count; i++) {
        struct expr *field = replace_field(expr_member(record, &record->type->fields[i]), records);
        if (type_is_scalar(field->type)) {
            block_append(block, stmt_assign(block->loc, field,
                                            expr_cast(field->type, expr_int(type_int(), 0))));
            continue;
        }
        block_append(block, stmt_clone(call));
        struct expr **arguments = (struct expr **)block_last(block)->arguments->pdata;
        field->var->address_taken = true;
        arguments[0] = expr_cast(arguments[0]->type, expr_address(field));
        arguments[2] = expr_int(arguments[2]->type, field->type->size);
    }
    g_autoptr(GArray) gaps = gaps_of(record->type);
    for (guint i = 0; i < gaps->len; i++) {
        struct expr *gap = gap_in(records, record, gaps, i);
        block_append(block, stmt_assign(block->loc, gap, expr_int(gap->type, 0)));
    }
}

/* The target's address must not change while its fields are stored. */
static void copy_fields(struct stmt *block, GHashTable *records)
{
    struct stmt *copy = stmt_detach(block);
    struct expr *target = copy->target;
    if (target->kind != EXPR_VAR && expr_reads_memory(expr_address(target))) {
        struct expr *pointer = block_let(block, "to", expr_address(target));
        pointsto_adopt(pointer->var, expr_address(target));
        target = expr_deref(pointer);
    }
    for (int i = 0; i < target->type->count; i++) {
        const struct field *field = &target->type->fields[i];
        block_append(block, stmt_assign(block->loc, expr_member(target, field),
                                        expr_member(copy->value, field)));
    }
    g_autoptr(GArray) gaps = gaps_of(target->type);
    for (guint i = 0; i < gaps->len; i++)
        block_append(block, stmt_assign(block->loc, gap_in(records, target, gaps, i),
                                        gap_in(records, copy->value, gaps, i)));
}

static void rewrite(struct stmt *stmt, GHashTable *records)
{
    if (is_record_copy(stmt) && (is_split(records, stmt->target) || is_split(records, stmt->value)))
        copy_fields(stmt, records);
    else if (cleared_record(stmt) && is_split(records, cleared_record(stmt)))
        clear_fields(stmt, cleared_record(stmt), records);
    stmt_map_own(stmt, replace_field, records);
    for (guint at = 0; stmt_child(stmt, at); at++) {
        struct stmt *child = stmt_child(stmt, at);
        if (child->kind != STMT_DECLARE || !g_hash_table_contains(records, child->var)) {
            rewrite(child, records);
            continue;
        }
        declare_fields(child, records);
        g_ptr_array_remove_index(stmt->children, at--);
        FOR_EACH(struct stmt, declaration, child->children)
            block_insert(stmt, ++at, declaration);
    }
}

struct survey {
    GHashTable *taken, *records;
    bool freed;
};

static bool survey_declaration(struct stmt *stmt, void *data)
{
    struct survey *survey = data;
    if (stmt->kind != STMT_DECLARE || stmt->var->type->kind == TYPE_ARRAY)
        return false;
    bool is_taken = g_hash_table_contains(survey->taken, stmt->var);
    if (stmt->var->address_taken && !is_taken && type_is_scalar(stmt->var->type)) {
        stmt->var->address_taken = false;
        survey->freed = true;
    }
    if (is_splittable(stmt->var->type) && !is_taken)
        g_hash_table_insert(survey->records, stmt->var, NULL);
    return false;
}

bool split_records(struct stmt *block)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) records = g_hash_table_new(NULL, NULL);
    struct survey survey = { taken, records, false };
    stmt_any(block, note_addresses, taken);
    stmt_any(block, survey_declaration, &survey);
    if (g_hash_table_size(records))
        stmt_any(block, rule_out, records);
    if (!g_hash_table_size(records))
        return survey.freed;
    rewrite(block, records);
    return true;
}
