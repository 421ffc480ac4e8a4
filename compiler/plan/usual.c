#include "compiler/plan/usual.h"

#include "compiler/analysis/fields.h"
#include "compiler/analysis/guard.h"
#include "compiler/normalize/normalize.h"

enum { LARGEST_SIZE = 64 };

static bool is_bounded_by(struct stmt *stmt, void *var)
{
    return stmt->kind == STMT_FOR && expr_mentions(stmt->upper, var);
}

/* What a load that was moved out of the loops usually gives, if that is small and bounds one. */
static struct expr *usual_size(struct stmt *body, const struct stmt *load)
{
    if (load->kind != STMT_ASSIGN || !expr_is_register(load->target) ||
        !load->target->var->is_one_load)
        return NULL;
    struct expr *size = field_usual_value(
        load->value->kind == EXPR_SELECT ? load->value->operands[1] : load->value);
    return size && size->value > 0 && size->value <= LARGEST_SIZE &&
                   stmt_any(body, is_bounded_by, load->target->var)
               ? size
               : NULL;
}

struct stmt *assume_usual_sizes(struct stmt *body)
{
    guint loads = 0;
    while (loads < body->children->len && (block_at(body, loads)->kind == STMT_DECLARE ||
                                           block_at(body, loads)->kind == STMT_ASSIGN))
        loads++;
    g_autoptr(GHashTable) sizes = g_hash_table_new(NULL, NULL);
    struct expr *holds = expr_int(type_int(), 1);
    for (guint at = 0; at < loads; at++) {
        struct stmt *load = block_at(body, at);
        struct expr *size = usual_size(body, load);
        if (!size)
            continue;
        g_hash_table_insert(sizes, load->target, size);
        holds = condition_and(holds, expr_binary(OP_EQ, load->target, size));
    }
    if (!g_hash_table_size(sizes) || stmt_jumps_to(body, body))
        return body;
    struct stmt *rest = stmt_block(body->loc);
    while (body->children->len > loads)
        block_append(rest, g_ptr_array_steal_index(body->children, loads));
    block_append(body, stmt_if(body->loc, holds, rest, stmt_clone(rest)));
    stmt_map(rest, expr_look_up, sizes);
    normalize_again(rest);
    return rest;
}
