/* Sizes often live in a record, as in `model.topics = 20`. Other values may reach such a field by
 * ways that are not followed here, so its usual value is a guess. */
#include "compiler/analysis/fields.h"

#include "compiler/analysis/constants.h"

static GHashTable *usual; /* a field to its constant; to NULL if it is given several */

/* As in  sscanf(text, "%d", &model.topics). */
static bool note_address(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind == EXPR_ADDRESS && expr->operands[0]->kind == EXPR_MEMBER)
        g_hash_table_insert(usual, (void *)expr->operands[0]->field, NULL);
    return false;
}

static bool note_store(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    stmt_any_own(stmt, note_address, NULL);
    const struct expr *target = stmt->target;
    if (!target || target->kind != EXPR_MEMBER || target->type->kind != TYPE_INT)
        return false;
    struct expr *value = stmt->kind == STMT_ASSIGN ? constants_fold(stmt->value) : NULL;
    if (value && expr_is_int(value, 0))
        return false;
    void *earlier;
    bool is_other =
        g_hash_table_lookup_extended(usual, target->field, NULL, &earlier) && earlier != value;
    g_hash_table_insert(usual, (void *)target->field,
                        value && value->kind == EXPR_INT && !is_other ? value : NULL);
    return false;
}

void fields_find(struct program *program)
{
    g_clear_pointer(&usual, g_hash_table_unref);
    usual = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct function, function, program->functions)
        if (function->body)
            stmt_any(function->body, note_store, NULL);
}

struct expr *field_usual_value(const struct expr *lvalue)
{
    return usual && lvalue->kind == EXPR_MEMBER ? g_hash_table_lookup(usual, lvalue->field) : NULL;
}
