#include "compiler/analysis/published.h"

#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"

struct search {
    const struct region *region;
    const struct object_set *block;
};

static bool leads_to_block(const struct search *search, struct expr *value)
{
    value = expr_uncast(value);
    return (type_holds_pointer(value->type) || value->type->size >= type_address()->size) &&
           pointsto_overlap(objects_reachable(pointsto_targets(value)), search->block);
}

/* A number, such as a tagged pointer or an offset, is not followed any further. */
static bool makes_a_number(struct expr *expr, void *search)
{
    return expr->kind == EXPR_CAST && expr->type->kind == TYPE_INT &&
           expr->operands[0]->type->kind == TYPE_POINTER &&
           leads_to_block(search, expr->operands[0]);
}

static bool runs_own_code(const struct stmt *call)
{
    return !library_callee(call) || library_callback(call);
}

static bool writes_shared(const struct region *region, const struct stmt *stmt)
{
    FOR_EACH(struct access, access, region->accesses)
        if (access->stmt == stmt && access->is_write && !access->is_own)
            return true;
    return stmt->target && expr_is_register(stmt->target) &&
           (stmt->kind == STMT_ASSIGN || type_holds_pointer(stmt->target->type)) &&
           !g_hash_table_contains(region->declared, stmt->target->var);
}

static bool publishes(struct stmt *stmt, void *data)
{
    const struct search *search = data;
    if (stmt_any_own(stmt, makes_a_number, data))
        return true;
    if (stmt->kind == STMT_ASSIGN)
        return leads_to_block(search, stmt->value) && writes_shared(search->region, stmt);
    for (guint i = 0; stmt->kind == STMT_CALL && i < stmt->arguments->len; i++)
        if (leads_to_block(search, stmt->arguments->pdata[i]))
            return runs_own_code(stmt) || writes_shared(search->region, stmt);
    return false;
}

static bool has_other_name(const struct search *search)
{
    FOR_EACH(struct access, access, search->region->accesses)
        if (!access->is_own && !region_is_invariant(search->region, access->address.base) &&
            pointsto_overlap(pointsto_targets(access->address.base), search->block))
            return true;
    FOR_EACH(struct stmt, call, search->region->calls) {
        struct summary summary = summary_of_call(call);
        if (runs_own_code(call) && (pointsto_overlap(summary.reads, search->block) ||
                                    pointsto_overlap(summary.writes, search->block)))
            return true;
    }
    return false;
}

void region_disown_published(struct region *region)
{
    g_autoptr(GHashTable) judged = g_hash_table_new(NULL, NULL);
    for (guint at = 0; at < region->accesses->len; at++) {
        const struct access *own = region->accesses->pdata[at];
        struct expr *base = own->address.base;
        if (!own->is_own || own->address.object || !g_hash_table_add(judged, base))
            continue;
        struct search search = { region, pointsto_targets(base) };
        if (region_owns(region, search.block) || !has_other_name(&search) ||
            !stmt_any(region->tree, publishes, &search))
            continue;
        FOR_EACH(struct access, access, region->accesses)
            access->is_own &= access->address.base != base;
        /* What was stored in this block has now left the tree too. */
        g_hash_table_remove_all(judged);
        at = (guint)-1;
    }
}
